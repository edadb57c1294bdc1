package rules

import "github.com/arpflux/arpflux/diagnose/internal/facts"

func init() { register("unexplained errors", rankScope+30, unexplainedErrors) }

// unexplainedErrors doubts the errors that have many causes, where nothing else shown picks one, and
// those whose usual cause is ruled out.
func unexplainedErrors(f *facts.Facts) (r Result) {
	for _, s := range f.VagueSymptoms() {
		detoured, _ := f.Detour(s)
		if detoured == nil && !f.UnknownToItsIBACM(s) {
			r.doubt("the cause of %s", errorWords(s))
		}
	}
	for _, s := range f.Evidence.Symptoms {
		rebuttal := f.Rebuttal(s)
		if rebuttal.Fact != "" {
			r.doubt("the cause of %s, since %s", errorWords(s), rebuttal.Fact)
		}
	}
	return r
}
