package rules

import (
	"fmt"

	"github.com/arpflux/arpflux/diagnose/internal/facts"
	"github.com/arpflux/arpflux/diagnose/internal/phrase"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/finding"
)

func init() { register("announcements", rankWire+60, announcements) }

// announcements reports hosts whose own requests teach peers the wrong port.
func announcements(f *facts.Facts) (r Result) {
	for _, a := range f.Misannouncements {
		host := f.HostName(a.Address, a.Port)
		how := "from a port that does not hold it"
		if len(a.Rivals) > 0 {
			how = "from one port and answers for it from another"
		}
		lines := []string{
			fmt.Sprintf("on %s, its request paired %s with %s", f.ViewWords(a.View), a.Address, f.PortWords(a.Port)),
		}
		if a.Query != nil {
			lines = append(lines, f.ReplyWords(a.Query))
		}
		if a.Provoked {
			lines = append(lines,
				"the probe provoked this broadcast: hosts that had an entry for the address may now hold the wrong port",
				"a second probe soon after will not show it, as the target now knows this host. "+
					"Probing all of its addresses together provokes nothing")
		}
		r.report(finding.Finding{
			ID: finding.WrongAnnounce, Address: a.Address, Host: host, Evidence: lines,
			HWAddrs: append([]evidence.HWAddr{a.Port}, a.Rivals...),
			Summary: fmt.Sprintf("%s announces %s %s", phrase.Host(host), a.Address, how),
		})
	}
	return r
}
