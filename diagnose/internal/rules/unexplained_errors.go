package rules

import "github.com/arpflux/arpflux/diagnose/internal/facts"

func init() { register("unexplained errors", rankErrors+50, unexplainedErrors) }

// unexplainedErrors doubts the errors that have many causes, where nothing else shown picks one.
func unexplainedErrors(f *facts.Facts) (r Result) {
	for _, s := range f.VagueSymptoms() {
		detoured, _ := f.Detour(s)
		if detoured == nil && !f.UnknownToItsIBACM(s) {
			r.doubt("the cause of %s", errorWords(s))
		}
	}
	return r
}
