package paste

import (
	"slices"
	"strings"

	"github.com/arpflux/arpflux/evidence"
)

const formARP = "arp"

var neighborGrammar = newGrammar(`dev lladdr ref used probes proto`,
	`router proxy extern_learn offload managed REACHABLE STALE DELAY PROBE FAILED INCOMPLETE PERMANENT NOARP NONE`)

func isNeighborWord(s string) bool {
	valued, ok := neighborGrammar[s]
	return ok && !valued && s != "offload" || s == "lladdr" || s == "used" || s == "ref"
}

func neighborShapes() []*shape {
	return []*shape{
		{kind: kindNeighbors, form: formIP, read: readNeighbor, starts: func(w []string) bool {
			return len(w) > 1 && (w[1] == "dev" && (len(w) < 4 || isNeighborWord(w[3])) || w[1] == "lladdr" || len(w) == 2 && isNeighborWord(w[1])) &&
				isAddress(w[0]) && !strings.Contains(w[0], "/")
		}, goesOn: func(w, next []string) bool { return neighborGrammar.goesOn(w[1:], next) }},
		{kind: kindNeighbors, form: formIP, read: func(s *session, w []string) bool { // ip -br
			return len(w) == 3 && readNeighbor(s, []string{w[0], "dev", w[1], "lladdr", w[2]})
		}, starts: func(w []string) bool {
			wrapped := len(w) == 2 && slices.ContainsFunc([]string{"eth", "en", "ib", "bond", "net"}, func(p string) bool { return strings.HasPrefix(w[1], p) })
			return (wrapped || len(w) == 3 && looksLikeHWAddr(w[2])) && isAddress(w[0]) && hasDigit(w[1]) && w[1][0] >= 'a' && isPortName(w[1])
		}, goesOn: func(w, next []string) bool { return len(w) == 2 && len(next) == 1 && looksLikeHWAddr(next[0]) }},
		{kind: kindNeighbors, form: formARP, goesOn: columns(6), read: func(s *session, _ []string) bool {
			if len(s.listing.neighbors) > 0 {
				s.again()
			}
			return true
		}, starts: func(w []string) bool {
			return begins(w, "Address", "HWtype") || begins(w, "IP", "address", "HW", "type")
		}},
		{kind: kindNeighbors, form: formARP, read: readProcARP, goesOn: columns(6), starts: func(w []string) bool {
			return len(w) > 3 && (w[1] == "0x1" || w[1] == "0x20") && strings.HasPrefix(w[2], "0x") && isAddress(w[0])
		}},
		{kind: kindNeighbors, form: formARP, read: readARPRow, starts: func(w []string) bool {
			return len(w) > 1 && (w[1] == "ether" || w[1] == "infiniband" || w[1] == "(incomplete)") && (isAddress(w[0]) || len(w) == 5 && w[3][0] == 'C')
		}, goesOn: func(w, next []string) bool {
			return w[1] == "(incomplete)" && columns(3)(w, next) || w[1] != "(incomplete)" && columns(5)(w, next)
		}},
		{kind: kindNeighbors, form: formARP, read: readARPSentence, starts: func(w []string) bool {
			return len(w) > 2 && w[2] == "at" && w[1][0] == '(' && isAddress(strings.Trim(w[1], "()"))
		}, goesOn: func(w, next []string) bool { return after(w, "on") == "" && columns(9)(w, next) }},
	}
}

func (s *session) addNeighbor(address string, n evidence.Neighbor) bool {
	if n.Address, n.Line = s.names.address(address), s.line; !n.Address.IsValid() {
		return false
	}
	key := address + " " + n.Port
	if s.listing.seen[key] {
		s.again()
	}
	s.listing.seen[key], s.listing.neighbors = true, append(s.listing.neighbors, n)
	return true
}

func readNeighbor(s *session, w []string) bool {
	var n evidence.Neighbor
	if c := s.listing.command; c != nil {
		n.Port, n.Proxy = c.dev, c.proxy
	}
	known, open := neighborGrammar.walk(w[1:], func(key, value string) {
		switch {
		case key == "dev":
			n.Port = value
		case key == "lladdr":
			n.HWAddr = hwAddr(value)
		case key == "proxy":
			n.Proxy = true
		case key[0] < 'a':
			n.State = strings.ToLower(key)
		}
	})
	return known && !open && s.addNeighbor(w[0], n)
}

// readARPRow reads arp -n, which shows only the start of an IPoIB address.
func readARPRow(s *session, w []string) bool {
	n := evidence.Neighbor{Port: w[len(w)-1]}
	switch {
	case w[1] == "(incomplete)" && len(w) == 3:
		n.State = "incomplete"
	case len(w) != 5:
		return false
	case w[1] == "ether":
		n.HWAddr = hwAddr(w[2])
	}
	if len(w) == 5 && strings.Contains(w[3], "M") {
		n.State = "permanent"
	}
	return s.addNeighbor(w[0], n)
}

// readProcARP reads /proc/net/arp, which cuts an IPoIB address short too.
func readProcARP(s *session, w []string) bool {
	const complete, permanent, published = 2, 4, 8
	flags, ok := number(w[2])
	n := evidence.Neighbor{Port: w[len(w)-1], Proxy: flags&published != 0}
	switch {
	case flags&complete == 0:
		n.State = "incomplete"
	case w[1] == "0x1":
		n.HWAddr = hwAddr(w[3])
	}
	if flags&permanent != 0 {
		n.State = "permanent"
	}
	return ok && len(w) == 6 && s.addNeighbor(w[0], n)
}

// readARPSentence reads arp -a.
func readARPSentence(s *session, w []string) bool {
	n := evidence.Neighbor{Port: after(w, "on"), Proxy: slices.Contains(w, "PUB")}
	switch {
	case slices.Contains(w, "<incomplete>"):
		n.State = "incomplete"
	case slices.Contains(w, "PERM"):
		n.State = "permanent"
	}
	if slices.Contains(w, "[ether]") {
		n.HWAddr = hwAddr(after(w, "at"))
	}
	return n.Port != "" && s.addNeighbor(strings.Trim(w[1], "()"), n)
}
