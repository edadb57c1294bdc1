package paste

import (
	"encoding/binary"
	"math/bits"
	"net/netip"
	"strconv"
	"strings"

	"github.com/arpflux/arpflux/evidence"
)

// names gives numbers to what the text hides or only names.
type names struct {
	masks  map[string]byte
	tables map[string]uint32
	// standIns are the addresses that have a made-up octet.
	standIns map[netip.Addr]bool
	masked   int // the first line with one
	line     int // being read
}

const (
	maxMasks        = 14
	firstNamedTable = 1_000_001
)

// isMask reports whether an octet is hidden, as by xxx, * or 1xx.
func isMask(s string) bool {
	if s == "" || len(s) > 3 || isNumber(s) {
		return false
	}
	s = strings.TrimLeft(s, "0123456789")
	c := s[0]
	return strings.Count(s, s[:1]) == len(s) && (c|0x20 >= 'a' && c|0x20 <= 'z' || c == '*' || c == '?' || c == '#' || c == '_')
}

// isAddress reports whether s is an address or a prefix, perhaps masked.
func isAddress(s string) bool {
	if len(s) < 2 || len(s) > 50 {
		return false
	}
	s, _, _ = strings.Cut(s, "/")
	if strings.Count(s, ".") == 3 && !strings.Contains(s, ":") {
		for octet := range strings.SplitSeq(s, ".") {
			if (!isNumber(octet) || len(octet) > 3) && !isMask(octet) {
				return false
			}
		}
		return true
	}
	if !strings.Contains(s, "::") && strings.Count(s, ":") != 7 {
		return false
	}
	_, err := netip.ParseAddr(s)
	return err == nil
}

// partial reads an address, and says how many bits at its end are hidden; those are zero. Hidden
// octets before a visible one get a number for each spelling, so that what is written alike is alike.
func (n *names) partial(s string) (a netip.Addr, hidden int) {
	if a, err := netip.ParseAddr(s); err == nil {
		return a.WithZone(""), 0
	}
	octets := strings.Split(strings.ToLower(s), ".")
	if len(octets) != 4 {
		return netip.Addr{}, 0
	}
	for len(octets) > 0 && isMask(octets[len(octets)-1]) {
		octets, hidden = octets[:len(octets)-1], hidden+8
	}
	var b [4]byte
	for i, octet := range octets {
		value, err := strconv.ParseUint(octet, 10, 8)
		if b[i] = byte(value); err == nil {
			continue
		}
		if !isMask(octet) {
			return netip.Addr{}, 0
		}
		if octet[0] > '9' || octet[0] < '0' {
			octet = octet[:1]
		}
		if n.masks[octet] == 0 {
			if len(n.masks) == maxMasks {
				return netip.Addr{}, 0
			}
			n.masks[octet] = byte(241 + len(n.masks)) // as a first octet, reserved
		}
		b[i] = n.masks[octet]
	}
	if n.masked == 0 {
		n.masked = n.line
	}
	n.standIns[netip.AddrFrom4(b)] = true
	return netip.AddrFrom4(b), hidden
}

// address is invalid unless the text tells the address from its neighbours.
func (n *names) address(s string) netip.Addr {
	if a, hidden := n.partial(s); hidden == 0 {
		return a
	}
	return netip.Addr{}
}

// prefix is invalid unless the text shows the subnet.
func (n *names) prefix(s string) netip.Prefix {
	text, length, slash := strings.Cut(s, "/")
	a, hidden := n.partial(text)
	size := a.BitLen()
	if slash {
		var err error
		if size, err = strconv.Atoi(length); err != nil {
			return netip.Prefix{}
		}
	}
	if size > a.BitLen()-hidden {
		return netip.Prefix{}
	}
	return netip.PrefixFrom(a, size)
}

// withMask is prefix for a dotted mask.
func (n *names) withMask(address, mask string) netip.Prefix {
	m, err := netip.ParseAddr(mask)
	if err != nil || !m.Is4() {
		return netip.Prefix{}
	}
	v := binary.BigEndian.Uint32(m.AsSlice())
	if bits.OnesCount32(v) != bits.LeadingZeros32(^v) {
		return netip.Prefix{}
	}
	return n.prefix(address + "/" + strconv.Itoa(bits.OnesCount32(v)))
}

// hostHidden reports whether only the subnet of a port's address was shown.
func (n *names) hostHidden(p netip.Prefix) bool {
	return n.standIns[p.Addr()] && p.Bits() <= 24 && p.Addr().As4()[3] == 0
}

func (n *names) table(name string) uint32 {
	switch name {
	case "main", "":
		return evidence.TableMain
	case "local":
		return evidence.TableLocal
	case "default":
		return evidence.TableDefault
	}
	if id, err := strconv.ParseUint(name, 10, 32); err == nil {
		return uint32(id)
	}
	if n.tables[name] == 0 {
		n.tables[name] = uint32(firstNamedTable + len(n.tables))
	}
	return n.tables[name]
}

// hwAddr is zero for an address that is masked, or cut short and padded as old tools do for IPoIB.
func hwAddr(s string) evidence.HWAddr {
	hw, err := evidence.ParseHWAddr(s)
	if err != nil || !hw.IsUnicast() || hw.IsInfiniBand() && [6]byte(hw.Bytes()[14:]) == [6]byte{} {
		return evidence.HWAddr{}
	}
	return hw
}

func looksLikeHWAddr(s string) bool {
	return len(s) >= 17 && (s[2] == ':' || s[2] == '-') && s[5] == s[2] && s[8] == s[2]
}

func scopeOf(s string) (evidence.Scope, bool) {
	if n, err := strconv.ParseUint(s, 10, 8); err == nil {
		return evidence.Scope(n), true
	}
	scope, ok := scopes[s]
	return scope, ok
}

var scopes = map[string]evidence.Scope{"global": 0, "universe": 0, "site": 200, "link": evidence.ScopeLink, "host": evidence.ScopeHost, "nowhere": 255}

func number(s string) (uint32, bool) {
	n, err := strconv.ParseUint(s, 0, 32)
	return uint32(n), err == nil
}

// isPortName reports whether Linux could call an interface so.
func isPortName(s string) bool {
	return s != "" && len(s) <= 15 && !strings.ContainsAny(s, "/<>=,()[]\"'")
}
