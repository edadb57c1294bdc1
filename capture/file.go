package capture

import (
	"fmt"
	"strings"
	"time"

	"github.com/arpflux/arpflux/capture/internal/capfile"
	"github.com/arpflux/arpflux/capture/internal/unwrap"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/wire"
	"github.com/arpflux/arpflux/internal/wire/observe"
	"github.com/arpflux/arpflux/internal/wire/pcapng"
)

// gatherer takes one file's frames to the listener or, in a probe's own section, to its replay.
type gatherer struct {
	Options
	file      *capfile.Reader
	unwrapper unwrap.Unwrapper
	series    *Series
	recording *take // nil until a frame needs a listener
	packet    observe.Packet

	replay  *replay // nil outside a probe's section
	replays []evidence.Evidence

	frames      int // as Wireshark numbers them
	records     int // of those, the ones that are no packets
	kinds       [unwrap.Kinds]tally
	unsupported map[wire.LinkType]int
	shortest    int  // of the frames that were cut
	ipoib       bool // an ARP packet had 20-byte addresses
	laterSchema bool

	names map[place]string
	taken map[string]bool
}

type tally struct{ count, first int }

// place is an interface of the file and, for `tcpdump -i any`, the host's interface within it.
type place struct {
	*capfile.Interface
	index uint32
}

const maxNames = 1 << 16

func newGatherer(o Options, file *capfile.Reader, series *Series) *gatherer {
	g := &gatherer{
		Options: o, file: file, series: series,
		unsupported: map[wire.LinkType]int{}, names: map[place]string{}, taken: map[string]bool{},
	}
	file.OnSection = g.section
	file.OnRecord = func() {
		if g.frames, g.records = g.frames+1, g.records+1; g.replay != nil {
			g.replay.collector.Skip(1)
		}
	}
	file.OnComment = func(text []byte) {
		if g.replay != nil {
			g.replay.comment(text)
		}
	}
	return g
}

func (g *gatherer) run() {
	var last *capfile.Frame
	for f := g.file.Next(); f != nil; f = g.file.Next() {
		g.frames++
		last = f
		if g.replay != nil {
			g.replay.add(f)
			continue
		}
		if g.recording == nil {
			g.recording = g.series.takeFor(g.Name, f.Time())
		}
		kind := g.unwrapper.Peel(f.Interface.Link, f.Data, f.Cut())
		g.kinds[kind].count++
		if kind > unwrap.RDMA {
			g.take(kind, f)
		}
		if g.kinds[unwrap.RDMA].count > 0 { // more is likely to follow
			n := g.file.Skip(unwrap.PlainData)
			g.frames += n
			g.kinds[unwrap.RDMA].count += n
		}
	}
	g.section(nil)
	if g.frames == g.records && len(g.replays) == 0 {
		g.recording = g.series.takeFor(g.Name, time.Time{})
	}
	if t := g.recording; t != nil {
		if last != nil {
			t.listener.Until(last.Time())
		}
		cut := g.kinds[unwrap.Cut].count > 0
		t.rdma = t.rdma || cut || g.unwrapper.Native || g.kinds[unwrap.RDMA].count+g.kinds[unwrap.CM].count > 0
		t.lossy = t.lossy || cut || g.drops() > 0
		t.frames, t.subject, t.ipoib = t.frames+g.frames, g.subject(), t.ipoib || g.ipoib
	}
}

func (g *gatherer) take(kind unwrap.Kind, f *capfile.Frame) {
	if g.kinds[kind].count == 1 {
		g.kinds[kind].first = g.frames
	}
	switch {
	case kind == unwrap.Unsupported:
		g.unsupported[f.Interface.Link]++
	case kind == unwrap.Cut && (g.shortest == 0 || len(f.Data) < g.shortest):
		g.shortest = len(f.Data)
	case kind >= unwrap.ARP:
		p := &g.packet
		g.unwrapper.Fill(p)
		p.Frame, p.Time, p.Interface = g.recording.frames+g.frames, f.Time(), g.name(place{f.Interface, g.unwrapper.Index()})
		if p.Direction == observe.DirectionUnknown && !g.unwrapper.Tunneled() {
			p.Direction = direction(f.Flags, p.Broadcast)
		}
		g.ipoib = g.ipoib || p.Dst.IsInfiniBand() || (kind == unwrap.ARP && p.Payload[4] == 20)
		g.recording.listener.Add(p)
	}
}

// direction reads epb_flags. "Inbound" alone does not say for whom: a mirror port's frames are too.
func direction(flags uint32, group bool) observe.Direction {
	const unspecified, promiscuous = 0, 4
	reception := flags >> 2 & 7
	switch way := flags & pcapng.FlagDirection; {
	case way == pcapng.FlagOutbound:
		return observe.Outbound
	case way != pcapng.FlagInbound, reception == unspecified && !group:
		return observe.DirectionUnknown
	case reception == promiscuous && !group:
		return observe.Overheard
	}
	return observe.Inbound
}

// name gives each interface a name of its own: in a merged file, two hosts' eth0 are not one place.
func (g *gatherer) name(at place) string {
	if name, ok := g.names[at]; ok {
		return name
	}
	name := at.Name
	switch {
	case at.index != 0:
		name = strings.TrimPrefix(fmt.Sprintf("%s ifindex %d", g.name(place{at.Interface, 0}), at.index), " ")
		if len(g.names) >= maxNames {
			return name
		}
	case name == "" && len(g.file.Interfaces()) > 1:
		name = fmt.Sprintf("interface %d", at.Number)
	}
	for at.index == 0 && g.taken[name] {
		name = fmt.Sprintf("%s (interface %d)", name, at.Number)
	}
	g.names[at], g.taken[name] = name, true
	return name
}

// section ends the last section and starts the next. A tool that merges a probe's capture with
// others adds a comment, and the result is no longer that probe's record.
func (g *gatherer) section(comments []string) {
	if g.replay != nil {
		ev, supersedes := g.replay.evidence(g.subject())
		if supersedes && len(g.replays) > 0 {
			g.replays = g.replays[:len(g.replays)-1]
			ev.Coverage.Notes = append(ev.Coverage.Notes, fmt.Sprintf("Only the last of the lab's probes in %s is judged.", g.subject()))
		}
		g.replays, g.replay = append(g.replays, ev), nil
	}
	if len(comments) != 1 {
		return
	}
	if comments[0] == observe.JournalSchema {
		g.replay = newReplay(g.Name, g.frames)
	} else if strings.HasPrefix(comments[0], journalFamily) {
		g.laterSchema = true
	}
}

// evidence is the file's own part, without what the listener heard.
func (g *gatherer) evidence() evidence.Evidence {
	ev := evidence.Merge(g.replays...)
	ev.Coverage.Frames = g.frames - g.records
	return ev
}
