package rules

import (
	"fmt"

	"github.com/arpflux/arpflux/diagnose/internal/facts"
	"github.com/arpflux/arpflux/diagnose/internal/phrase"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/finding"
)

func init() { register("stray replies", rankWire+32, strayReplies) }

// strayReplies reports a reply that was captured as it left by another port of the address's host. It is
// for hosts whose hardware addresses were not read, since those would tell by themselves.
func strayReplies(f *facts.Facts) (r Result) {
	for _, q := range f.Queries {
		holder, held := f.Hosts.Holder(q.Address)
		v := f.Vantage(q.View)
		onHolder := held && v.On.Host == holder.Host && !v.Assumed && v.Port != "" && q.View.Path == ""
		if !onHolder || v.Asks || len(q.Responders) != 1 || !areOwnPortsApart(holder.Port, v.On.Port) {
			continue
		}
		r.report(finding.Finding{
			ID: finding.WrongPort, SupersededBy: finding.ARPFlux, Address: q.Address, Host: holder.Host.Name,
			HWAddrs: q.Ports(),
			Summary: fmt.Sprintf("%s answers for %s, which is on %s", v.Port, q.Address, holder.Port.Name),
			Evidence: []string{f.ReplyWords(q), fmt.Sprintf("%s has the address on %s%s",
				phrase.Host(holder.Host.Name), holder.Port.Name, phrase.Line(holder.Port.Line))},
		})
	}
	return r
}

// areOwnPortsApart reports whether both are ports with addresses of their own, neither on top of another,
// and the first one's hardware address is unknown.
func areOwnPortsApart(holder, other *evidence.Port) bool {
	plain := func(p *evidence.Port) bool {
		return p != nil && len(p.Addresses) > 0 && p.Parent == "" && p.Master == "" && facts.SpeaksARP(p)
	}
	return holder != other && plain(holder) && plain(other) && holder.HWAddr.IsZero()
}
