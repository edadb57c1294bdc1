package rdma

import "net/netip"

// question takes "" for no source.
func question(source, target string) Question {
	from, _ := netip.ParseAddr(source)
	return Question{Source: from, Target: netip.MustParseAddr(target)}
}
