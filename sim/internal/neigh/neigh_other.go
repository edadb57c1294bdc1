//go:build !linux

package neigh

import (
	"errors"
	"net/netip"
)

// Read needs Linux.
func Read(netip.Addr) (Table, error) { return Table{}, errors.ErrUnsupported }

// List needs Linux.
func List() (map[Entry]bool, error) { return nil, errors.ErrUnsupported }

// Clear needs Linux.
func Clear(map[Entry]bool) error { return errors.ErrUnsupported }
