//go:build !linux

package rtnl

import (
	"errors"
	"net/netip"
)

// Conn cannot be had on this system. It has only the methods that portable code calls.
type Conn struct{}

// Dial fails, because only Linux has netlink.
func Dial() (*Conn, error) { return nil, errors.ErrUnsupported }

// Close does nothing.
func (*Conn) Close() error { return nil }

// Addresses fails, as Dial does.
func (*Conn) Addresses() ([]Address, error) { return nil, errors.ErrUnsupported }

// Neighbors fails, as Dial does.
func (*Conn) Neighbors() ([]Neighbor, error) { return nil, errors.ErrUnsupported }

// FlushNeighbors fails, as Dial does.
func (*Conn) FlushNeighbors(func(Neighbor) bool) error { return errors.ErrUnsupported }

// NeighborTable fails, as Dial does.
func (*Conn) NeighborTable(netip.Addr) (NeighborTable, error) {
	return NeighborTable{}, errors.ErrUnsupported
}
