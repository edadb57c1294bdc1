//go:build !linux

package host

import (
	"errors"

	"github.com/arpflux/arpflux/evidence"
)

var errNotLinux = errors.New("only a Linux host can be read: run 'arpflux snapshot' there, and 'arpflux analyze' here")

// Read fails, because only Linux has these settings.
func Read(Options) (evidence.Host, error) {
	return evidence.Host{}, errNotLinux
}
