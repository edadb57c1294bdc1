package neigh

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

// From linux/neighbour.h.
const (
	headerSize    = 4 // struct ndtmsg
	attrThresh3   = 4
	attrConfig    = 5
	attrStats     = 7
	entriesAt     = 4  // in struct ndt_config
	tableFullsAt  = 80 // in struct ndt_stats
	sizeOfCounter = 8
)

// Read gives the table that would hold a. It asks by netlink, since only the initial namespace
// has the sysctl.
func Read(a netip.Addr) (t Table, err error) {
	family := byte(unix.AF_INET)
	if a.Is6() {
		family = unix.AF_INET6
	}
	request := nl.NewNetlinkRequest(unix.RTM_GETNEIGHTBL, unix.NLM_F_DUMP)
	request.AddRawData([]byte{family, 0, 0, 0})
	messages, err := request.Execute(unix.NETLINK_ROUTE, unix.RTM_NEWNEIGHTBL)
	if err != nil || len(messages) == 0 {
		return t, fmt.Errorf("cannot read %s: %w", Sysctl(a), errors.Join(err, errors.ErrUnsupported))
	}
	attrs, err := nl.ParseRouteAttr(messages[0][headerSize:]) // the rest are about single ports
	for _, attr := range attrs {
		switch v := attr.Value; {
		case attr.Attr.Type == attrThresh3:
			t.Limit = int(binary.NativeEndian.Uint32(v))
		case attr.Attr.Type == attrConfig:
			t.Entries = int(binary.NativeEndian.Uint32(v[entriesAt:]))
		case attr.Attr.Type == attrStats && len(v) >= tableFullsAt+sizeOfCounter:
			t.Overflows = binary.NativeEndian.Uint64(v[tableFullsAt:])
		}
	}
	return t, err
}

// List gives the entries of the calling thread's namespace.
func List() (map[Entry]bool, error) {
	all, err := netlink.NeighList(0, unix.AF_UNSPEC)
	entries := map[Entry]bool{}
	for _, n := range all {
		if a, ok := netip.AddrFromSlice(n.IP); ok {
			entries[Entry{n.LinkIndex, a.Unmap()}] = true
		}
	}
	return entries, err
}

// Clear deletes the entries of the calling thread's namespace, but for those in keep.
func Clear(keep map[Entry]bool) error {
	entries, err := List()
	if err != nil {
		return err
	}
	for e := range entries {
		if keep[e] {
			continue
		}
		if err := netlink.NeighDel(&netlink.Neigh{LinkIndex: e.Port, IP: e.Address.AsSlice()}); err != nil && !errors.Is(err, unix.ENOENT) {
			return fmt.Errorf("cannot clear the neighbour %s: %w", e.Address, err)
		}
	}
	return nil
}
