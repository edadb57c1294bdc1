package capture

import (
	"time"

	"github.com/arpflux/arpflux/capture/internal/capfile"
	"github.com/arpflux/arpflux/capture/internal/unwrap"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/list/queue"
	"github.com/arpflux/arpflux/internal/wire"
	"github.com/arpflux/arpflux/internal/wire/observe"
	"github.com/arpflux/arpflux/internal/wire/pcapng"
)

// shortestOnWire is the length to which Ethernet pads a frame, without its checksum.
const shortestOnWire = 60

// file is one capture that is being read. Its frames go to the listener of a recording, except in
// a section that a probe wrote, where they go to a replay of that probe.
type file struct {
	Options
	reader    *capfile.Reader
	unwrapper unwrap.Unwrapper
	names     interfaceNames

	series    *Series
	recording *recording // nil until a frame needs a listener
	// queue leads to that listener, so that packets are decoded and observed at the same time. The file's buffer has
	// moved on by then, which is safe because a listener reads only decoded fields.
	queue *queue.Queue[observe.Packet]

	replay      *replay             // nil outside a probe's section
	probes      []evidence.Evidence // of the probes' sections that have ended
	otherSchema bool                // another version of arpflux wrote a section

	frames      int // as Wireshark numbers them
	nonPackets  int // those of them that are blocks of other kinds
	kinds       [wire.Kinds]tally
	unsupported map[wire.LinkType]int // frames, by their link type
	shortestCut int                   // the length of the shortest frame of wire.KindCut
	sawIPoIB    bool
}

// tally counts the frames of one kind, and has the number of the first.
type tally struct{ count, first int }

func newFile(o Options, reader *capfile.Reader, series *Series) *file {
	f := &file{Options: o, reader: reader, series: series, unsupported: map[wire.LinkType]int{}}
	f.names.reader = reader
	reader.OnSection = f.startSection
	reader.OnComment = f.addComment
	reader.OnNonPacket = f.addNonPacket
	return f
}

// read goes through the file, to its end or to the first damage.
func (f *file) read() {
	var last *capfile.Frame
	for frame := f.reader.Next(); frame != nil; frame = f.reader.Next() {
		last = frame
		f.frames++
		if f.replay != nil {
			f.replay.add(frame)
			continue
		}
		f.overhear(frame)
		if f.kinds[wire.KindRDMA].count > 0 { // More RDMA data is likely to follow.
			skipped := f.reader.Skip(unwrap.IsPlainData)
			f.frames += skipped
			f.kinds[wire.KindRDMA].count += skipped
		}
	}
	if f.queue != nil {
		f.queue.Close()
	}
	f.endSection()

	// A capture without a frame still needs a listener, to say what it did not show.
	if f.packets() == 0 && len(f.probes) == 0 {
		f.recording = f.series.recordingFor(f.Name, time.Time{})
	}
	if f.recording == nil {
		return
	}
	if last != nil {
		f.recording.listener.Until(last.Time())
	}
	f.recording.finishFile(f)
}

func (f *file) packets() int { return f.frames - f.nonPackets }

// overhear takes a frame that no probe of ours saved.
func (f *file) overhear(frame *capfile.Frame) {
	if f.recording == nil {
		f.recording = f.series.recordingFor(f.Name, frame.Time())
		f.queue = queue.New(f.recording.listener.Add)
	}
	p := f.queue.Next()
	kind := f.unwrapper.Peel(frame.Interface.Link, frame.Data, frame.Cut(), p)
	t := &f.kinds[kind]
	t.count++
	if t.count == 1 {
		t.first = f.frames
	}
	switch {
	case kind.IsMessage():
		f.addMessage(frame, p)
	case kind == wire.KindUnsupported:
		f.unsupported[frame.Interface.Link]++
	case kind == wire.KindCut:
		if f.shortestCut == 0 || len(frame.Data) < f.shortestCut {
			f.shortestCut = len(frame.Data)
		}
	}
}

// addMessage says when and where a frame's packet was seen, and queues it for the listener.
func (f *file) addMessage(frame *capfile.Frame, p *observe.Packet) {
	p.Frame = f.recording.frames + f.frames
	p.Time = frame.Time()
	p.Unpadded = frame.Interface.Link == wire.LinkEthernet && len(frame.Data) < shortestOnWire && !frame.Cut()
	p.Interface = f.names.of(frame.Interface, f.unwrapper.Index())
	if p.Direction == observe.DirectionUnknown && !f.unwrapper.Tunneled() {
		p.Direction = direction(frame.Flags, p.Broadcast)
	}
	if p.Dst.IsInfiniBand() || (p.Kind == wire.KindARP && p.ARP.SenderHW.IsInfiniBand()) {
		f.sawIPoIB = true
	}
	f.queue.Commit()
}

// direction reads pcapng's flags. "Inbound" alone does not say for whom a frame is, because a
// mirror port's frames are inbound too.
func direction(flags pcapng.Flags, toGroup bool) observe.Direction {
	switch {
	case flags.Direction() == pcapng.Outbound:
		return observe.Outbound
	case flags.Direction() != pcapng.Inbound:
		return observe.DirectionUnknown
	case toGroup:
		return observe.Inbound
	case flags.Reception() == pcapng.ReceptionUnspecified:
		return observe.DirectionUnknown
	case flags.Reception() == pcapng.ReceptionPromiscuous:
		return observe.Overheard
	}
	return observe.Inbound
}

// addNonPacket keeps the frame numbers equal to Wireshark's.
func (f *file) addNonPacket() {
	f.frames++
	f.nonPackets++
	if f.replay != nil {
		f.replay.collector.Skip(1)
	}
}

// drops counts the frames that the capturing program says it lost.
func (f *file) drops() int {
	total := 0
	for _, i := range f.reader.Interfaces() {
		total += i.Drops()
	}
	return total
}

// evidence returns the file's own part: its probes and its coverage, but not what the listener heard.
func (f *file) evidence(end ending) evidence.Evidence {
	ev := evidence.Merge(f.probes...)
	ev.Coverage.Frames = f.packets()
	f.explain(&ev.Coverage, end)
	return ev
}
