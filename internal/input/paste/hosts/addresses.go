package hosts

import (
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/input/paste/word"
	"github.com/arpflux/arpflux/internal/list"
)

// localBit, in the first byte of a hardware address, says that no maker assigned it. The interface ID
// of a link-local address has it inverted.
const localBit = 2

// isInternal reports whether a port leads only into its own host, so that many hosts may have its address.
func isInternal(name string) bool {
	return name == "lo" || word.HasAnyPrefix(name,
		"docker", "virbr", "br-", "cni", "lxc", "lxd", "podman", "kube-", "nodelocal", "cali", "usb", "idrac")
}

// family is IPv4 or IPv6. A listing may show either without the other.
type family uint8

const (
	ipv4 family = iota
	ipv6
)

var families = []family{ipv4, ipv6}

// of gives the addresses that are of the family.
func (f family) of(addresses []evidence.Address) []evidence.Address {
	return list.Filter(addresses, func(a evidence.Address) bool { return a.Prefix.Addr().Is4() == (f == ipv4) })
}

// within reports whether every address of part is in whole.
func within(part, whole []evidence.Address) bool {
	has := make(map[netip.Prefix]bool, len(whole))
	for _, a := range whole {
		has[a.Prefix] = true
	}
	return !slices.ContainsFunc(part, func(a evidence.Address) bool { return !has[a.Prefix] })
}

// interfaceID is the end of a link-local address that was made from hardware, and not typed. It is zero
// if there is none. In ifconfig's output, only that identifies an IPoIB port.
func interfaceID(addresses []evidence.Address) [8]byte {
	for _, a := range addresses {
		bytes := a.Prefix.Addr().As16()
		id := [8]byte(bytes[8:])
		isTyped := [4]byte(id[:4]) == [4]byte{} // as fe80::1 is
		if a.Prefix.Addr().Is6() && a.Scope == evidence.ScopeLink && !isTyped {
			return id
		}
	}
	return [8]byte{}
}
