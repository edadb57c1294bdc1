package twin

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/internal/kernel"
)

// maxDetours bounds the destinations beyond its subnet that are tried from one address.
const maxDetours = 8

// departure is what a host transmits when it sends a packet to a peer that it has no neighbour entry for.
type departure struct {
	port      string // It is empty if nothing left.
	announces bool   // The host sent an ARP request, with the packet's source as its sender.
}

// observeDepartures has the twin send from the IPv4 address of each row. A probe cannot show by
// which port a host announces an address, or sends from it.
func (v *verifier) observeDepartures(rows []Row) error {
	detours := v.host.Model.Survey(v.Options.Wiring).Detours()
	for i := range rows {
		row := &rows[i]
		if !row.Address.Is4() {
			continue
		}
		err := v.lab.Do(v.host.Name, func() error { return v.sendFrom(row, detours[row.Address]) })
		if err != nil {
			return fmt.Errorf("cannot send from %s in the twin: %w", row.Address, err)
		}
	}
	return nil
}

// sendFrom runs in the twin. It sends to the prober, and then to the places beyond the subnet that
// are predicted to be reached by a wrong port. The row shows the first datagram that goes wrong.
func (v *verifier) sendFrom(row *Row, detours []kernel.Detour) error {
	p := v.host.Port(row.Port)
	left, err := sendDatagram(row.Address, p.On.SourceFor(row.Address), p.VRF)
	if err != nil {
		return err
	}
	row.show(left)
	row.addFaults(v.faultsOf(left, row.Address, v.Options.Egress)...)

	for _, detour := range detours[:min(len(detours), maxDetours)] {
		left, err := sendDatagram(row.Address, detour.Peer, p.VRF)
		if err != nil {
			return err
		}
		faults := v.faultsOf(left, row.Address, v.Options.Egress && detour.Gateway.IsValid())
		if len(faults) > 0 && !slices.ContainsFunc(row.Faults, isDepartureFault) {
			row.show(left)
			row.Toward = detour.Peer
		}
		row.addFaults(faults...)
	}
	// Otherwise the kernel would repeat the unanswered requests during the next probe.
	return flushNeighbors(nil)
}

// faultsOf judges the departure of a packet from source. Leaving by a wrong port is a fault only with egress.
func (v *verifier) faultsOf(left departure, source netip.Addr, egress bool) []diagnose.ID {
	if p := v.host.Port(left.port); p != nil && p.Holds(source) {
		return nil
	}
	var faults []diagnose.ID
	if left.announces {
		faults = append(faults, diagnose.WrongAnnounce)
	}
	if egress {
		faults = append(faults, diagnose.WrongEgress)
	}
	return faults
}

func isDepartureFault(id diagnose.ID) bool {
	return id == diagnose.WrongAnnounce || id == diagnose.WrongEgress
}

func (row *Row) show(left departure) {
	row.Leaves = left.port
	row.Announces = ""
	if left.announces {
		row.Announces = left.port
	}
}
