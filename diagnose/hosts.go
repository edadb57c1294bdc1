package diagnose

import (
	"bytes"
	"net/netip"
	"slices"
	"time"

	"github.com/arpflux/arpflux/evidence"
)

// hostSets groups the ports that are proven to be on one host. Each points at a sibling, and
// the one that points at none stands for the host.
type hostSets map[evidence.HWAddr]evidence.HWAddr

func (s hostSets) root(hw evidence.HWAddr) evidence.HWAddr {
	parent, ok := s[hw]
	if !ok {
		return hw
	}
	s[hw] = s.root(parent)
	return s[hw]
}

func (s hostSets) same(a, b evidence.HWAddr) bool { return s.root(a) == s.root(b) }

func (s hostSets) join(a, b evidence.HWAddr) {
	if virtual(a) || virtual(b) {
		return
	}
	if a, b = s.root(a), s.root(b); a.Compare(b) < 0 {
		s[b] = a
	} else if a != b {
		s[a] = b
	}
}

// split groups ports by host, keeping their order.
func (s hostSets) split(ports []evidence.HWAddr) [][]evidence.HWAddr {
	var groups [][]evidence.HWAddr
	for _, hw := range ports {
		i := slices.IndexFunc(groups, func(g []evidence.HWAddr) bool { return s.same(g[0], hw) })
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], hw)
	}
	return groups
}

var virtualPrefixes = [][]byte{
	{0x00, 0x00, 0x5e, 0x00, 0x01}, // VRRP and CARP
	{0x00, 0x00, 0x5e, 0x00, 0x02}, // VRRP for IPv6
	{0x00, 0x00, 0x0c, 0x07, 0xac}, // HSRP
	{0x00, 0x00, 0x0c, 0x9f},       // HSRP version 2
	{0x00, 0x05, 0x73, 0xa0},       // HSRP for IPv6
	{0x00, 0x07, 0xb4, 0x00},       // GLBP
}

// virtual reports whether hw belongs to a redundancy protocol. It moves between hosts, so it is
// no host's port.
func virtual(hw evidence.HWAddr) bool {
	b := hw.Bytes()
	return !hw.IsInfiniBand() && slices.ContainsFunc(virtualPrefixes, func(p []byte) bool { return bytes.HasPrefix(b, p) })
}

// joinByCM finds siblings where no echo does. Two ports that answer ARP side by side for two
// addresses could be two hosts with the same pair of floating addresses; they are not if one of
// them holds only one of the two.
func (f *facts) joinByCM() {
	type pair struct{ port, rival evidence.HWAddr }
	type split struct{ holds, lacks, apart bool }
	splits := map[pair]split{}
	for _, q := range f.queries {
		for _, r := range q.Responders {
			if len(r.Rivals) == 0 || f.proxyProof(q, r) != "" {
				continue
			}
			cm := f.cm(q, r.HWAddr)
			for _, rival := range r.Rivals {
				s := splits[pair{r.HWAddr, rival}]
				splits[pair{r.HWAddr, rival}] = split{
					holds: s.holds || cm == CMAnswered, lacks: s.lacks || cm == CMSilent,
					apart: s.apart || q.echoesApart(r.HWAddr, rival),
				}
			}
		}
	}
	for p, s := range splits {
		// Firewall marks can send each echo back the way it came, which looks like two hosts.
		// Only the same pattern on both ports outweighs that.
		other, ok := splits[pair{p.rival, p.port}]
		if ok && s.holds && s.lacks && (!s.apart || other.holds && other.lacks) {
			f.hosts.join(p.port, p.rival)
		}
	}
}

// joinBySerial finds siblings on links that do not show which port a reply left by.
func (f *facts) joinBySerial() {
	for _, q := range f.queries {
		for _, r := range q.Responders {
			for _, rival := range r.Rivals {
				if q.echoesInStep(r.HWAddr, rival) {
					f.hosts.join(r.HWAddr, rival)
				}
			}
		}
	}
}

// echoesInStep reports whether one counter numbered the echo replies of two InfiniBand ports.
// Linux advances it by at most one for each tick and each packet; the counters of two hosts are
// that close about once in a few thousand times.
func (q *query) echoesInStep(a, b evidence.HWAddr) bool {
	const slack, longest = 12, 50 * time.Millisecond
	x, y := q.echoes[a], q.echoes[b]
	if !a.IsInfiniBand() || x == nil || y == nil || x.Serial == 0 || y.Serial == 0 {
		return false
	}
	step, apart := y.Serial-x.Serial, y.At.Sub(x.At).Abs()
	return step > 0 && apart <= longest && int64(step) <= apart.Milliseconds()+slack
}

// echoesApart reports whether echoes sent to a and b came back from different ports. One host
// routes both replies the same way, except over IPv6, where each leaves by the port it came in
// at. There both ports must also have taken CM for the address, which a proxy is not sent.
func (q *query) echoesApart(a, b evidence.HWAddr) bool {
	if q.Address.Is6() && (reaction(q.cmTests[a]) == evidence.ReactionNone || reaction(q.cmTests[b]) == evidence.ReactionNone) {
		return false
	}
	from, _ := q.wayBack(a, b)
	return !from(a).IsZero() && !from(b).IsZero() && from(a) != from(b)
}

// wayBack tells by which port the reply to an echo left. If none of the ports' echoes was answered,
// it goes by the ICMP errors that CM drew, which IPv4 routes alike.
func (q *query) wayBack(ports ...evidence.HWAddr) (from func(evidence.HWAddr) evidence.HWAddr, byEcho bool) {
	tests, want := q.cmTests, evidence.ReactionUnreachable
	byEcho = q.Address.Is6() || slices.ContainsFunc(ports, func(hw evidence.HWAddr) bool { return reaction(q.echoes[hw]) == evidence.ReactionAnswer })
	if byEcho {
		tests, want = q.echoes, evidence.ReactionAnswer
	}
	return func(hw evidence.HWAddr) evidence.HWAddr {
		if t := tests[hw]; reaction(t) == want {
			return t.From
		}
		return evidence.HWAddr{}
	}, byEcho
}

// hostName is the one name that the ports go by, or else the address's; empty if there is none.
func (f *facts) hostName(address netip.Addr, ports ...evidence.HWAddr) string {
	var names []string
	for _, hw := range ports {
		if name := f.portLabels[hw].Host; name != "" {
			names = merge(names, name)
		}
	}
	switch {
	case len(names) == 1:
		return names[0]
	case len(names) == 0 && address.IsValid():
		return f.addressLabels[address].Host
	}
	return ""
}
