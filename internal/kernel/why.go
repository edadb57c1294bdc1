package kernel

import (
	"fmt"
	"net/netip"

	"github.com/arpflux/arpflux/evidence"
)

// WhyReply gives the reason for Reply's outcome in a sentence without a full stop. Names in it are
// the host's own, so a caller that prints it must make it safe.
func (m *Model) WhyReply(port string, sender, target netip.Addr) string {
	q := request{m.byName[port], sender, target}
	d := m.decide(q)
	if d.outcome == Answers {
		return m.whyAnswers(q)
	}
	switch d.step {
	case stepPort:
		return whyPort(port, q.port, d)
	case stepMartian:
		return fmt.Sprintf("the kernel drops a request from %s for %s", sender, target)
	case stepTarget:
		return m.whyTarget(q, d)
	case stepOwnSender:
		if d.outcome == Unknown {
			return fmt.Sprintf("%s may be the host's own address, and %s", sender, d.result.words())
		} else if d.result.is(evidence.RouteBroadcast) {
			return fmt.Sprintf("%s is a broadcast address", sender)
		}
		return fmt.Sprintf("%s is the host's own address, and %s", sender, m.Setting(port, evidence.AcceptLocal).Words)
	case stepRPFilter:
		return m.whyFilter(q, evidence.RPFilter, d.result)
	case stepARPFilter:
		return m.whyFilter(q, evidence.ARPFilter, d.result)
	case stepARPIgnore:
		return m.whyIgnores(q, d)
	case stepProxy:
	}
	return m.whyProxy(q, d)
}

func whyPort(name string, p *port, d decision) string {
	switch {
	case d.outcome == Unknown:
		return name + " was not read"
	case p == nil:
		return "the host has no port " + name
	case p.State == evidence.StateDown:
		return name + " is down"
	case p.State == evidence.StateNoCarrier:
		return name + " has no carrier"
	case p.enslaved:
		return fmt.Sprintf("%s hands its frames to %s", name, p.Master)
	}
	return name + " does not use ARP"
}

func (m *Model) whyAnswers(q request) string {
	words := m.Setting(q.port.Name, evidence.ARPIgnore).Words
	if q.sender.IsUnspecified() {
		return words
	}
	if m.on(q.port, evidence.ARPFilter) {
		return words + "; " + m.whyFilter(q, evidence.ARPFilter, m.lookup(q.back(loopback)))
	}
	if mode, _ := m.effective(q.port, evidence.RPFilter); mode == 1 {
		return words + "; " + m.whyFilter(q, evidence.RPFilter, m.lookup(q.back(loopback)))
	}
	return words
}

func (m *Model) whyTarget(q request, d decision) string {
	switch holders := m.holders[q.target]; {
	case q.port.unplaced && d.outcome == Unknown:
		return fmt.Sprintf("the kind of %s, the master of %s, was not read", q.port.Master, q.port.Name)
	case d.outcome == Unknown && len(holders) == 0 && !m.host.Read.Ports:
		return "not all of the host's addresses were read"
	case d.outcome == Unknown && d.result.gap != noGap:
		return d.result.words()
	case d.outcome == Unknown:
		return fmt.Sprintf("what was read does not show whether %s is local to %s", q.target, q.port.Name)
	case len(holders) == 0:
		return fmt.Sprintf("the host does not hold %s", q.target)
	case holders[0].vrf != q.port.vrf || q.sender.IsUnspecified():
		return fmt.Sprintf("%s is in %s, and %s in %s", q.port.Name, vrfWords(q.port), q.target, vrfWords(holders[0]))
	}
	return fmt.Sprintf("a request for %s on %s meets %s instead of the local table", q.target, q.port.Name, d.result.words())
}

func vrfWords(p *port) string {
	if p.vrf == nil {
		return "the default VRF"
	}
	return "VRF " + p.vrf.Name
}

func (m *Model) whyFilter(q request, name evidence.Sysctl, res result) string {
	v := m.Setting(q.port.Name, name)
	switch {
	case !v.Known:
		return v.Words
	case res.gap != noGap:
		return v.Words + ", and " + res.words()
	case name == evidence.ARPFilter && !m.maySendFrom(q.target):
		return fmt.Sprintf("%s, and the host cannot send from %s", v.Words, q.target)
	case name == evidence.ARPFilter && !m.host.Read.Ports && len(m.holders[q.target]) == 0:
		return v.Words + ", and not all of the host's addresses were read"
	case res.is(evidence.RouteLocal) && len(m.holders[q.sender]) > 1 && !m.whole(res.route.Table):
		return fmt.Sprintf("%s, several ports hold %s, and the local table was not read", v.Words, q.sender)
	case name == evidence.RPFilter && v.Effective != 1 && !res.failed():
		v.Words += ", which is strict on a port without an address"
	}
	return fmt.Sprintf("%s, and from %s to %s the host uses %s", v.Words, q.target, q.sender, res.words())
}

func (m *Model) whyIgnores(q request, d decision) string {
	v := m.Setting(q.port.Name, evidence.ARPIgnore)
	switch {
	case !v.Known || v.Effective == 8:
		return v.Words
	case d.outcome == Unknown:
		return v.Words + ", and not all of the host's addresses were read"
	case v.Effective == 3:
		return fmt.Sprintf("%s, and no port has %s in a subnet beyond host scope", v.Words, q.target)
	case !q.port.holds(q.target, evidence.ScopeHost):
		return fmt.Sprintf("%s, and it does not hold %s", v.Words, q.target)
	case !q.port.joins(q.target, q.target):
		return fmt.Sprintf("%s, and %s is outside the subnet of its peer address", v.Words, q.target)
	}
	return fmt.Sprintf("%s, and %s is outside the subnet of %s", v.Words, q.sender, q.target)
}

func (m *Model) whyProxy(q request, d decision) string {
	name := q.port.Name
	var words string
	switch same := d.result.route != nil && len(d.result.route.Hops) > 0 && d.result.route.Hops[0].Port == name; {
	case m.hasProxyEntry(q) && !same:
		words = fmt.Sprintf("%s has a proxy entry for %s", name, q.target)
	case m.on(q.port, evidence.ProxyARPPVLAN) && (same || !m.on(q.port, evidence.ProxyARP)):
		words = m.Setting(name, evidence.ProxyARPPVLAN).Words
	default:
		words = m.Setting(name, evidence.ProxyARP).Words
		if m.on(q.port, evidence.MediumID) {
			words += "; " + m.Setting(name, evidence.MediumID).Words
		}
	}
	if d.result.gap != noGap {
		return words + ", and " + d.result.words()
	}
	return fmt.Sprintf("%s, and to %s the host uses %s", words, q.target, d.result.words())
}
