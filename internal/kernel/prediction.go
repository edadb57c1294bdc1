package kernel

import (
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/evidence"
)

// maxListed bounds each list of a Prediction. More ports that answer make it no more wrong.
const maxListed = 16

// Prediction is what a peer would see of one IPv4 address.
type Prediction struct {
	Port    *evidence.Port // the one that holds the address
	Address netip.Addr
	Subnet  netip.Prefix
	Peer    netip.Addr // the one imagined

	// Own is what Port does with the peer's request.
	Own Outcome
	// Misannounced means that the requests of Via carry the address.
	Misannounced bool
	// Supposed means that sysctls which were not read are taken to be 0. Other values give a fault too.
	Supposed bool

	// Sharer is another port on the segment or in the subnet. It is nil if there is none.
	Sharer *evidence.Port
	// Rivals are the other ports that answer on the segment.
	Rivals []*evidence.Port
	// Strays are the ports that answer on another segment with the same subnet.
	Strays []*evidence.Port
	// Twins are the Rivals that have the same address.
	Twins []*evidence.Port
	// Unsure are the other ports that may answer.
	Unsure []*evidence.Port

	// Egress is the way from the address to the peer. It is unknown for a peer outside the Subnet,
	// unless the prediction is a Detour.
	Egress Path
	// Via is the port that traffic from the address leaves by. It is nil unless that is a wrong one.
	Via *evidence.Port
	// Tunnel is set in place of Via if that port uses no ARP, as a VPN's: then the route may well be meant.
	Tunnel *evidence.Port

	// announcers are all the wrong ports that would announce the address, where the kernel may
	// choose among several.
	announcers []*evidence.Port
}

// Right reports whether the address is known to be answered by its own port alone.
func (p Prediction) Right() bool {
	return p.Own == Answers && len(p.Rivals)+len(p.Strays)+len(p.Unsure) == 0
}

// Wrong reports whether the address is known not to be answered by its own port alone.
func (p Prediction) Wrong() bool {
	return p.Own == Ignores || len(p.Rivals)+len(p.Strays) > 0
}

// Sure reports whether it is known of each port whether it answers.
func (p Prediction) Sure() bool {
	return p.Own != Unknown && len(p.Unsure) == 0
}

// culprits lists the ports that are known to treat the request wrongly.
func (p *Prediction) culprits() []*evidence.Port {
	ports := slices.Concat(p.Rivals, p.Strays)
	if p.Own == Ignores {
		ports = append(ports, p.Port)
	}
	return ports
}

// Shared words what the port has in common with its Sharer, which must not be nil.
func (p Prediction) Shared() string {
	inSubnet := func(a evidence.Address) bool { return a.Prefix.Overlaps(p.Subnet) }
	if slices.ContainsFunc(p.Sharer.Addresses, inSubnet) {
		return p.Subnet.String()
	}
	return "a segment"
}

// peerIsOutside reports whether the peer is outside the address's subnet, and asks because its own is wider.
func (p *Prediction) peerIsOutside() bool { return !p.Subnet.Contains(p.Peer) }

// harm ranks predictions by how badly the peer fares. The worst has the greatest.
type harm uint8

const (
	harmNone harm = iota
	harmWrongEgress
	harmWrongAnnounce
	harmUnknownAnswer
	harmWrongAnswer
)

func (p *Prediction) harm() harm {
	switch {
	case p.Wrong():
		return harmWrongAnswer
	case !p.Right():
		return harmUnknownAnswer
	case p.Misannounced:
		return harmWrongAnnounce
	case p.Via != nil:
		return harmWrongEgress
	default:
		return harmNone
	}
}
