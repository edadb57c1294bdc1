package diagnose

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/kernel"
	"github.com/arpflux/arpflux/internal/list"
	"github.com/arpflux/arpflux/internal/words/nodeset"
)

// judgeSettings predicts from each host's configuration what its peers would see.
func judgeSettings(t *trial) {
	assumed := false
	var overruled []string
	inParallel(t.known.all, func(h *host) {
		if h.judged {
			h.predict()
		}
	})
	for _, h := range t.known.all {
		if !h.judged {
			continue
		}
		if h.version != nil && len(t.notes) < maxUntested {
			t.notes = merge(t.notes, fmt.Sprintf("%s appears with two configurations (%s), and both were judged.", hostOr(h.Name), and(merge([]string{h.version.Source}, h.Source))))
		}
		for _, p := range h.predict() {
			p, seen := h.checkOnWire(p)
			t.predicted(h, p)
			// Where a probe asked, the wire has the last word.
			probed := t.fleet.probed[p.Address] || slices.ContainsFunc(t.byAddress[p.Address], func(q *query) bool { return q.Complete && q.Requests > 0 })
			if f, ok := h.answering(p); ok && !probed {
				f.Evidence = append(f.Evidence, seen...)
				t.report(f)
			} else if ok && f.Severity == "" && !t.faulted(p.Address) {
				overruled = append(overruled, h.Name)
			}
			for _, f := range h.leaving(p) {
				t.report(f)
			}
			if f, ok := t.proxying(h, p); ok {
				t.report(f)
			}
			assumed = assumed || h.self == nil
		}
		t.judgeUnpredicted(h)
		for _, p := range h.stranded() {
			t.report(Finding{
				ID: WrongPort, Severity: SeverityWarning, Basis: BasisPredicted, Address: p.Address, Host: h.Name, HWAddrs: hwAddrs(p.Rivals...),
				Summary:  fmt.Sprintf("%s is on %s, which is %s, so ping reaches it by %s and RDMA cannot", p.Address, p.Port.Name, stateWords[p.Port.State], and(portNames(p.Rivals))),
				Evidence: h.causes(p, p.Rivals),
			})
		}
		for _, what := range h.Unknown {
			t.untested = merge(t.untested[:min(len(t.untested), maxUntested)], what)
		}
		if len(h.predictions) == 0 {
			t.untested = merge(t.untested[:min(len(t.untested), maxUntested)],
				"who answers on "+hostOr(h.Name)+": no port that is up is known to have an IPv4 subnet")
		}
	}
	if slices.ContainsFunc(t.known.all, func(h *host) bool { return h.Redacted != t.known.all[0].Redacted }) {
		t.untested = append(t.untested, "one host against another where their snapshots were redacted with different keys, or only some were")
	}
	if len(overruled) > 0 {
		t.notes = append(t.notes, "The settings of "+nodeset.Fold(overruled)+" predict a fault that the probes did not see: "+
			"its ports may be on separate segments, or the snapshot may be from another time.")
	}
	if assumed {
		t.notes = append(t.notes, "Predictions from settings assume that one subnet is one segment.")
		t.untested = append(t.untested, "the wiring: ports in different subnets flux too if they share a segment. "+
			"'arpflux probe' on the host, with no target, finds that out")
	}
}

func (t *trial) faulted(address netip.Addr) bool {
	return slices.ContainsFunc([]ID{ARPFlux, WrongPort, SilentPort}, func(id ID) bool {
		_, found := t.index[findingKey{id, address}]
		return found
	})
}

var stateWords = map[evidence.State]string{evidence.StateDown: "down", evidence.StateNoCarrier: "without carrier"}

func (h *host) stranded() []kernel.Prediction {
	if !slices.ContainsFunc(h.Ports, func(p evidence.Port) bool { return stateWords[p.State] != "" && len(p.Addresses) > 0 }) {
		return nil
	}
	return h.model.Survey(h.wiring()).Stranded()
}

// maxUntested keeps a fleet's gaps from burying the report.
const maxUntested = 32

func portNames(ports []*evidence.Port) []string {
	return list.Map(ports, func(p *evidence.Port) string { return p.Name })
}

func hwAddrs(ports ...*evidence.Port) []evidence.HWAddr {
	return slices.DeleteFunc(list.Map(ports, func(p *evidence.Port) evidence.HWAddr { return p.HWAddr }), evidence.HWAddr.IsZero)
}

// predicted lists a prediction in the report.
func (t *trial) predicted(h *host, p kernel.Prediction) {
	row := Prediction{
		Host: h.Name, Address: p.Address, Port: p.Port.Name, Shared: p.Sharer != nil, Egress: p.Egress.Port,
		Answering: portNames(slices.Concat(p.Rivals, p.Strays)), Unsure: portNames(p.Unsure),
	}
	switch p.Own {
	case kernel.Answers:
		row.Answering = append([]string{p.Port.Name}, row.Answering...)
	case kernel.Unknown:
		row.Unsure = append([]string{p.Port.Name}, row.Unsure...)
	default:
	}
	t.predictions = append(t.predictions, row)
}

// answering words what is wrong with who answers, if anything.
func (h *host) answering(p kernel.Prediction) (Finding, bool) {
	f := Finding{Basis: BasisPredicted, Address: p.Address, Host: h.Name}
	blamed := slices.Concat(p.Rivals, p.Strays)
	if p.Own == kernel.Answers {
		blamed = append([]*evidence.Port{p.Port}, blamed...)
	}
	switch {
	case p.Right(), p.Own == kernel.Unknown && p.Sharer == nil:
		return f, false
	case len(p.Rivals) > 1 || len(p.Rivals) == 1 && p.Own == kernel.Answers:
		f.ID, f.Summary = ARPFlux, fmt.Sprintf("%s answer for %s", and(portNames(blamed)), p.Address)
		if h.witnessed(p) {
			f.Basis = BasisObserved
		}
	case len(p.Strays) > 0:
		blamed = p.Strays
		f.ID, f.Summary = WrongPort, fmt.Sprintf("on another segment in its subnet, %s answers for %s, which is on %s", and(portNames(blamed)), p.Address, p.Port.Name)
	case p.Own == kernel.Unknown || len(p.Unsure) > 0:
		f.ID, f.Severity = SharedSubnet, SeverityWarning
		f.Summary = fmt.Sprintf("%s%s shares %s with %s%s, and the settings that decide who answers are not all known",
			p.Port.Name, at(p.Port.Line), p.Shared(), p.Sharer.Name, at(p.Sharer.Line))
		blamed = append([]*evidence.Port{p.Port}, p.Unsure...)
	case len(p.Rivals) == 1:
		f.ID, f.Summary = WrongPort, fmt.Sprintf("only %s answers for %s, which is on %s", p.Rivals[0].Name, p.Address, p.Port.Name)
	default:
		f.ID, f.Summary = SilentPort, fmt.Sprintf("no port answers for %s, which is on %s", p.Address, p.Port.Name)
		blamed = []*evidence.Port{p.Port}
	}
	f.HWAddrs = hwAddrs(blamed...)
	if f.ID == WrongPort && p.Own != kernel.Answers {
		blamed = append(slices.Clone(blamed), p.Port)
	}
	f.Evidence = h.causes(p, blamed)
	return f, true
}

// causes words why each port answers or does not.
func (h *host) causes(p kernel.Prediction, ports []*evidence.Port) []string {
	const most = 4
	var lines []string
	for _, port := range ports {
		if port == p.Port && p.Own == kernel.Answers || len(lines) == most {
			continue
		}
		if slices.Contains(p.Twins, port) {
			lines = append(lines, "predicted: "+port.Name+" has the same address"+at(port.Line))
			continue
		}
		lines = append(lines, "predicted: "+h.model.WhyReply(port.Name, p.Peer, p.Address)+at(port.Line))
	}
	return lines
}

// leaving words what is wrong with the way out.
func (h *host) leaving(p kernel.Prediction) []Finding {
	if p.Via == nil {
		return nil
	}
	route := "predicted: " + p.Egress.Words()
	f := Finding{
		ID: WrongEgress, Severity: SeverityWarning, Basis: BasisPredicted, Address: p.Address, Host: h.Name, HWAddrs: hwAddrs(p.Via),
		Summary: fmt.Sprintf("traffic from %s, which is on %s, leaves by %s", p.Address, p.Port.Name, p.Via.Name), Evidence: []string{route},
	}
	if dead := stateWords[p.Via.State]; dead != "" {
		f.Summary += ", which is " + dead + ", so it is lost"
		f.Evidence = append(f.Evidence, "net/ipv4/conf/"+p.Via.Name+"/ignore_routes_with_linkdown=1 would pass over that route")
	}
	if !p.Misannounced {
		return []Finding{f}
	}
	announce := f
	announce.ID, announce.Summary = WrongAnnounce, fmt.Sprintf("%s announces %s, which is on %s", p.Via.Name, p.Address, p.Port.Name)
	announce.Evidence = []string{"predicted: " + h.model.Setting(p.Via.Name, evidence.ARPAnnounce).Words, route}
	return []Finding{f, announce}
}

// explainCauses adds the setting behind what the wire showed, where the host is known.
func explainCauses(t *trial) {
	for i := range t.findings {
		f := &t.findings[i]
		holder, ok := t.known.holder(f.Address)
		if !ok || f.Basis != BasisObserved || (f.ID != ARPFlux && f.ID != WrongPort && f.ID != SilentPort) {
			continue
		}
		h := holder.host
		j := slices.IndexFunc(h.predict(), func(p kernel.Prediction) bool { return p.Address == f.Address })
		if j < 0 {
			continue
		}
		// Only where the model agrees: the inventory may be older than the settings.
		p := h.predictions[j]
		var ports []*evidence.Port
		for _, hw := range f.HWAddrs {
			if other, ok := t.known.portOf(hw); ok && other.host == h && h.model.Reply(other.port.Name, p.Peer, p.Address) == kernel.Answers {
				ports = append(ports, other.port)
			}
		}
		if f.ID != ARPFlux && h.model.Reply(p.Port.Name, p.Peer, p.Address) == kernel.Ignores {
			ports = append(ports, p.Port)
		}
		f.Evidence = merge(f.Evidence, h.causes(p, ports)...)
	}
}
