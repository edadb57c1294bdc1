package capture

import (
	"fmt"
	"slices"
	"time"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/wire"
	"github.com/arpflux/arpflux/internal/wire/observe"
)

// Series reads several captures for one verdict. Give them in order of their StartTime. A file that
// starts where an earlier one ended is taken as its continuation, as from `tcpdump -C`, so that a reply
// finds its request across the break. The zero value is ready to use.
type Series struct {
	files      []evidence.Evidence // what each file shows without a listener
	recordings []*recording
}

// Evidence is what all the files show.
func (s *Series) Evidence() evidence.Evidence {
	parts := slices.Clone(s.files)
	for _, r := range s.recordings {
		parts = append(parts, r.evidence())
	}
	return evidence.Merge(parts...)
}

// recordingFor returns the recording of a file whose first frame is at start.
func (s *Series) recordingFor(name string, start time.Time) *recording {
	rotated := parseName(name)
	r := s.continuedBy(rotated, start)
	if r == nil {
		r = &recording{listener: observe.NewListener(name), name: rotated, start: start}
		s.recordings = append(s.recordings, r)
		return r
	}
	if start.Sub(r.listener.End()) > maxRotationGap {
		r.listener.NoteGap()
	}
	if !rotated.byProgram || !rotated.isLike(r.name) {
		r.listener.NoteOtherHost()
	}
	r.name = rotated
	r.listener.Continue(name, r.frames)
	return r
}

// recording is one run of a capturing program, in one file or several.
type recording struct {
	listener *observe.Listener
	name     rotatedName // of its latest file
	start    time.Time

	// These fields are of the files that have been read to their end.
	frames      int
	subject     string // the last file's
	mayHaveRDMA bool
	sawIPoIB    bool
}

// finishFile takes what only the whole of a file tells.
func (r *recording) finishFile(f *file) {
	r.frames += f.frames
	r.subject = f.subject()
	r.sawIPoIB = r.sawIPoIB || f.sawIPoIB

	sawCut := f.kinds[wire.KindCut].count > 0
	sawRDMA := f.kinds[wire.KindRDMA].count > 0 || f.kinds[wire.KindCM].count > 0 || f.unwrapper.SawInfiniBand
	r.mayHaveRDMA = r.mayHaveRDMA || sawRDMA || sawCut
	if sawCut || f.drops() > 0 {
		r.listener.NoteLoss()
	}
}

func (r *recording) evidence() evidence.Evidence {
	ev := r.listener.Evidence()
	c := &ev.Coverage
	if !r.mayHaveRDMA && c.ARP+c.ND > 0 {
		c.Untested = append(c.Untested, r.bypassAdvice())
	}
	return ev
}

// bypassAdvice explains a capture that has neighbours but no RDMA, which proves nothing about RDMA.
func (r *recording) bypassAdvice() string {
	if r.sawIPoIB {
		return fmt.Sprintf("RDMA connections: %s has only IPoIB. InfiniBand RDMA bypasses the network interface; "+
			"capture on the RDMA device (`ibdump`, or `tcpdump -i mlx5_0`)", r.subject)
	}
	return fmt.Sprintf("RDMA connections: %s has no RoCE. Hardware RoCE bypasses the network interface; "+
		"capture on the RDMA device (`tcpdump -i mlx5_0`, or `ibdump`) or on a switch's mirror port", r.subject)
}
