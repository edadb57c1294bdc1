package capfile

import (
	"io"
	"math"
	"runtime"
	"slices"
)

// File is the reader's source as a file, at the same offsets.
type File interface {
	// ReadAt is called from several goroutines at once.
	io.ReaderAt
	// Discard moves the source n bytes on without reading them.
	Discard(n int64) error
}

const (
	chunkSize   = 4 << 20
	maxScouts   = 4        // more only fight over memory, or over a disk
	maxSkipSize = 65 << 10 // no record that Skip passes is longer
	// A scout leaves its chunk after this many offsets where no dull record starts, so that it
	// costs little in a file that has few of them.
	maxMisses = 16 << 10
)

// scouts read the file ahead of the reader, a chunk each, and note the runs of dull records in it.
//
// A scout cannot know where records start, so it tries every offset, and may take a frame's payload
// for a run. That does no harm: the reader leaps over a run only if it arrives exactly at its start.
type scouts struct {
	file    File
	size    int64       // of a chunk
	buffers chan []byte // one for each scout at work
	queue   []*chunk    // consecutive, from the one that the reader is in
}

type chunk struct {
	end   int64
	first *Interface // of the section whose layout the scout assumed
	done  chan struct{}
	runs  []run // in order
}

type run struct {
	from, to int64
	frames   int
	last     Frame
}

// Scout lets Skip read ahead in file on other processors. Each call of Skip must then be given
// the same function, which must be safe for concurrent use. Close ends the reading ahead.
func (r *Reader) Scout(file File) {
	if n := min(runtime.GOMAXPROCS(0), maxScouts); n > 1 {
		r.scouts = newScouts(file, n, chunkSize)
	}
}

// Close waits until nothing uses the file given to Scout.
func (r *Reader) Close() {
	if r.scouts != nil {
		for _, c := range r.scouts.queue {
			<-c.done
		}
		r.scouts = nil
	}
}

func newScouts(file File, n int, size int64) *scouts {
	s := &scouts{file: file, size: size, buffers: make(chan []byte, n)}
	for range n {
		s.buffers <- nil
	}
	return s
}

// leap passes the runs that start at the reader's offset. It gives their frames, and the offset
// at which another may start.
func (r *Reader) leap(dull func([]byte) bool) (n int, next int64) {
	s := r.scouts
	if r.Offset() < s.size { // most files end before scouts would pay
		return 0, s.size
	}
	for {
		at := r.Offset()
		c := s.chunkAt(r, dull)
		for len(c.runs) > 0 && c.runs[0].from < at {
			c.runs = c.runs[1:]
		}
		if len(c.runs) == 0 || c.first != r.section[0] {
			return n, c.end
		}
		run := c.runs[0]
		if run.from > at {
			return n, run.from
		}
		if ahead := run.to - r.base - int64(r.end); ahead <= 0 {
			r.pos = int(run.to - r.base)
		} else if r.srcErr != nil {
			return n, c.end
		} else if r.srcErr = s.file.Discard(ahead); r.srcErr != nil {
			return n, c.end
		} else {
			r.base, r.pos, r.end, r.step = run.to, 0, 0, pageSize
		}
		n, r.frame = n+run.frames, run.last
	}
}

// chunkAt waits for the chunk that the reader is in, and sends scouts into those after it.
func (s *scouts) chunkAt(r *Reader, dull func([]byte) bool) *chunk {
	at := r.Offset()
	if len(s.queue) > 0 && at < s.queue[0].end {
		return s.queue[0]
	}
	for len(s.queue) > 0 && s.queue[0].end <= at {
		<-s.queue[0].done
		s.queue = s.queue[1:]
	}
	for len(s.queue) <= 2*cap(s.buffers) {
		from := at - at%s.size + int64(len(s.queue))*s.size
		c := &chunk{end: from + s.size, first: r.section[0], done: make(chan struct{})}
		scout := &Reader{
			src: io.NewSectionReader(s.file, from, math.MaxInt64), base: from,
			format: r.format, headerLen: r.headerLen, section: slices.Clone(r.section),
		}
		s.queue = append(s.queue, c)
		go func() {
			scout.buf = <-s.buffers
			c.runs = scout.findRuns(dull, c.end)
			s.buffers <- scout.buf
			close(c.done)
		}()
	}
	<-s.queue[0].done
	return s.queue[0]
}

// findRuns lists the runs of dull records that start before end. It leaves errors for the reader to meet.
func (r *Reader) findRuns(dull func([]byte) bool, end int64) (runs []run) {
	for misses := 0; misses < maxMisses && r.Offset() < end; {
		from := r.Offset()
		n := r.skipBuffered(dull, end)
		switch left := r.end - r.pos; {
		case n > 0:
			if len(runs) == 0 || runs[len(runs)-1].to != from {
				runs = append(runs, run{from: from})
			}
			run := &runs[len(runs)-1]
			run.to, run.frames, run.last = r.Offset(), run.frames+n, r.frame
		case left < maxSkipSize && r.srcErr == nil: // the record may go on beyond the buffer
			format := r.format
			r.step = int(min(max(end-r.base-int64(r.end), pageSize), readSize))
			r.fill(left + 1)
			r.format = format
		case left == 0:
			return runs
		default:
			r.pos++
			misses++
		}
	}
	return runs
}
