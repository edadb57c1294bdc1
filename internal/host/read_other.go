//go:build !linux

package host

import (
	"errors"

	"github.com/arpflux/arpflux/evidence"
)

// Read fails: only Linux has these settings.
func Read(Options) (evidence.Host, error) {
	return evidence.Host{}, errors.New("only a Linux host can be read: run 'arpflux snapshot' there, and 'arpflux analyze' here")
}
