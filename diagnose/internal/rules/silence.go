package rules

import (
	"fmt"

	"github.com/arpflux/arpflux/diagnose/internal/facts"
	"github.com/arpflux/arpflux/diagnose/internal/phrase"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/finding"
)

func init() { register("silence", rankWire+50, silence) }

// silence reports addresses for which nothing answered although a reply would have been heard.
func silence(f *facts.Facts) (r Result) {
	for _, address := range f.Addresses() {
		var silent, answering []string
		for _, q := range f.QueriesFor(address) {
			if q.Heard() {
				answering = append(answering, f.ViewWords(q.View))
			} else if q.Complete {
				silent = append(silent, f.ViewWords(q.View))
			}
		}
		if len(silent) == 0 {
			continue
		}
		found := finding.Finding{
			ID: finding.NoAnswer, Address: address, Host: f.HostName(address),
			Summary:  fmt.Sprintf("nothing answers for %s", address),
			Evidence: []string{"no reply on " + phrase.And(silent)},
		}
		holder, listed := f.Hosts.Holder(address)
		switch {
		case len(answering) > 0:
			found.Severity = finding.Info
			found.Summary = fmt.Sprintf("%s answers on some local ports only; the rails may be isolated", address)
			found.Evidence = append(found.Evidence, "a reply on "+phrase.And(answering))
		case listed && holder.Port.State == evidence.StateUp:
			onLivePort(&found, holder.Port)
		case listed:
			found.Evidence = append(found.Evidence, "it is on "+holder.Port.Name+", which is not known to be up")
		}
		r.report(found)
	}
	return r
}

// onLivePort turns a no-answer into a silent-port, for an address whose port is known to be up.
func onLivePort(found *finding.Finding, port *evidence.Port) {
	found.ID = finding.SilentPort
	found.HWAddrs = facts.HWAddrs(port)
	found.Summary += ", though it is on " + port.Name + ", which is up"
}
