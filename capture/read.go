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
	if stream, ok := r.(*unpack.Stream); ok {
		return s.readStream(ctx, stream, o)
	}
	stream, err := unpack.Open(ctx, r)
	if err == nil {
		defer func() { _ = stream.Close() }()
		return s.readStream(ctx, stream, o)
	}
	if ctx.Err() == nil {
		return err
	}
	unread := evidence.Coverage{Partial: true, Untested: []string{o.subject() + ": interrupted before its first byte"}}
	s.files = append(s.files, evidence.Evidence{Coverage: unread})
	return nil
}

func (s *Series) readStream(ctx context.Context, stream *unpack.Stream, o Options) error {
	head := stream.Head()
	if len(head) == 0 {
		return errors.New("it is empty; write a capture with `tcpdump -w FILE`")
	}
	if !Is(head) {
		return errors.New("it is not a pcap or pcapng capture; write one with " +
			"`tcpdump -w FILE`, or convert another format with `editcap -F pcapng`")
	}
	source := &progressReader{ReaderAt: stream.Plain(), ctx: ctx, stream: stream, progress: o.Progress}
	reader := capfile.NewReader(source)
	if source.ReaderAt != nil {
		reader.ReadAhead(source)
		defer reader.Close()
	}
	f := newFile(o, reader, s)
	f.read()

	end := ending{err: reader.Err(), live: stream.Live(), compressed: stream.Compressed()}
	if ctx.Err() != nil {
		// Ctrl-C also ends the program that writes to a pipe, perhaps in the middle of a record.
		writerEnded := end.live && errors.Is(end.err, capfile.ErrCut)
		end.interrupted = writerEnded || errors.Is(end.err, ctx.Err())
	}
	if reader.Offset() == 0 && !end.interrupted {
		return fmt.Errorf("the capture's header cannot be read: %w", end.err)
	}
	s.files = append(s.files, f.evidence(end))
	return nil
}

// subject names the capture in a sentence.
func (o Options) subject() string {
	if o.Name == "" {
		return "the capture"
	}
	return o.Name
}

// progressStep is how many plain bytes of a file pass between two reports of progress.
const progressStep = 4 << 20

// progressReader reports progress, and heeds Read's context even if the stream was opened with
// another.
type progressReader struct {
	io.ReaderAt // nil unless the input is a plain file
	ctx         context.Context
	stream      *unpack.Stream
	progress    func(int64) // nil if nobody wants to know
	unreported  int64
}

func (r *progressReader) Read(p []byte) (int, error) {
	// A pipe heeds the context itself, and first hands over what it had received.
	if err := r.ctx.Err(); err != nil && !r.stream.Live() {
		return 0, err
	}
	n, err := r.stream.Read(p)
	r.advance(int64(n), err != nil || r.stream.Live())
	return n, err
}

func (r *progressReader) Discard(n int64) error {
	if err := r.ctx.Err(); err != nil {
		return err
	}
	err := r.stream.Discard(n)
	r.advance(n, false)
	return err
}

func (r *progressReader) advance(n int64, reportAtOnce bool) {
	r.unreported += n
	if r.progress != nil && (reportAtOnce || r.unreported >= progressStep) {
		r.unreported = 0
		r.progress(r.stream.Raw())
	}
}
