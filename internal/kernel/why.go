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
	d := m.process(q)
	if d.outcome == Answers {
		return m.whyAnswers(q)
	}
	switch d.check {
	case checkPort:
		return whyPort(port, q.port, d)
	case checkMartian:
		return fmt.Sprintf("the kernel drops a request from %s for %s", sender, target)
	case checkTarget:
		return m.whyTarget(q, d)
	case checkOwnSender:
		return m.whyOwnSender(q, d)
	case checkRPFilter:
		return m.whyFilter(q, evidence.RPFilter, d.lookup)
	case checkARPFilter:
		return m.whyFilter(q, evidence.ARPFilter, d.lookup)
	case checkARPIgnore:
		return m.whyARPIgnore(q, d)
	default:
		return m.whyProxy(q, d)
	}
}

// whyAnswers names arp_ignore, and the filter that could have stopped the answer, if one is on.
func (m *Model) whyAnswers(q request) string {
	words := m.Setting(q.port.Name, evidence.ARPIgnore).Words
	rpFilter, _ := m.effective(q.port, evidence.RPFilter)
	var filter evidence.Sysctl
	switch {
	case q.sender.IsUnspecified():
		return words
	case m.isOn(q.port, evidence.ARPFilter):
		filter = evidence.ARPFilter
	case rpFilter == RPFilterStrict:
		filter = evidence.RPFilter
	default:
		return words
	}
	return words + "; " + m.whyFilter(q, filter, m.lookup(q.reverseFlow(loopback)))
}

// whyPort explains checkPort. The port is nil if the host has none of that name.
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
	default:
		return name + " does not use ARP"
	}
}

// whyTarget explains why the target is not local, or not known to be.
func (m *Model) whyTarget(q request, d decision) string {
	name := q.port.Name
	if d.outcome == Unknown {
		switch {
		case q.port.masterUnknown:
			return fmt.Sprintf("the kind of %s, the master of %s, was not read", q.port.Master, name)
		case !m.isHeld(q.target) && !m.host.Read.Ports:
			return "not all of the host's addresses were read"
		case !d.lookup.known():
			return d.lookup.words()
		default:
			return fmt.Sprintf("what was read does not show whether %s is local to %s", q.target, name)
		}
	}

	if !m.isHeld(q.target) {
		return fmt.Sprintf("the host does not hold %s", q.target)
	}
	owner := m.holders(q.target)[0].value.port
	if owner.vrf != q.port.vrf || q.sender.IsUnspecified() {
		return fmt.Sprintf("%s is in %s, and %s in %s", name, vrfWords(q.port), q.target, vrfWords(owner))
	}
	return fmt.Sprintf("a request for %s on %s meets %s instead of the local table", q.target, name, d.lookup.words())
}

func vrfWords(p *port) string {
	if p.vrf == nil {
		return "the default VRF"
	}
	return "VRF " + p.vrf.Name
}

// whyOwnSender explains why the sender is refused whatever rp_filter says.
func (m *Model) whyOwnSender(q request, d decision) string {
	switch {
	case d.outcome == Unknown:
		return fmt.Sprintf("%s may be the host's own address, and %s", q.sender, d.lookup.words())
	case d.lookup.is(evidence.RouteBroadcast):
		return fmt.Sprintf("%s is a broadcast address", q.sender)
	default:
		acceptLocal := m.Setting(q.port.Name, evidence.AcceptLocal)
		return fmt.Sprintf("%s is the host's own address, and %s", q.sender, acceptLocal.Words)
	}
}

// whyFilter explains what arp_filter or rp_filter makes of the route back to the sender.
func (m *Model) whyFilter(q request, filter evidence.Sysctl, back lookupResult) string {
	v := m.Setting(q.port.Name, filter)
	switch {
	case !v.Known:
		return v.Words
	case !back.known():
		return v.Words + ", and " + back.words()
	case filter == evidence.ARPFilter && !m.maySendFrom(q.target):
		return fmt.Sprintf("%s, and the host cannot send from %s", v.Words, q.target)
	case filter == evidence.ARPFilter && !m.host.Read.Ports && !m.isHeld(q.target):
		return v.Words + ", and not all of the host's addresses were read"
	case m.firstHolderUnknown(back, q.sender):
		return fmt.Sprintf("%s, several ports hold %s, and the local table was not read", v.Words, q.sender)
	}
	setting := v.Words
	if filter == evidence.RPFilter && v.Effective != RPFilterStrict && !back.failed() {
		setting += ", which is strict on a port without an address"
	}
	return fmt.Sprintf("%s, and from %s to %s the host uses %s", setting, q.target, q.sender, back.words())
}

// whyARPIgnore explains which condition of arp_ignore the request fails.
func (m *Model) whyARPIgnore(q request, d decision) string {
	v := m.Setting(q.port.Name, evidence.ARPIgnore)
	switch {
	case !v.Known || v.Effective == IgnoreAll:
		return v.Words
	case d.outcome == Unknown:
		return v.Words + ", and not all of the host's addresses were read"
	case v.Effective == IgnoreHostScope:
		return fmt.Sprintf("%s, and no port has %s in a subnet beyond host scope", v.Words, q.target)
	case !m.holds(q.port, q.target, evidence.ScopeHost):
		return fmt.Sprintf("%s, and it does not hold %s", v.Words, q.target)
	case !m.onLink(q.port, q.target, q.target):
		return fmt.Sprintf("%s, and %s is outside the subnet of its peer address", v.Words, q.target)
	default:
		return fmt.Sprintf("%s, and %s is outside the subnet of %s", v.Words, q.sender, q.target)
	}
}

// whyProxy names the kind of proxying that applies, and the route to the target.
func (m *Model) whyProxy(q request, d decision) string {
	name := q.port.Name
	route := d.lookup.route
	leavesBySamePort := route != nil && len(route.Hops) > 0 && route.Hops[0].Port == name

	var words string
	switch {
	case m.hasProxyEntry(q) && !leavesBySamePort:
		words = fmt.Sprintf("%s has a proxy entry for %s", name, q.target)
	case m.isOn(q.port, evidence.ProxyARPPVLAN) && (leavesBySamePort || !m.isOn(q.port, evidence.ProxyARP)):
		words = m.Setting(name, evidence.ProxyARPPVLAN).Words
	default:
		words = m.Setting(name, evidence.ProxyARP).Words
		if m.isOn(q.port, evidence.MediumID) {
			words += "; " + m.Setting(name, evidence.MediumID).Words
		}
	}
	if !d.lookup.known() {
		return words + ", and " + d.lookup.words()
	}
	return fmt.Sprintf("%s, and to %s the host uses %s", words, q.target, d.lookup.words())
}
