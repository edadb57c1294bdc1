package capture

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/arpflux/arpflux/capture/internal/capfile"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/input/unpack"
)

// Options adjusts Read. The zero value is usable.
type Options struct {
	// Name is the evidence's source, usually the file's name.
	Name string
	// Progress, if set, is told now and then how many bytes of the input have been read, before
	// decompression. It runs on the goroutine that called Read.
	Progress func(read int64)
}

// Is reports whether head, the first four bytes or more of a plain file, starts pcap or pcapng.
func Is(head []byte) bool { return capfile.Is(head) }

// Read gathers the evidence in a capture, which may be compressed with gzip or zstd.
//
// It fails only if r is no capture, or cannot be read from the start. Damage further on, or the
// end of ctx, gives what came before, and the evidence's Coverage says so. If ctx ends while a
// pipe is silent, one call of r.Read is left waiting until the caller closes r.
func Read(ctx context.Context, r io.Reader, o Options) (evidence.Evidence, error) {
	var s Series
	if err := s.Read(ctx, r, o); err != nil {
		return evidence.Evidence{}, err
	}
	return s.Evidence(), nil
}

// Read takes the next capture, as the function Read does.
func (s *Series) Read(ctx context.Context, r io.Reader, o Options) error {
	stream, ok := r.(*unpack.Stream)
	if !ok {
		var err error
		if stream, err = unpack.Open(ctx, r); err != nil {
			if ctx.Err() == nil {
				return err
			}
			s.parts = append(s.parts, evidence.Evidence{Coverage: evidence.Coverage{
				Partial: true, Untested: []string{o.subject() + ": interrupted before its first byte"},
			}})
			return nil
		}
		defer func() { _ = stream.Close() }()
	}
	if head := stream.Head(); len(head) == 0 {
		return errors.New("it is empty; write a capture with `tcpdump -w FILE`")
	} else if !Is(head) {
		return errors.New("it is not a pcap or pcapng capture; write one with " +
			"`tcpdump -w FILE`, or convert another format with `editcap -F pcapng`")
	}
	source := &watched{ReaderAt: stream.Plain(), ctx: ctx, stream: stream, progress: o.Progress}
	file := capfile.NewReader(source)
	if source.ReaderAt != nil {
		file.Scout(source)
		defer file.Close()
	}
	g := newGatherer(o, file, s)
	g.run()
	interrupted := ctx.Err() != nil && (errors.Is(file.Err(), ctx.Err()) || stream.Live() && errors.Is(file.Err(), capfile.ErrCut))
	if file.Offset() == 0 && !interrupted {
		return fmt.Errorf("the capture's header cannot be read: %w", file.Err())
	}
	ev := g.evidence()
	g.explain(&ev.Coverage, ending{err: file.Err(), interrupted: interrupted, live: stream.Live(), compressed: stream.Compressed()})
	s.parts = append(s.parts, ev)
	return nil
}

func (o Options) subject() string {
	if o.Name == "" {
		return "the capture"
	}
	return o.Name
}

// progressStep is how many plain bytes of a file pass between reports.
const progressStep = 4 << 20

// watched reports progress, and heeds Read's context even if the stream was opened with another.
type watched struct {
	io.ReaderAt // nil unless the input is a plain file
	ctx         context.Context
	stream      *unpack.Stream
	progress    func(int64)
	unsaid      int64
}

func (w *watched) Read(p []byte) (int, error) {
	if err := w.ctx.Err(); err != nil && !w.stream.Live() {
		return 0, err
	}
	n, err := w.stream.Read(p)
	w.passed(int64(n), err != nil || w.stream.Live())
	return n, err
}

func (w *watched) Discard(n int64) error {
	if err := w.ctx.Err(); err != nil {
		return err
	}
	err := w.stream.Discard(n)
	w.passed(n, false)
	return err
}

func (w *watched) passed(n int64, tell bool) {
	if w.unsaid += n; w.progress != nil && (tell || w.unsaid >= progressStep) {
		w.unsaid = 0
		w.progress(w.stream.Raw())
	}
}
