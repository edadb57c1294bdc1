package unpack

import (
	"context"
	"io"
	"io/fs"
	"os"
	"time"
)

// grace is how long a pipe is still read after the context ends. Ctrl-C reaches tcpdump too,
// which only then writes the frames that it has buffered.
const grace = 500 * time.Millisecond

// pipeChunk is the most that one read takes from a pipe.
const pipeChunk = 256 << 10

// source is the input as it is stored, made to heed a context.
type source struct {
	ctx   context.Context
	r     io.Reader
	pipe  *pipe // reads r if that may block for ever; nil for a file or memory
	count int64 // bytes read or skipped so far
	err   error // the first error, which every later read gives again
}

func newSource(ctx context.Context, r io.Reader) *source {
	s := &source{ctx: ctx, r: r}
	if !hasEnd(r) {
		s.pipe = &pipe{ctx: ctx, r: r, buffer: make([]byte, pipeChunk), results: make(chan result, 1)}
	}
	return s
}

// hasEnd reports whether r is a regular file, or the like in memory.
func hasEnd(r io.Reader) bool {
	if f, ok := r.(interface{ Stat() (fs.FileInfo, error) }); ok {
		info, err := f.Stat()
		return err == nil && info.Mode().IsRegular()
	}
	_, ok := r.(io.Seeker)
	return ok
}

// file is nil unless the input is a regular file.
func (s *source) file() *os.File {
	if f, ok := s.r.(*os.File); ok && s.pipe == nil {
		return f
	}
	return nil
}

// Read gives either bytes or an error, never both.
func (s *source) Read(p []byte) (int, error) {
	var n int
	switch {
	case s.pipe != nil:
		if len(s.pipe.unread) == 0 && s.err == nil {
			s.err = s.pipe.fill()
		}
		n = copy(p, s.pipe.unread)
		s.pipe.unread = s.pipe.unread[n:]
	case s.err != nil:
	case s.ctx.Err() != nil:
		s.err = s.ctx.Err()
	default:
		n, s.err = s.r.Read(p)
	}
	if n == 0 {
		return 0, s.err
	}
	s.count += int64(n)
	return n, nil
}

// pipe reads input that may block for ever. Each read runs on a goroutine of its own, so that it can
// be given up, and into the pipe's own buffer, because it may still write there afterwards.
type pipe struct {
	ctx      context.Context
	r        io.Reader
	buffer   []byte
	unread   []byte // the part of buffer that is filled, and not yet handed on
	results  chan result
	deadline time.Time // the end of the grace; zero until the context is seen to have ended
}

// result is the outcome of one read.
type result struct {
	n   int
	err error
}

// fill reads once into the buffer. After an error it must not be called again.
func (p *pipe) fill() error {
	if !p.deadline.IsZero() && time.Now().After(p.deadline) {
		return p.ctx.Err()
	}
	go func() {
		n, err := p.r.Read(p.buffer)
		p.results <- result{n: n, err: err}
	}()
	got := p.await()
	p.unread = p.buffer[:got.n]
	return got.err
}

// await waits for the running read: without limit while the context lasts, and then for the grace.
func (p *pipe) await() result {
	if p.ctx.Err() == nil {
		select {
		case got := <-p.results:
			return got
		case <-p.ctx.Done():
		}
	}
	if p.deadline.IsZero() {
		p.deadline = time.Now().Add(grace)
	}
	select {
	case got := <-p.results:
		if got.err != nil { // The writer ended because it was interrupted too.
			got.err = p.ctx.Err()
		}
		return got
	case <-time.After(time.Until(p.deadline)):
		return result{err: p.ctx.Err()}
	}
}
