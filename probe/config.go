// Package probe asks the wire which port answers for an address: first with ARP, then by putting
// an RDMA connection manager (CM) question to each port that replied. It gathers evidence and
// leaves the verdict to package diagnose.
package probe

import (
	"cmp"
	"fmt"
	"io"
	"net/netip"
	"time"

	"github.com/arpflux/arpflux/evidence"
)

// What a zero field of Config means.
const (
	DefaultRounds = 3
	DefaultWindow = time.Second // a proxy's reply comes up to 0.8 s late
	DefaultRate   = 500
)

// CMMode is how the CM question is asked and heard.
type CMMode string

// The CM modes.
const (
	CMAuto    CMMode = "auto"    // for each port, the best way that works there
	CMRaw     CMMode = "raw"     // a packet socket both ways; a RoCE NIC keeps the replies from it
	CMCounter CMMode = "counter" // out by a packet socket, and heard as a count of the RDMA device
	CMKernel  CMMode = "kernel"  // by the RDMA stack, to the port in the neighbour table; needs no privilege
	CMOff     CMMode = "off"
)

// Config describes one probe. Only Targets, or else Self, must be set.
type Config struct {
	Targets []netip.Addr
	Ports   []string      // none means every port that is up and has a target on-link
	Rounds  int           // requests for each address from each port
	Window  time.Duration // how long to listen after the last frame
	Rate    int           // frames a second from each port
	CM      CMMode
	Labels  []evidence.Label // passed on into the evidence
	Notes   []string         // the same
	// Inventory is snapshots of the targets, which name their ports and show who should answer.
	Inventory []evidence.Host
	// Self, set in place of Targets, is this host's snapshot: its ports then ask each other.
	Self *evidence.Host
	// From is an unused address from which they also ask as a peer would.
	From    netip.Addr
	Capture io.Writer // if set, gets every frame sent and heard, as pcapng
	// Supersedes says that Capture already holds a probe, and that this one is to be judged in its place.
	Supersedes bool
}

func (c Config) withDefaults() (Config, error) {
	c.Rounds, c.Window = cmp.Or(c.Rounds, DefaultRounds), cmp.Or(c.Window, DefaultWindow)
	c.Rate, c.CM = cmp.Or(c.Rate, DefaultRate), cmp.Or(c.CM, CMAuto)
	if c.Rounds < 0 || c.Window < 0 || c.Rate < 0 {
		return c, fmt.Errorf("rounds (%d), window (%v) and rate (%d) must not be negative", c.Rounds, c.Window, c.Rate)
	}
	switch c.CM {
	case CMAuto, CMRaw, CMCounter, CMKernel, CMOff:
		return c, nil
	}
	return c, fmt.Errorf("%q is not a way to ask CM; use auto, raw, counter, kernel or off", c.CM)
}
