package twin

import (
	"slices"

	"github.com/arpflux/arpflux/evidence"
)

// maxNeighbors leaves most of the neighbour table, which a lab shares with its machine, to the probe.
const maxNeighbors = 256

// copyNeighbors turns the hardware address of a twinned port into the name of its twin.
func (t *Twin) copyNeighbors() {
	twins := map[evidence.HWAddr]string{}
	for _, r := range t.hosts {
		for _, p := range slices.Backward(r.ports) { // a VLAN comes after its parent
			twins[p.HWAddr] = r.name + "/" + p.Name
		}
	}
	room := maxNeighbors
	for _, r := range t.hosts {
		for _, n := range r.filled.Neighbors {
			p := r.port(n.Port)
			hw := twins[n.HWAddr]
			if hw == "" && len(n.HWAddr.Bytes()) == 6 && n.HWAddr.IsUnicast() {
				hw = n.HWAddr.String()
			}
			switch {
			case n.Proxy && p != nil && n.Address.Is4() && unicast(n.Address):
				p.proxyFor = append(p.proxyFor, n.Address)
			case n.Proxy:
				r.notes.add("left out: proxy entries", n.Address.String())
			case n.HWAddr.IsZero(), n.State == "noarp", !unicast(n.Address):
			case p == nil, hw == "", room == 0, p.NoARP, n.Address.Is6(), p.segment.source(n.Address) == n.Address:
				r.notes.add("left out: neighbour entries", n.Address.String())
			default:
				m := mapping{"address: " + word(n.Address), "port: " + scalar(p.Name), "hwaddr: " + scalar(hw)}
				m.set(n.State == "permanent" || n.State == "reachable", "state", n.State)
				r.neighbors, room = append(r.neighbors, m.String()), room-1
			}
		}
	}
}
