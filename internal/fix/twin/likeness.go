package twin

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/kernel"
	"github.com/arpflux/arpflux/internal/list"
)

// heldAddress is an address on a port. Two ports may hold one address.
type heldAddress struct {
	port    string
	address netip.Addr
}

// behavior is what the model predicts of one address, in a form that can be compared between hosts.
type behavior struct {
	own         kernel.Outcome
	others      string // The other ports that answer for it.
	unsure      int    // How many ports may or may not.
	announcedBy string // It is empty unless a wrong port announces it.
}

// unlikeAddresses lists the addresses of which the model predicts one thing for the host and another
// for its twin. A proof on such a twin would say nothing of the host.
func unlikeAddresses(host, twin *evidence.Host, wiring kernel.Wiring) []string {
	var unlike []string
	inTwin := behaviors(twin, wiring)
	for held, want := range behaviors(host, wiring) {
		if got, ok := inTwin[held]; !ok || got != want {
			unlike = append(unlike, held.address.String())
		}
	}
	slices.Sort(unlike)
	return unlike
}

func behaviors(h *evidence.Host, wiring kernel.Wiring) map[heldAddress]behavior {
	all := map[heldAddress]behavior{}
	for _, p := range kernel.New(h).Survey(wiring).Predict() {
		others := list.Map(slices.Concat(p.Rivals, p.Strays), func(p *evidence.Port) string { return p.Name })
		slices.Sort(others)
		b := behavior{own: p.Own, others: fmt.Sprintf("%q", others), unsure: len(p.Unsure)}
		if p.Own == kernel.Unknown && p.Sharer == nil { // No fault is predicted of a port that is alone.
			b.own = kernel.Answers
		}
		if p.Via != nil && p.Misannounced {
			b.announcedBy = p.Via.Name
		}
		all[heldAddress{port: p.Port.Name, address: p.Address}] = b
	}
	return all
}
