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
	// Resolvers read 010.1, 0x7f.1 and 3221225985 as addresses, and not the ones that were meant.
	numberShape = regexp.MustCompile(`^(0[xX][[:xdigit:]]*|[\d.-])+$|\.[\d-]+\.?$|^(\d+\.){3}[^.]*$`)
)

func isName(s string) bool {
	const maxName = 254
	return len(s) <= maxName && nameShape.MatchString(s) && !numberShape.MatchString(s)
}

func parseSpan(s string) (span, error) {
	var (
		r   span
		err error
	)
	switch a, addrErr := netip.ParseAddr(s); {
	case strings.ContainsAny(s, ", \t"):
		err = fmt.Errorf("%.80q is not one target: give one an argument, or one a line in a file", s)
	case strings.Contains(s, "/"):
		r, err = parseBlock(s)
	case addrErr == nil: // before ranges, since a zone may hold a dash
		r = span{a.Unmap(), a.Unmap()}
	default:
		r, err = parseRange(s)
	}
	if err != nil {
		return span{}, err
	}
	size := new(big.Int).SetBytes(r.last.AsSlice())
	if size.Sub(size, new(big.Int).SetBytes(r.first.AsSlice())).Cmp(big.NewInt(maxRange)) >= 0 {
		return span{}, fmt.Errorf("%q has more than the limit of %d addresses in one range: give a smaller one, or list the hosts in an @FILE", s, maxRange)
	}
	// A span this short cannot hold a refused address without one at an end.
	if err := checkUnicast(r.first); err != nil {
		return span{}, err
	}
	return r, checkUnicast(r.last)
}

func parseRange(s string) (span, error) {
	from, to, _ := strings.Cut(s, "-")
	first, err := netip.ParseAddr(from)
	if err != nil {
		return span{}, fmt.Errorf("%.80q is not an address, range or host name: write one like 192.0.2.10 (four numbers up to 255, no leading zeros), 192.0.2.10-20 or gpu07", s)
	}
	if !strings.ContainsAny(to, ".:") {
		to = from[:strings.LastIndexAny(from, ".:")+1] + to
	}
	last, err := netip.ParseAddr(to)
	first, last = first.Unmap(), last.Unmap()
	if err != nil || strings.HasSuffix(s, "-") || first.Is4() != last.Is4() || last.Zone() != "" {
		return span{}, fmt.Errorf("%.80q is not a range: write one like 192.0.2.10-20 or 192.0.2.10-192.0.2.20", s)
	}
	if last.Less(first) {
		return span{}, fmt.Errorf("the range %q runs backwards: write %s-%s", s, last, first)
	}
	return span{first, last}, nil
}

func parseBlock(s string) (span, error) {
	const mappedBits = 96
	p, err := netip.ParsePrefix(s)
	if err != nil {
		return span{}, fmt.Errorf("%.80q is not a block such as 192.0.2.0/24; for a file of targets, write @FILE", s)
	}
	if p.Addr().Is4In6() && p.Bits() >= mappedBits {
		p = netip.PrefixFrom(p.Addr().Unmap(), p.Bits()-mappedBits)
	}
	if p != p.Masked() {
		return span{}, fmt.Errorf("%q has host bits set: write %s for that one address, or %s to sweep the whole block", s, p.Addr(), p.Masked())
	}
	b := p.Addr().AsSlice()
	for i := p.Bits(); i < len(b)*8; i++ {
		b[i/8] |= 0x80 >> (i % 8)
	}
	r := span{first: p.Addr()}
	r.last, _ = netip.AddrFromSlice(b)
	if p.Addr().BitLen()-p.Bits() > 1 {
		r.first = r.first.Next()
		if r.last.Is4() { // IPv6 has no broadcast address
			r.last = r.last.Prev()
		}
	}
	return r, nil
}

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
