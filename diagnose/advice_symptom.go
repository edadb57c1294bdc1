package diagnose

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/fix"
	"github.com/arpflux/arpflux/internal/words/safe"
)

// symptomAdvice is what to do about errors that no ARP setting explains.
func (t *trial) symptomAdvice() []Advice {
	var out []Advice
	seen := map[string]bool{}
	add := func(s evidence.Symptom, why string, commands ...string) {
		if !seen[why] && len(out) < maxEvidence {
			seen[why], out = true, append(out, Advice{Where: cmp.Or(s.Host, "the host that gave the error"), Why: why, Commands: nonNil(commands)})
		}
	}
	sourceKnown := slices.ContainsFunc(t.ev.Symptoms, func(s evidence.Symptom) bool {
		return s.Kind == evidence.SymptomUnknownSource && s.Address.IsValid()
	})
	for _, s := range t.ev.Symptoms {
		switch s.Kind {
		case evidence.SymptomProtection:
			add(s, "have the program bind its source address before it connects, or register its memory on each device that it uses. "+
				"While it runs, this shows whether its queue pair and its memory are on one device", "rdma resource show qp; rdma resource show mr")
		case evidence.SymptomPortMismatch:
			add(s, "see whether the adapter's ports answer ARP for each other", "sudo arpflux probe")
			add(s, "if they do, give each IPoIB port of every host arp_ignore=1 and arp_announce=2, and flush the peers' neighbour entries; this prints how",
				"arpflux fix")
		case evidence.SymptomUnknownSource:
			if !s.Address.IsValid() && sourceKnown { // the same failure, told twice
				continue
			}
			if holder, ok := t.holderFor(s); ok && s.Host == "" {
				s.Host = holder.host.Name
			}
			add(s, "add this host's own address to ibacm_addr.cfg (in /etc/rdma or /etc/ibacm) as the line \""+t.endpoint(s)+"\", and restart ibacm. "+
				"Releases since 2014 read addresses from that file only with \"support_ips_in_addr_cfg 1\" in ibacm_opts.cfg")
		case evidence.SymptomOther:
			if _, explained := t.index[findingKey{NonRDMARoute, s.Address}]; s.Next != "" && !explained && !t.unknownToItsPeer(s) {
				add(s, "run this to tell the causes of its error apart; 'arpflux explain' with the message lists them", s.Next)
			}
		default:
		}
	}
	return out
}

// endpoint words the line of ibacm_addr.cfg for a symptom's address.
func (t *trial) endpoint(s evidence.Symptom) string {
	address, device := "ADDRESS", "DEVICE PORT"
	if s.Address.IsValid() {
		address = s.Address.String()
	}
	if holder, ok := t.holderFor(s); ok {
		live := slices.DeleteFunc(slices.Clone(holder.host.RDMA), func(r evidence.RDMAPort) bool {
			return r.State == evidence.StateDown || r.Link == evidence.LinkEthernet
		})
		if ends := holder.host.Endpoints; holder.port.RDMA != "" {
			device = strings.ReplaceAll(holder.port.RDMA, "/", " ")
		} else if len(live) == 1 {
			device = fmt.Sprint(live[0].Device, " ", live[0].Number)
		} else if len(ends) > 0 && len(holder.host.predict()) == 1 {
			device = fmt.Sprint(ends[0].Device, " ", ends[0].Port)
		}
	}
	return address + " " + safe.Text(device) + " default"
}

// settleAdvice names the one command that settles what pasted text leaves open.
func (t *trial) settleAdvice() []Advice {
	if !slices.ContainsFunc(t.findings, func(f Finding) bool { return f.ID == SharedSubnet }) {
		return nil
	}
	out := []Advice{{
		Where: cmp.Or(t.blamedFor(SharedSubnet), "the host with several ports in one subnet"),
		Why:   "run 'arpflux check' to settle which port answers, or paste the output of this",
		Commands: []string{
			`ip address; ip rule; ip route show table all; sysctl -a -r 'arp_|rp_filter'`,
		},
	}}
	return append(out, t.likelyFluxAdvice()...)
}

// likelyFluxAdvice gives the usual fix for hosts whose settings are unknown, if something besides
// their shared subnet points at flux.
func (t *trial) likelyFluxAdvice() []Advice {
	open := map[netip.Addr]string{}
	for _, f := range t.findings {
		if f.ID == SharedSubnet && f.Basis == BasisPredicted {
			open[f.Address] = f.Host
		}
	}
	if !slices.ContainsFunc(t.findings, func(f Finding) bool {
		_, shared := open[f.Address]
		return (f.ID == CMRejected || f.ID == CMUnanswered || f.ID == WrongNeighbor) && (shared || len(t.known.byAddress[f.Address]) == 0)
	}) {
		return nil
	}
	var out []Advice
	for _, h := range t.known.all {
		var remedy fix.Remedy
		for _, p := range h.predict() {
			if name, shared := open[p.Address]; shared && name == h.Name {
				remedy.Ports = append(remedy.Ports, fix.Port{Name: p.Port.Name}, fix.Port{Name: cmp.Or(p.Sharer, p.Port).Name})
			}
		}
		if len(remedy.Ports) > 0 {
			out = append(out, Advice{Where: h.Name, Commands: remedy.Commands(),
				Why: "if that shows arp_ignore=0, and neither arp_filter nor rp_filter at 1, let each port answer only for its own addresses, then flush the peers' neighbour entries"})
		}
	}
	return foldAdvice(out)
}
