package capture

import (
	"fmt"
	"maps"
	"slices"

	"github.com/arpflux/arpflux/capture/internal/unwrap"
	"github.com/arpflux/arpflux/evidence"
)

// maxLinksNamed keeps a file with thousands of link types from filling the report.
const maxLinksNamed = 8

// ending is why the reading stopped.
type ending struct {
	err                           error
	interrupted, live, compressed bool
}

// explain adds what the file kept from us. It goes first, as the reason for an inconclusive verdict.
func (g *gatherer) explain(c *evidence.Coverage, end ending) {
	var gaps []string
	gap := func(format string, args ...any) { gaps = append(gaps, fmt.Sprintf(format, args...)) }
	note := func(format string, args ...any) { c.Notes = append(c.Notes, fmt.Sprintf(format, args...)) }
	name := g.subject()

	where := fmt.Sprintf("after frame %d, at byte %d", g.frames, g.file.Offset())
	if g.frames == 0 {
		where = fmt.Sprintf("from byte %d, before the first frame", g.file.Offset())
	}
	if end.compressed {
		where += " (decompressed)"
	}
	switch {
	case end.interrupted && end.live:
		note("Reading %s was interrupted after %s.", name, frames(g.frames))
	case end.interrupted:
		gap("the rest of %s %s: reading was interrupted", name, where)
	case end.err != nil:
		gap("the rest of %s %s: %v", name, where, end.err)
	}

	links := slices.Sorted(maps.Keys(g.unsupported))
	for _, link := range links[:min(len(links), maxLinksNamed)] {
		gap("%s of %s with the unsupported link type %s; capture on an Ethernet or InfiniBand port",
			frames(g.unsupported[link]), name, unwrap.LinkName(link))
	}
	if more := len(links) - maxLinksNamed; more > 0 {
		gap("frames of %s with other unsupported link types (%d more)", name, more)
	}
	if t := g.kinds[unwrap.Cut]; t.count > 0 {
		gap("%s of %s that may be ARP, ND or CM, cut to as few as %d bytes by the snap length (first: frame %d); "+
			"capture again with `tcpdump -s 512` or more, and no truncation on a mirror",
			frames(t.count), name, g.shortest, t.first)
	}
	if t := g.kinds[unwrap.TooDeep]; t.count > 0 {
		gap("%s of %s nested beyond the limit of %d VLAN tags and tunnels (first: frame %d)",
			frames(t.count), name, unwrap.MaxDepth, t.first)
	}
	if g.laterSchema {
		gap("the probe's own record in %s, which another version of arpflux wrote; read it with that version", name)
	}
	if t := g.kinds[unwrap.Malformed]; t.count > 0 {
		note("Skipped %s of %s as malformed (first: frame %d).", frames(t.count), name, t.first)
	}
	if drops := g.drops(); drops > 0 {
		c.Drops += drops
		gap("%s that the capture of %s dropped; capture again with a filter, such as `arp or icmp6 or udp port 4791`", frames(drops), name)
	}
	if len(gaps) > 0 {
		c.Partial, c.Untested = true, append(gaps, c.Untested...)
	}
}

func (g *gatherer) drops() (n int) {
	for _, i := range g.file.Interfaces() {
		n += i.Drops()
	}
	return n
}

// doubtSilence keeps an answer that was lost, or cut short, from counting as none.
func doubtSilence(ev *evidence.Evidence) {
	for i := range ev.Tests {
		ev.Tests[i].Complete = false
	}
	for i := range ev.Connections {
		ev.Connections[i].Waited = 0
	}
}

// adviseOnBypass explains a capture that has neighbours but no RDMA, which proves nothing about RDMA.
func (t *take) adviseOnBypass(c *evidence.Coverage) {
	if c.ARP+c.ND == 0 {
		return
	}
	advice := "RDMA connections: %s has no RoCE. Hardware RoCE bypasses the network interface; capture on the " +
		"RDMA device (`tcpdump -i mlx5_0`, or `ibdump`) or on a switch's mirror port"
	if t.ipoib {
		advice = "RDMA connections: %s has only IPoIB. InfiniBand RDMA bypasses the network interface; capture on " +
			"the RDMA device (`ibdump`, or `tcpdump -i mlx5_0`)"
	}
	c.Untested = append(c.Untested, fmt.Sprintf(advice, t.subject))
}

func frames(n int) string {
	if n == 1 {
		return "1 frame"
	}
	return fmt.Sprintf("%d frames", n)
}
