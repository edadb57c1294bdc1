package facts

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/diagnose/internal/phrase"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/kernel"
)

// Way is the port by which a host reaches an address, as far as pasted text shows it.
type Way struct {
	Port  string // Port is empty if the way is unknown.
	RDMA  bool   // RDMA means that the port has an RDMA device.
	Sure  bool   // Sure means that no route that was not shown could change the way.
	Tied  bool   // Tied means that an RDMA port has as good a claim.
	Words string // Words is the proof.
}

// WayTo finds the way to an address, or to the peers of the host's first RDMA port if the address is zero.
// It goes by the main table if the rules were not read.
func (h *Host) WayTo(to netip.Addr) Way {
	for _, p := range h.Predictions() {
		if !to.IsValid() && HasRDMA(p.Port) {
			to = p.Peer
		}
	}
	if !to.IsValid() {
		return Way{}
	}
	assumed := *h.Host
	if !assumed.Read.Rules {
		assumed.Read.Rules = true
		assumed.Rules = []evidence.Rule{{Action: evidence.ActionLookup, Table: evidence.TableMain}}
	}
	path := kernel.New(&assumed).Egress(netip.Addr{}, to)
	if !path.Known || path.Route == nil {
		return h.likelyWay(to)
	}
	return Way{
		Port: path.Port, RDMA: h.isRDMA(path.Port), Sure: true,
		Words: fmt.Sprintf("%s reaches it by %s%s", phrase.Host(h.Name), path.Words(), phrase.Line(path.Route.Line)),
	}
}

func (h *Host) isRDMA(name string) bool {
	port := h.Port(name)
	return port != nil && HasRDMA(port)
}

// mayBeNear reports whether nothing shows that the address is outside the host's subnets.
func (h *Host) mayBeNear(address netip.Addr) bool {
	inSubnet := func(p kernel.Prediction) bool { return p.Subnet.Contains(address) }
	return !address.IsValid() || len(h.Predictions()) == 0 || slices.ContainsFunc(h.Predictions(), inSubnet)
}

// likelyWay takes the longest match among the routes that are shown, and those that the ports' addresses bring.
func (h *Host) likelyWay(to netip.Addr) Way {
	var way Way
	longest := 0
	for _, r := range h.Routes {
		if r.Table != evidence.TableMain || len(r.Hops) != 1 || !r.To.Contains(to) || r.To.Bits() <= longest {
			continue
		}
		port := r.Hops[0].Port
		longest = r.To.Bits()
		way = Way{
			Port: port, RDMA: h.isRDMA(port), Sure: r.To.IsSingleIP(),
			Words: fmt.Sprintf("%s has a route to %s on %s%s", phrase.Host(h.Name), r.To, port, phrase.Line(r.Line)),
		}
	}
	plain := h.narrowestSubnet(to, longest, false)
	rdma := h.narrowestSubnet(to, longest, true)
	if plain == nil || rdma == nil || rdma.Subnet.Bits() > plain.Subnet.Bits() {
		return way
	}
	tied := rdma.Subnet == plain.Subnet
	why := "the longer prefix wins"
	if tied {
		why = "the port that came up first gets the traffic"
	}
	words := fmt.Sprintf("%s has %s and %s; %s", phrase.Host(h.Name), subnetWords(plain), subnetWords(rdma), why)
	return Way{Port: plain.Port.Name, Tied: tied, Words: words}
}

// narrowestSubnet finds, among the ports with RDMA or those without, the subnet of an address whose
// prefix is longest, and longer than bits. It is nil if there is none.
func (h *Host) narrowestSubnet(address netip.Addr, bits int, rdma bool) *kernel.Prediction {
	var best *kernel.Prediction
	predictions := h.Predictions()
	for i := range predictions {
		p := &predictions[i]
		if HasRDMA(p.Port) == rdma && p.Subnet.Contains(address) && p.Subnet.Bits() > bits {
			best = p
			bits = p.Subnet.Bits()
		}
	}
	return best
}

func subnetWords(p *kernel.Prediction) string {
	return fmt.Sprintf("%s on %s%s", p.Subnet, p.Port.Name, phrase.Line(p.Port.Line))
}
