package diagnose

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/list"
)

// judgeSilence reports addresses for which nothing answered although a reply would have been heard.
func judgeSilence(t *trial) {
	for _, q := range t.queries {
		views := t.byAddress[q.Address]
		if q != views[0] {
			continue
		}
		var silent, answering []string
		for _, v := range views {
			if v.heard() {
				answering = append(answering, t.via(v.View))
			} else if v.Complete {
				silent = append(silent, t.via(v.View))
			}
		}
		if len(silent) == 0 {
			continue
		}
		f := Finding{
			ID: NoAnswer, Address: q.Address, Host: t.hostName(q.Address),
			Summary:  fmt.Sprintf("nothing answers for %s", q.Address),
			Evidence: []string{"no reply on " + and(silent)},
		}
		holder, listed := t.known.holder(q.Address)
		switch {
		case len(answering) == 0 && listed && holder.port.State == evidence.StateUp:
			f.ID, f.HWAddrs = SilentPort, hwAddrs(holder.port)
			f.Summary = fmt.Sprintf("nothing answers for %s, though it is on %s, which is up", q.Address, holder.port.Name)
		case len(answering) == 0 && listed:
			f.Evidence = append(f.Evidence, fmt.Sprintf("it is on %s, which is not known to be up", holder.port.Name))
		case len(answering) > 0:
			f.Severity = SeverityInfo
			f.Summary = fmt.Sprintf("%s answers on some local ports only; the rails may be isolated", q.Address)
			f.Evidence = append(f.Evidence, "a reply on "+and(answering))
		}
		t.report(f)
	}
}

// noteDisplaced lists the addresses that are not where their host's configuration has them.
func noteDisplaced(t *trial) {
	var moved []string
	for _, q := range t.queries {
		if q == t.byAddress[q.Address][0] && t.displaced(q.Address) {
			holder, _ := t.known.holder(q.Address)
			moved = append(moved, fmt.Sprintf("%s (%s of %s)", q.Address, holder.port.Name, hostOr(holder.host.Name)))
		}
	}
	if len(moved) > 0 {
		t.notes = append(t.notes, "No port of the host that should have it answers for "+and(moved)+
			", but a stranger does. Either the snapshot is out of date, or another host has the address and the right one is silent.")
	}
}

// noteUnproven lists the addresses whose CM questions told nothing.
func noteUnproven(t *trial) {
	var noRoCE, unheard, infiniBand []netip.Addr
	for _, q := range t.queries {
		views := t.byAddress[q.Address]
		if q != views[0] || len(t.holders[q.Address]) > 0 {
			continue
		}
		asked, told, refused := false, false, false
		for _, v := range views {
			if test := v.cmTests[v.cached]; test != nil {
				asked, told = asked || test.Complete, told || t.cm(v, v.cached) == CMSilent
			}
			for _, r := range v.Responders {
				asked = asked || v.cmTests[r.HWAddr] != nil && v.cmTests[r.HWAddr].Complete && v.method != ""
				told = told || t.role(v, r) != RoleUnknown
				refused = refused || t.noRoCE[r.HWAddr]
			}
		}
		switch {
		case !asked || told:
		case slices.ContainsFunc(views, func(v *query) bool { return v.cached.IsInfiniBand() && t.cm(v, v.cached) == CMAnswered }):
			infiniBand = append(infiniBand, q.Address)
		case refused:
			noRoCE = append(noRoCE, q.Address)
		default:
			unheard = append(unheard, q.Address)
		}
	}
	note := func(addresses []netip.Addr, why string) {
		if slices.SortFunc(addresses, netip.Addr.Compare); len(addresses) > 0 {
			t.untested = append(t.untested, fmt.Sprintf("which port holds %s: %s", and(list.Map(addresses, netip.Addr.String)), why))
		}
	}
	note(infiniBand, "CM answered, but on InfiniBand a wrong port does too")
	note(noRoCE, "the target has no RoCE there, or a firewall rejects UDP 4791")
	note(unheard, "no CM answer was heard (no RDMA on the target, a firewall on UDP 4791, or a local NIC that keeps the replies)")
}
