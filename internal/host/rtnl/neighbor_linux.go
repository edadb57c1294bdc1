package rtnl

import (
	"errors"
	"fmt"
	"net/netip"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/arpflux/arpflux/evidence"
)

// These come from linux/neighbour.h.
const (
	neighborIndexAt = 4 // in struct ndmsg
	neighborStateAt = 8
	neighborFlagsAt = 10

	tableHeaderSize = 4 // struct ndtmsg
	ndtaThresh3     = 4
	ndtaConfig      = 5
	ndtaStats       = 7
	entriesAt       = 4  // in struct ndt_config
	overflowsAt     = 80 // in struct ndt_stats
)

var (
	neighborDecoder      = decoder[Neighbor]{unix.SizeofNdMsg, decodeNeighbor}
	shownNeighborDecoder = decoder[Neighbor]{unix.SizeofNdMsg, decodeShownNeighbor}
	neighborTableDecoder = decoder[NeighborTable]{tableHeaderSize, decodeNeighborTable}
)

// Neighbors lists every entry of the namespace, apart from the proxy entries.
func (c *Conn) Neighbors() ([]Neighbor, error) {
	request := newRequest(unix.RTM_GETNEIGH, unix.NLM_F_DUMP, &netlink.Ndmsg{})
	return list(c, request, neighborDecoder, NoLimit)
}

// ShownNeighbors lists what 'ip neigh show proxy' and then 'ip neigh show' would, up to limit of each.
func (c *Conn) ShownNeighbors(limit int) ([]Neighbor, error) {
	var all []Neighbor
	for _, flags := range []uint8{unix.NTF_PROXY, 0} {
		request := newRequest(unix.RTM_GETNEIGH, unix.NLM_F_DUMP, &netlink.Ndmsg{Flags: flags})
		some, err := list(c, request, shownNeighborDecoder, limit)
		all = append(all, some...)
		if err != nil {
			return all, err
		}
	}
	return all, nil
}

func decodeNeighbor(header []byte, attrs attributes) (Neighbor, bool) {
	const knownFlags = NeighborProxy | NeighborExternal | NeighborRouter
	neighbor := Neighbor{
		Index:   attributes(header).from(neighborIndexAt).int(),
		Address: attrs.get(unix.NDA_DST).address(),
		HWAddr:  evidence.HWAddrFrom(attrs.get(unix.NDA_LLADDR)),
		State:   NeighborState(attributes(header).from(neighborStateAt).uint16()),
		Flags:   NeighborFlags(header[neighborFlagsAt]) & knownFlags,
	}
	return neighbor, isIP(header[0]) && neighbor.Address.IsValid()
}

// decodeShownNeighbor leaves out what the kernel makes up for broadcast, multicast and loopback.
func decodeShownNeighbor(header []byte, attrs attributes) (Neighbor, bool) {
	neighbor, ok := decodeNeighbor(header, attrs)
	madeUp := neighbor.State&^NeighborNoARP == 0 && neighbor.Flags&(NeighborProxy|NeighborExternal) == 0
	return neighbor, ok && !madeUp
}

// SetNeighbor adds or replaces an entry. It needs CAP_NET_ADMIN, and fails with unix.ENOBUFS if the table is full.
func (c *Conn) SetNeighbor(n Neighbor) error {
	request := neighborRequest(unix.RTM_NEWNEIGH, unix.NLM_F_CREATE|unix.NLM_F_REPLACE, n)
	if n.Flags&NeighborProxy == 0 {
		request.AddData(nl.NewRtAttr(unix.NDA_LLADDR, n.HWAddr.Bytes()))
	}
	return c.change(request)
}

// RemoveNeighbor deletes an entry. It needs CAP_NET_ADMIN, and fails with unix.ENOENT if there is none.
func (c *Conn) RemoveNeighbor(index int, address netip.Addr) error {
	return c.change(neighborRequest(unix.RTM_DELNEIGH, 0, Neighbor{Index: index, Address: address}))
}

func neighborRequest(kind, flags int, n Neighbor) *nl.NetlinkRequest {
	header := &netlink.Ndmsg{
		Family: uint8(familyOf(n.Address)),
		Index:  uint32(n.Index),
		State:  uint16(n.State),
		Flags:  uint8(n.Flags),
	}
	return newRequest(kind, flags, header, nl.NewRtAttr(unix.NDA_DST, n.Address.AsSlice()))
}

// FlushNeighbors deletes those of Neighbors that match. An entry that goes by itself meanwhile is no error.
func (c *Conn) FlushNeighbors(match func(Neighbor) bool) error {
	neighbors, err := c.Neighbors()
	if err != nil {
		return err
	}
	for _, n := range neighbors {
		if !match(n) {
			continue
		}
		err := c.RemoveNeighbor(n.Index, n.Address)
		if err != nil && !errors.Is(err, unix.ENOENT) {
			return fmt.Errorf("cannot clear the neighbour %s: %w", n.Address, err)
		}
	}
	return nil
}

// NeighborTable reads the table that would hold address. Netlink answers in every namespace, while only the initial
// one has the sysctl.
func (c *Conn) NeighborTable(address netip.Addr) (NeighborTable, error) {
	request := newRequest(unix.RTM_GETNEIGHTBL, unix.NLM_F_DUMP, familyHeader{tableHeaderSize, familyOf(address)})
	// The first message is about the table, and the rest are about single ports.
	table, err := first(c, request, neighborTableDecoder)
	if err != nil {
		return table, fmt.Errorf("cannot read %s: %w", NeighborLimitSysctl(address), err)
	}
	return table, nil
}

func decodeNeighborTable(_ []byte, attrs attributes) (NeighborTable, bool) {
	return NeighborTable{
		Limit:     attrs.get(ndtaThresh3).int(),
		Entries:   attrs.get(ndtaConfig).from(entriesAt).int(),
		Overflows: attrs.get(ndtaStats).from(overflowsAt).uint64(),
	}, true
}
