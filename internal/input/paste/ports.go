package paste

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/arpflux/arpflux/evidence"
)

// port is an interface as one listing shows it.
type port struct {
	evidence.Port
	index int
	words []string // all that was printed of it, since lines may break anywhere
	alias bool     // eth0:1 of ifconfig
	// ifconfig shows that a port is a bond or in one, but not in which.
	bond, bonded bool
	// partial means that it may have addresses that were not read.
	partial bool
	shown   bool // an address was there, understood or not
}

const (
	formIP       = "ip"
	formBrief    = "ip -br"
	formIfconfig = "ifconfig"
	formInet     = "inet" // only the address lines of ip
	maxPortWords = 1 << 16
)

var operStates = map[string]evidence.State{
	"UP": evidence.StateUp, "UNKNOWN": evidence.StateUp, "DOWN": evidence.StateDown,
	"LOWERLAYERDOWN": evidence.StateNoCarrier, "DORMANT": evidence.StateNoCarrier,
}

func isInet(s string) bool { return s == "inet" || s == "inet6" }

func portShapes() []*shape {
	return []*shape{
		{kind: kindPorts, form: formIP, read: readIPHead, starts: func(w []string) bool {
			if len(w) > 1 && isIndex(w[0]) {
				if w = w[1:]; len(w) > 2 && isInet(w[1]) { // ip -o
					return isAddress(w[2])
				}
			}
			return len(w) > 1 && w[1][0] == '<' && strings.HasSuffix(w[0], ":") && isFlags(w[1])
		}},
		{kind: kindPorts, form: formIfconfig, read: readIfconfigHead, starts: func(w []string) bool {
			return len(w) > 1 && strings.HasPrefix(w[1], "flags=") && (strings.Contains(w[1], "<") || len(w) > 2 && w[2] == "mtu") && strings.HasSuffix(w[0], ":") ||
				len(w) > 2 && w[1] == "Link" && strings.HasPrefix(w[2], "encap:")
		}},
		{kind: kindPorts, form: formBrief, read: readBrief, starts: func(w []string) bool {
			if len(w) < 2 || w[1][0] > 'U' || operStates[w[1]] == "" || w[0][0] < 'a' || strings.HasSuffix(w[0], ":") || w[0] == "state" {
				return false
			}
			return len(w) == 2 || briefWords(w[2:])
		}, goesOn: func(_, next []string) bool { return briefWords(next) && shapeOf(next) == nil }},
	}
}

func isFlags(s string) bool {
	return len(s) > 2 && s[0] == '<' && s[len(s)-1] == '>' && s == strings.ToUpper(s) &&
		(strings.Contains(s, "CAST") || strings.Contains(s, "LOOPBACK") || strings.Contains(s, "NOARP"))
}

func briefWords(w []string) bool {
	return !slices.ContainsFunc(w, func(s string) bool {
		return !isAddress(s) && !looksLikeHWAddr(s) && !isFlags(s) && s != "peer" && s != "metric" && !isNumber(s) &&
			(!strings.Contains(s, "::") || !strings.Contains(s, "/"))
	})
}

func (s *session) addPort(name string, index int, w []string) bool {
	name, parent, _ := strings.Cut(name, "@")
	if !isPortName(name) {
		return false
	}
	l := s.listing
	if n := len(l.ports); l.seen[name] || n > 0 && index > 0 && index < l.ports[n-1].index {
		// ifconfig sorts by name, so the next host began where the order broke.
		from := n - 1
		for from > 0 && l.ports[from-1].Name < l.ports[from].Name {
			from--
		}
		s.again()
		if l.form == formIfconfig && from > 0 && l.ports[n-1].Name < name {
			s.listing.ports, l.ports = slices.Clone(l.ports[from:]), l.ports[:from]
		}
		l = s.listing
	}
	l.seen[name] = true
	p := &port{Port: evidence.Port{Line: s.line}, index: index, words: slices.Clone(w)}
	p.Name, _, p.alias = strings.Cut(name, ":")
	if parent != "NONE" && (!strings.HasPrefix(parent, "if") || !isNumber(parent[2:])) {
		p.Parent = parent
	}
	l.ports, s.port = append(l.ports, p), p
	return true
}

func readIPHead(s *session, w []string) bool {
	index := 0
	if isIndex(w[0]) {
		index, _ = strconv.Atoi(w[0][:len(w[0])-1])
		w = w[1:]
	}
	w = strings.Fields(strings.ReplaceAll(strings.Join(w, " "), `\`, " "))
	if len(w) < 2 {
		return false
	}
	if n := len(s.listing.ports); isInet(w[1]) && n > 0 && s.listing.ports[n-1].Name == w[0] {
		s.port = s.listing.ports[n-1]
		s.port.words = append(s.port.words, w[1:]...)
		return true
	}
	return s.addPort(strings.TrimSuffix(w[0], ":"), index, w[1:])
}

func readIfconfigHead(s *session, w []string) bool {
	return s.addPort(strings.TrimSuffix(w[0], ":"), 0, w[1:])
}

func readBrief(s *session, w []string) bool {
	ok := s.addPort(w[0], 0, w[1:])
	s.port = nil
	return ok
}

var (
	// detailStarts begin a line of a port, or the rest of a wrapped one.
	detailStarts = set(`inet inet6 ether infiniband unspec loop netmask broadcast destination prefixlen scopeid txqueuelen mtu qdisc master state mode
		group qlen brd scope valid_lft preferred_lft forever altname alias permaddr link-netnsid link-netns RX TX RX: TX: HWaddr UP BROADCAST RUNNING
		MULTICAST DOWN UNKNOWN DEFAULT LOWERLAYERDOWN vf (Ethernet) (InfiniBand) Loopback) overruns frame carrier collisions`)
	detailWords = set(`promiscuity minmtu maxmtu addrgenmode numtxqueues numrxqueues gso_max_size gso_max_segs tso_max_size tso_max_segs gro_max_size
		gso_ipv4_max_size gro_ipv4_max_size parentbus parentdev allmulti qlen qdisc valid_lft preferred_lft txqueuelen overruns link-state query_rss
		bond_slave bridge_slave vrf_slave miimon forward_delay portname switchid`)
	detailPrefixes = []string{"link/", "addr:", "Bcast:", "Mask:", "Scope:", "MTU:", "Metric:", "collisions:", "txqueuelen:", "Interrupt:", "Memory:",
		"overruns:", "frame:", "carrier:", "dropped:", "bytes:", "P-t-P:", "0x"}
	valuedDetails = set(`inet inet6 ether infiniband netmask broadcast destination prefixlen scopeid txqueuelen mtu qdisc master state mode group qlen brd
		scope valid_lft preferred_lft HWaddr addr: link/ether link/infiniband link/loopback peer metric table id link-netnsid permaddr proto`)
	addressFlags = set(`global link host site dynamic secondary noprefixroute tentative deprecated temporary mngtmpaddr nodad dadfailed stable-privacy
		forever kernel_ll home optimistic`)
	portKinds = set(`veth vlan macvlan macvtap ipvlan bond bridge vrf dummy vxlan team tun ipoib`)
)

// isDetail reports whether a line goes on describing the port.
func (p *port) isDetail(w []string) bool {
	first, last := w[0], p.words[len(p.words)-1]
	switch {
	case len(p.words) > maxPortWords:
		return false
	case isInet(first) && len(w) > 1:
		return hasDigit(w[1]) || w[1] == "addr:" || strings.ContainsAny(w[1], ".:")
	case len(w) == 1 && strings.HasSuffix(last, "-") && strings.Trim(first, "0123456789ABCDEF-") == "":
		return true // a hardware address may break at any hyphen
	case len(w) == 1 && (valuedDetails[last] || strings.HasPrefix(first, p.Name) && slices.Contains(p.words[max(0, len(p.words)-5):], "scope") || isNumber(first)):
		return true
	case valuedDetails[last] && (detailStarts[w[1]] || addressFlags[first] || hasDigit(first) && shapeOf(w) == nil):
		return true
	case detailStarts[first], addressFlags[first] && len(w) < 5, portKinds[first] && len(w) < 8:
		return len(w) < 4 || slices.ContainsFunc(w, hasDigit) || detailStarts[w[1]] || detailWords[first] || slices.Contains(w, "qlen")
	case first == "device" && len(w) > 1:
		return w[1] == "interrupt" || w[1] == "memory"
	case isNumber(first) && len(w) > 4 && isNumber(w[4]) && len(first) != 8, strings.HasSuffix(last, "B") && first[0] == '(', strings.HasSuffix(w[len(w)-1], "B)"):
		return true // counters
	}
	return slices.ContainsFunc(detailPrefixes, func(prefix string) bool { return strings.HasPrefix(first, prefix) }) ||
		slices.ContainsFunc(w, func(s string) bool { return detailWords[s] }) || strings.Count(strings.Join(w, " "), "_") > 2 && slices.Contains(p.words, "promiscuity")
}

// inetLabel gives the port that an address line of ip names at its end.
func inetLabel(w []string) string {
	last := w[len(w)-1]
	if w[0] != "inet" || len(w) < 5 || !isAddress(w[1]) || !slices.Contains(w[:len(w)-2], "scope") || addressFlags[last] || !isPortName(last) {
		return ""
	}
	name, _, _ := strings.Cut(last, ":")
	return name
}

// parse reads the words of a port. It reports whether it understood every address.
func (p *port) parse(form string, n *names) bool {
	n.line = p.Line
	switch form {
	case formIfconfig:
		p.parseIfconfig(n)
	case formBrief:
		p.parseBrief(n)
	default:
		p.parseIP(n)
	}
	if p.Name == "lo" {
		p.Link = evidence.LinkLoopback
	}
	p.words = nil
	return !p.partial
}

func (p *port) add(prefix netip.Prefix) *evidence.Address {
	a := evidence.Address{Prefix: prefix}
	p.shown = true
	switch addr := prefix.Addr(); {
	case !prefix.IsValid() || prefix.Bits() == 0:
		p.partial = true
		return &a
	case addr.IsLoopback():
		a.Scope = evidence.ScopeHost
	case addr.Is6() && addr.IsLinkLocalUnicast():
		a.Scope = evidence.ScopeLink
	}
	p.Addresses = append(p.Addresses, a)
	return &p.Addresses[len(p.Addresses)-1]
}

// joinBonds puts ifconfig's members of a bond into it. Where it cannot be told which, their hardware
// addresses are left out, since any of them may rightly answer for a bond.
func (l *listing) joinBonds() {
	bonds := map[string]bool{}
	var bond string
	for _, p := range l.ports {
		if p.bond {
			bonds[p.Name], bond = true, p.Name
		}
	}
	for _, p := range l.ports {
		switch {
		case !p.bonded || p.Master != "":
		case len(bonds) == 1:
			p.Master = bond
		default:
			p.HWAddr = evidence.HWAddr{}
		}
	}
}

// numberedFlags names the bits of ifconfig's flags=N, for when a web page took <...> for a tag.
func numberedFlags(word string) string {
	bits, ok := number(strings.TrimPrefix(word, "flags="))
	if !ok {
		return word
	}
	var names []string
	for name, bit := range map[string]uint32{"UP": 0x1, "RUNNING": 0x40, "NOARP": 0x80, "MASTER": 0x400, "SLAVE": 0x800} {
		if bits&bit != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, ",")
}

// flags needs the flag that shows a carrier. For ip that is UP itself: it says NO-CARRIER where
// there is none, and old versions have no LOWER_UP.
func (p *port) flags(list, carrier string) {
	flags := strings.FieldsFunc(list, func(r rune) bool { return strings.ContainsRune("<,> ", r) })
	p.bond, p.bonded = slices.Contains(flags, "MASTER"), slices.Contains(flags, "SLAVE")
	switch p.NoARP = slices.Contains(flags, "NOARP"); {
	case !slices.Contains(flags, "UP"):
		p.State = evidence.StateDown
	case slices.Contains(flags, carrier) && !slices.Contains(flags, "NO-CARRIER"):
		p.State = evidence.StateUp
	default:
		p.State = evidence.StateNoCarrier
	}
}
