// Package host reads a network namespace's configuration from netlink, procfs and sysfs.
package host

import (
	"fmt"

	"github.com/arpflux/arpflux/evidence"
)

// Options adjusts Read.
type Options struct {
	Name string // overrides the host name
	Boot bool   // read sysctl.d
}

// unknown records that something could not be read. Redaction keeps the topic alone.
func unknown(h *evidence.Host, topic string, why error) {
	h.Unknown = append(h.Unknown, fmt.Sprintf("%s: %v", topic, why))
}
