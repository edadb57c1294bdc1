//go:build !linux

package twin

import (
	"errors"
	"net/netip"
)

// No lab can be built here, so these are never reached.

func addStandIns([]string) error { return errors.ErrUnsupported }

func forget([]netip.Addr) error { return errors.ErrUnsupported }

func depart(_, _ netip.Addr, _ string) (departure, error) { return departure{}, errors.ErrUnsupported }

func hold(map[string][]netip.Prefix, bool) error { return errors.ErrUnsupported }
