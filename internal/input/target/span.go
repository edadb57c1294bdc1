package target

import (
	"fmt"
	"math/big"
	"net/netip"
	"regexp"
	"strings"
)

// span is the addresses from first to last, both included.
type span struct{ first, last netip.Addr }

var (
	nameShape = regexp.MustCompile(`^\w[\w-]*(\.[\w-]+)*\.?$`)
	// numberShape is no name: resolvers read 010.1, 0x7f.1 and 3221225985 as addresses, and not as
	// the ones that were meant.
	numberShape = regexp.MustCompile(`^(0[xX][[:xdigit:]]*|[\d.-])+$|\.[\d-]+\.?$|^(\d+\.){3}[^.]*$`)
)

// isName reports whether s is to be looked up, rather than read as addresses.
func isName(s string) bool {
	const maxName = 254
	return len(s) <= maxName && nameShape.MatchString(s) && !numberShape.MatchString(s)
}

// parseSpan reads an address, a range or a block, and refuses what no probe should ask for.
func parseSpan(s string) (span, error) {
	r, err := parseAnyForm(s)
	if err != nil {
		return span{}, err
	}
	if r.longerThan(maxRange) {
		return span{}, fmt.Errorf("%q has more than the limit of %d addresses in one range: "+
			"give a smaller one, or list the hosts in an @FILE", s, maxRange)
	}
	// A span this short cannot hold a refused address without one at an end.
	if err := checkUnicast(r.first); err != nil {
		return span{}, err
	}
	return r, checkUnicast(r.last)
}

func parseAnyForm(s string) (span, error) {
	if strings.ContainsAny(s, ", \t") {
		return span{}, fmt.Errorf("%.80q is not one target: give one an argument, or one a line in a file", s)
	}
	if strings.Contains(s, "/") {
		return parseBlock(s)
	}
	// An address is tried before a range, since its zone may hold a dash.
	if a, err := netip.ParseAddr(s); err == nil {
		return span{a.Unmap(), a.Unmap()}, nil
	}
	return parseRange(s)
}

func (r span) longerThan(limit int64) bool {
	first := new(big.Int).SetBytes(r.first.AsSlice())
	last := new(big.Int).SetBytes(r.last.AsSlice())
	return last.Sub(last, first).Cmp(big.NewInt(limit)) >= 0
}

// parseRange reads 192.0.2.10-192.0.2.20, or its short form 192.0.2.10-20.
func parseRange(s string) (span, error) {
	from, to, _ := strings.Cut(s, "-")
	first, err := netip.ParseAddr(from)
	if err != nil {
		return span{}, fmt.Errorf("%.80q is not an address, range or host name: "+
			"write one like 192.0.2.10 (four numbers up to 255, no leading zeros), 192.0.2.10-20 or gpu07", s)
	}
	if !strings.ContainsAny(to, ".:") {
		to = from[:strings.LastIndexAny(from, ".:")+1] + to
	}
	last, err := netip.ParseAddr(to)
	r := span{first.Unmap(), last.Unmap()}
	if err != nil || strings.HasSuffix(s, "-") || r.first.Is4() != r.last.Is4() || r.last.Zone() != "" {
		return span{}, fmt.Errorf("%.80q is not a range: write one like 192.0.2.10-20 or 192.0.2.10-192.0.2.20", s)
	}
	if r.last.Less(r.first) {
		return span{}, fmt.Errorf("the range %q runs backwards: write %s-%s", s, r.last, r.first)
	}
	return r, nil
}

// parseBlock reads a CIDR block, and leaves out its network and broadcast addresses.
func parseBlock(s string) (span, error) {
	const mappedBits = 96 // the length of ::ffff:0:0/96
	block, err := netip.ParsePrefix(s)
	if err != nil {
		return span{}, fmt.Errorf("%.80q is not a block such as 192.0.2.0/24; for a file of targets, write @FILE", s)
	}
	if block.Addr().Is4In6() && block.Bits() >= mappedBits {
		block = netip.PrefixFrom(block.Addr().Unmap(), block.Bits()-mappedBits)
	}
	if block != block.Masked() {
		return span{}, fmt.Errorf("%q has host bits set: write %s for that one address, or %s to sweep the whole block",
			s, block.Addr(), block.Masked())
	}
	r := span{block.Addr(), lastAddress(block)}
	if hostBits := block.Addr().BitLen() - block.Bits(); hostBits <= 1 {
		return r, nil // A point-to-point link uses both of its addresses.
	}
	r.first = r.first.Next()
	if r.last.Is4() { // IPv6 has no broadcast address.
		r.last = r.last.Prev()
	}
	return r, nil
}

func lastAddress(block netip.Prefix) netip.Addr {
	b := block.Addr().AsSlice()
	for bit := block.Bits(); bit < len(b)*8; bit++ {
		b[bit/8] |= 0x80 >> (bit % 8)
	}
	last, _ := netip.AddrFromSlice(b)
	return last
}

// checkUnicast refuses an address that no port of another host can hold.
func checkUnicast(a netip.Addr) error {
	var kind string
	switch {
	case a.IsMulticast():
		kind = "a multicast"
	case a.WithZone("").IsLoopback():
		kind = "a loopback"
	case a.WithZone("").IsUnspecified():
		kind = "the unspecified"
	case a == netip.AddrFrom4([4]byte{255, 255, 255, 255}):
		kind = "the broadcast"
	case a.Is4In6():
		kind = "an IPv4-mapped"
	default:
		return nil
	}
	return fmt.Errorf("%s is %s address: give the address of a port on another host", a, kind)
}
