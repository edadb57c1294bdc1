package rules

import (
	"github.com/arpflux/arpflux/diagnose/internal/facts"
	"github.com/arpflux/arpflux/diagnose/internal/phrase"
	"github.com/arpflux/arpflux/internal/list"
)

func init() { register("two configurations", rankSettings, twoConfigurations) }

// twoConfigurations notes the hosts that were given twice, with different settings.
func twoConfigurations(f *facts.Facts) (r Result) {
	for _, h := range f.Hosts.Judged {
		if h.FirstVersion != nil {
			sources := list.AppendNew([]string{h.FirstVersion.Source}, h.Source)
			r.note("%s appears with two configurations (%s), and both were judged.",
				phrase.Host(h.Name), phrase.And(sources))
		}
	}
	return r
}
