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

const pipeChunk = 256 << 10

// source is the raw input, made to heed a context. Its first error sticks.
type source struct {
	ctx   context.Context
	r     io.Reader
	count int64
	err   error

	// A read of a pipe may block for ever, so it runs aside, into a buffer of its own.
	results  chan result // nil for a file
	buf      []byte
	rest     []byte
	deadline time.Time
}

type result struct {
	n   int
	err error
}

func newSource(ctx context.Context, r io.Reader) *source {
	s := &source{ctx: ctx, r: r}
	if !finite(r) {
		s.results, s.buf = make(chan result, 1), make([]byte, pipeChunk)
	}
	return s
}

func finite(r io.Reader) bool {
	if f, ok := r.(interface{ Stat() (fs.FileInfo, error) }); ok {
		info, err := f.Stat()
		return err == nil && info.Mode().IsRegular()
	}
	_, ok := r.(io.Seeker)
	return ok
}

// file is nil unless the input is a regular file.
func (s *source) file() *os.File {
	if f, ok := s.r.(*os.File); ok && s.results == nil {
		return f
	}
	return nil
}

func (s *source) Read(p []byte) (n int, err error) {
	if s.results == nil {
		if s.err == nil {
			s.err = s.ctx.Err()
		}
		if s.err == nil {
			n, s.err = s.r.Read(p)
		}
	} else {
		if len(s.rest) == 0 && s.err == nil {
			got := s.await()
			s.rest, s.err = s.buf[:got.n], got.err
		}
		n = copy(p, s.rest)
		s.rest = s.rest[n:]
	}
	if s.count += int64(n); n > 0 {
		return n, nil
	}
	return 0, s.err
}

func (s *source) await() result {
	if !s.deadline.IsZero() && time.Now().After(s.deadline) {
		return result{err: s.ctx.Err()}
	}
	go func() {
		n, err := s.r.Read(s.buf)
		s.results <- result{n, err}
	}()
	if s.ctx.Err() == nil {
		select {
		case got := <-s.results:
			return got
		case <-s.ctx.Done():
		}
	}
	if s.deadline.IsZero() {
		s.deadline = time.Now().Add(grace)
	}
	select {
	case got := <-s.results:
		if got.err != nil {
			got.err = s.ctx.Err()
		}
		return got
	case <-time.After(time.Until(s.deadline)):
		return result{err: s.ctx.Err()}
	}
}
