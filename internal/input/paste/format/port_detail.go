package format

import (
	"slices"
	"strings"

	"github.com/arpflux/arpflux/internal/input/paste/listing"
	"github.com/arpflux/arpflux/internal/input/paste/word"
)

// Indentation is often lost and lines are wrapped anywhere, so the lines under a port's heading are
// told by their words. ip and ifconfig share these lists.
var (
	// detailStarts begin a line of a port, or the rest of a wrapped one.
	detailStarts = word.NewSet(`inet inet6 ether infiniband unspec loop netmask broadcast destination prefixlen
		scopeid txqueuelen mtu qdisc master state mode group qlen brd scope valid_lft preferred_lft forever
		altname alias permaddr link-netnsid link-netns RX TX RX: TX: HWaddr UP BROADCAST RUNNING MULTICAST DOWN
		UNKNOWN DEFAULT LOWERLAYERDOWN vf (Ethernet) (InfiniBand) Loopback) overruns frame carrier collisions`)
	// detailPrefixes do the same, where the value is joined to its keyword.
	detailPrefixes = strings.Fields(`link/ addr: Bcast: Mask: Scope: MTU: Metric: collisions: txqueuelen:
		Interrupt: Memory: overruns: frame: carrier: dropped: bytes: P-t-P: 0x`)
	// detailJargon is never found in prose, so it counts anywhere in a line.
	detailJargon = word.NewSet(`promiscuity minmtu maxmtu addrgenmode numtxqueues numrxqueues gso_max_size
		gso_max_segs tso_max_size tso_max_segs gro_max_size gso_ipv4_max_size gro_ipv4_max_size parentbus
		parentdev allmulti qlen qdisc valid_lft preferred_lft txqueuelen overruns link-state query_rss
		bond_slave bridge_slave vrf_slave miimon forward_delay portname switchid`)
	// valuedDetails take a value, so a line that ends in one was wrapped.
	valuedDetails = word.NewSet(`inet inet6 ether infiniband netmask broadcast destination prefixlen scopeid
		txqueuelen mtu qdisc master state mode group qlen brd scope valid_lft preferred_lft HWaddr addr:
		link/ether link/infiniband link/loopback peer metric table id link-netnsid permaddr proto`)
	addressFlags = word.NewSet(`global link host site dynamic secondary noprefixroute tentative deprecated
		temporary mngtmpaddr nodad dadfailed stable-privacy forever kernel_ll home optimistic`)
	portKinds = word.NewSet(`veth vlan macvlan macvtap ipvlan bond bridge vrf dummy vxlan team tun ipoib`)
)

const maxPortWords = 1 << 16

// readPortDetail is Format.Detail for ip and ifconfig. It only collects words for Format.ParsePort.
func readPortDetail(p *Parser, _ string, w []string) bool {
	if p.port == nil || !isPortDetail(p.port, w) {
		return false
	}
	if last := w[len(w)-1]; strings.HasSuffix(last, "...") || strings.HasSuffix(last, "…") {
		p.Listing.Cut = true
	}
	for _, each := range word.Clone(w) {
		each = strings.TrimSuffix(each, `\`) // ip -o prints its line breaks so
		if each != "" {
			p.port.Words = append(p.port.Words, each)
		}
	}
	return true
}

// isPortDetail reports whether a line goes on describing the port.
func isPortDetail(port *listing.Port, w []string) bool {
	first := w[0]
	switch {
	case len(port.Words) > maxPortWords:
		return false
	case isInet(first) && len(w) > 1:
		return word.HasDigit(w[1]) || strings.ContainsAny(w[1], ".:")
	case isStatistics(port, w), endsWrappedDetail(port, w):
		return true
	case detailStarts.Has(first), addressFlags.Has(first) && len(w) < 5, portKinds.Has(first) && len(w) < 8:
		// A sentence may begin with such a word too.
		return len(w) < 4 || slices.ContainsFunc(w, word.HasDigit) || detailStarts.Has(w[1]) ||
			detailJargon.Has(first) || slices.Contains(w, "qlen")
	case first == "device" && len(w) > 1:
		return w[1] == "interrupt" || w[1] == "memory"
	case endsByteCount(port, w), word.HasAnyPrefix(first, detailPrefixes...), slices.ContainsFunc(w, detailJargon.Has):
		return true
	}
	// ip -d, which always prints "promiscuity", has more options than any list could hold.
	return strings.Count(strings.Join(w, " "), "_") > 2 && slices.Contains(port.Words, "promiscuity")
}

// endsWrappedDetail reports whether w is what a mailer moved from the end of the port's latest line.
func endsWrappedDetail(port *listing.Port, w []string) bool {
	first := w[0]
	before := port.Words[len(port.Words)-1]
	if len(w) > 1 {
		if !valuedDetails.Has(before) {
			return false
		}
		return detailStarts.Has(w[1]) || addressFlags.Has(first) || (word.HasDigit(first) && !StartsLine(w))
	}
	// A hardware address of ifconfig may break at any hyphen.
	endsHWAddr := strings.HasSuffix(before, "-") && word.IsMadeOf(first, "0123456789ABCDEF-")
	// An address line of ip ends with the port's name, shortly after its scope.
	latest := port.Words[max(0, len(port.Words)-5):]
	isLabel := strings.HasPrefix(first, port.Name) && slices.Contains(latest, "scope")
	return endsHWAddr || isLabel || valuedDetails.Has(before) || word.IsNumber(first)
}

// endsByteCount reports whether the line is a wrapped part of ifconfig's "bytes 9 (9.0 B)".
func endsByteCount(port *listing.Port, w []string) bool {
	before := port.Words[len(port.Words)-1]
	return (strings.HasSuffix(before, "B") && w[0][0] == '(') || strings.HasSuffix(w[len(w)-1], "B)")
}
