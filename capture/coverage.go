package capture

import (
	"fmt"
	"maps"
	"slices"

	"github.com/arpflux/arpflux/capture/internal/unwrap"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/wire"
)

// maxLinksNamed keeps a file with thousands of link types from filling the report.
const maxLinksNamed = 8

// ending is how the reading of a file stopped.
type ending struct {
	err         error // nil at a clean end
	interrupted bool  // by the caller's context
	live        bool  // the input was a pipe
	compressed  bool
}

// explain adds what the file kept from us. That goes first in the list, because it is the reason
// for an inconclusive verdict.
func (f *file) explain(c *evidence.Coverage, end ending) {
	gaps := slices.Concat(f.unreadRest(end), f.unsupportedFrames(), f.lostFrames())
	if len(gaps) > 0 {
		c.Partial = true
		c.Untested = append(gaps, c.Untested...)
	}
	c.Drops += f.drops()

	if end.interrupted && end.live {
		c.Notes = append(c.Notes, fmt.Sprintf("Reading %s was interrupted after %s.", f.subject(), frames(f.frames)))
	}
	if t := f.kinds[wire.KindMalformed]; t.count > 0 {
		c.Notes = append(c.Notes,
			fmt.Sprintf("Skipped %s of %s as malformed (first: frame %d).", frames(t.count), f.subject(), t.first))
	}
}

// unreadRest says where and why the reading stopped early. An interruption is the usual end of a
// live capture, and leaves no gap in it.
func (f *file) unreadRest(end ending) []string {
	if end.err == nil || (end.interrupted && end.live) {
		return nil
	}
	where := fmt.Sprintf("after frame %d, at byte %d", f.frames, f.reader.Offset())
	if f.frames == 0 {
		where = fmt.Sprintf("from byte %d, before the first frame", f.reader.Offset())
	}
	if end.compressed {
		where += " (decompressed)"
	}
	why := end.err.Error()
	if end.interrupted {
		why = "reading was interrupted"
	}
	return []string{fmt.Sprintf("the rest of %s %s: %s", f.subject(), where, why)}
}

func (f *file) unsupportedFrames() []string {
	var gaps []string
	links := slices.Sorted(maps.Keys(f.unsupported))
	for _, link := range links[:min(len(links), maxLinksNamed)] {
		gaps = append(gaps, fmt.Sprintf(
			"%s of %s with the unsupported link type %s; capture on an Ethernet or InfiniBand port",
			frames(f.unsupported[link]), f.subject(), unwrap.LinkName(link)))
	}
	if more := len(links) - maxLinksNamed; more > 0 {
		gaps = append(gaps, fmt.Sprintf("frames of %s with other unsupported link types (%d more)", f.subject(), more))
	}
	return gaps
}

// lostFrames lists what may have been evidence, and could not be read.
func (f *file) lostFrames() []string {
	var gaps []string
	if t := f.kinds[wire.KindCut]; t.count > 0 {
		gaps = append(gaps, fmt.Sprintf(
			"%s of %s that may be ARP, ND or CM, cut to as few as %d bytes by the snap length (first: frame %d); "+
				"capture again with `tcpdump -s 512` or more, and no truncation on a mirror",
			frames(t.count), f.subject(), f.shortestCut, t.first))
	}
	if t := f.kinds[wire.KindTooDeep]; t.count > 0 {
		gaps = append(gaps, fmt.Sprintf(
			"%s of %s nested beyond the limit of %d VLAN tags and tunnels (first: frame %d)",
			frames(t.count), f.subject(), unwrap.MaxDepth, t.first))
	}
	if f.otherSchema {
		gaps = append(gaps, fmt.Sprintf(
			"the probe's own record in %s, which another version of arpflux wrote; read it with that version",
			f.subject()))
	}
	if drops := f.drops(); drops > 0 {
		gaps = append(gaps, fmt.Sprintf(
			"%s that the capture of %s dropped; capture again with a filter, such as `arp or icmp6 or udp port 4791`",
			frames(drops), f.subject()))
	}
	return gaps
}

func frames(n int) string {
	if n == 1 {
		return "1 frame"
	}
	return fmt.Sprintf("%d frames", n)
}
