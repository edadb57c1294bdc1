package host

import (
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/internal/host/rtnl"
)

// GlobalAddresses lists, in order, the global unicast addresses of the calling thread's namespace. A report carries
// them to say which node it is from. It stands without them, so those that cannot be read are left out.
func GlobalAddresses() []netip.Addr {
	conn, err := rtnl.Dial()
	if err != nil {
		return nil
	}
	defer conn.Close()
	all, _ := conn.Addresses()
	var global []netip.Addr
	for _, a := range all {
		if a.Prefix.Addr().IsGlobalUnicast() {
			global = append(global, a.Prefix.Addr())
		}
	}
	slices.SortFunc(global, netip.Addr.Compare)
	return slices.Compact(global)
}
