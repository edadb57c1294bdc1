package rules

import (
	"fmt"
	"slices"

	"github.com/arpflux/arpflux/diagnose/internal/facts"
	"github.com/arpflux/arpflux/diagnose/internal/phrase"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/finding"
	"github.com/arpflux/arpflux/internal/list"
)

func init() { register("single addresses", rankSettings+40, singleAddresses) }

// singleAddresses reports the other ports that a self-test saw answer for a /32, of which the model
// can predict nothing.
func singleAddresses(f *facts.Facts) (r Result) {
	for _, h := range f.Hosts.Judged {
		if h.SelfTest == nil {
			continue
		}
		for _, single := range h.Unpredicted() {
			if len(single.Rivals) == 0 {
				continue
			}
			ports := append([]*evidence.Port{single.Port}, single.Rivals...)
			found := finding.Finding{
				ID: finding.SharedSubnet, Address: single.Address, Host: h.Name, HWAddrs: facts.HWAddrs(ports...),
				Summary: fmt.Sprintf("%s may answer for %s, which is on %s; a probe from a peer tells",
					phrase.Ports(single.Rivals), single.Address, single.Port.Name),
				Evidence: list.Map(single.Rivals, facts.SelfReplyWords),
			}
			// Even a loose rp_filter mutes a port that has no address.
			answersPeers := func(port *evidence.Port) bool { return h.Unfiltered(port) && len(port.Addresses) > 0 }
			ownAnswered, _ := h.SelfReply(single.Port, single.Address)
			if ownAnswered && answersPeers(single.Port) && slices.ContainsFunc(single.Rivals, answersPeers) {
				found.ID = finding.ARPFlux
				found.Summary = fmt.Sprintf("%s answer for %s", phrase.Ports(ports), single.Address)
			}
			r.report(found)
		}
	}
	return r
}
