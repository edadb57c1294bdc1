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
	chunkSize = 4 << 20
	// maxWorkers is enough to be limited by memory, or by a disk.
	maxWorkers = 4
	// maxSkippedRecord is more than the longest record that Skip passes over.
	maxSkippedRecord = 65 << 10
	// maxMisses is how many offsets a worker tries in vain before it leaves its chunk, so that it
	// costs little in a file that has few frames to skip.
	maxMisses = 16 << 10
)

// readAhead has workers search the file ahead of the reader, a chunk each, for runs of records that
// can be skipped.
//
// A worker cannot know where records start, so it tries every offset, and may take a frame's
// payload for a run. That does no harm: the reader jumps over a run only if it arrives exactly at
// its start.
type readAhead struct {
	file      File
	chunkSize int64
	buffers   chan []byte // one for each worker, which also limits how many work at once
	queue     []*chunk    // consecutive, from the one that the reader is in
}

// chunk is a part of the file, and what a worker found in it.
type chunk struct {
	end int64
	// assumed is the first interface of the section whose layout the worker assumed.
	assumed *Interface
	done    chan struct{} // closed when runs is set
	runs    []run         // in order
}

// run is a row of records that can be skipped, between two offsets.
type run struct {
	from, to int64
	frames   int
	last     Frame // only for its time
}

// ReadAhead lets Skip search file on other processors. Each call of Skip must then be given the
// same filter, which must be safe for concurrent use. Close ends the search.
func (r *Reader) ReadAhead(file File) {
	if workers := min(runtime.GOMAXPROCS(0), maxWorkers); workers > 1 {
		r.ahead = newReadAhead(file, workers, chunkSize)
	}
}

// Close waits until nothing uses the file that was given to ReadAhead.
func (r *Reader) Close() {
	if r.ahead == nil {
		return
	}
	for _, c := range r.ahead.queue {
		<-c.done
	}
	r.ahead = nil
}

func newReadAhead(file File, workers int, chunkSize int64) *readAhead {
	a := &readAhead{file: file, chunkSize: chunkSize, buffers: make(chan []byte, workers)}
	for range workers {
		a.buffers <- nil
	}
	return a
}

// jumpOverRuns passes the runs that start at the reader's offset. It returns how many frames they
// hold, and the offset at which another run may start.
func (r *Reader) jumpOverRuns(skippable Filter) (frames int, nextRun int64) {
	if r.Offset() < r.ahead.chunkSize { // Most files end before workers would pay.
		return 0, r.ahead.chunkSize
	}
	for {
		c := r.ahead.currentChunk(r, skippable)
		for len(c.runs) > 0 && c.runs[0].from < r.Offset() {
			c.runs = c.runs[1:]
		}
		if len(c.runs) == 0 || c.assumed != r.section[0] {
			return frames, c.end
		}
		next := c.runs[0]
		if next.from > r.Offset() {
			return frames, next.from
		}
		if !r.jumpTo(next.to) {
			return frames, c.end
		}
		frames += next.frames
		r.frame = next.last
	}
}

// jumpTo moves the reader on to an offset, and reports whether its source allowed that.
func (r *Reader) jumpTo(offset int64) bool {
	beyondBuffer := offset - r.base - int64(r.end)
	if beyondBuffer <= 0 {
		r.pos = int(offset - r.base)
		return true
	}
	if r.srcErr == nil {
		r.srcErr = r.ahead.file.Discard(beyondBuffer)
	}
	if r.srcErr != nil {
		return false
	}
	r.base = offset
	r.pos = 0
	r.end = 0
	r.step = pageSize // Another run is likely to start within a few frames.
	return true
}

// currentChunk waits for the chunk that the reader is in, and starts workers on those after it.
func (a *readAhead) currentChunk(r *Reader, skippable Filter) *chunk {
	offset := r.Offset()
	if len(a.queue) > 0 && offset < a.queue[0].end {
		return a.queue[0]
	}
	for len(a.queue) > 0 && a.queue[0].end <= offset {
		<-a.queue[0].done
		a.queue = a.queue[1:]
	}
	first := offset - offset%a.chunkSize
	for len(a.queue) <= 2*cap(a.buffers) {
		from := first + int64(len(a.queue))*a.chunkSize
		a.queue = append(a.queue, a.startWorker(r, skippable, from))
	}
	<-a.queue[0].done
	return a.queue[0]
}

// startWorker has the chunk at an offset searched, as if it had the layout of r's current section.
func (a *readAhead) startWorker(r *Reader, skippable Filter, from int64) *chunk {
	c := &chunk{end: from + a.chunkSize, assumed: r.section[0], done: make(chan struct{})}
	worker := &Reader{
		src:       io.NewSectionReader(a.file, from, math.MaxInt64),
		base:      from,
		format:    r.format,
		headerLen: r.headerLen,
		section:   slices.Clone(r.section),
	}
	go func() {
		worker.buf = <-a.buffers
		c.runs = worker.findRuns(skippable, c.end)
		a.buffers <- worker.buf
		close(c.done)
	}()
	return c
}

// findRuns lists the runs that start before the offset end. It leaves errors for the reader to meet.
func (r *Reader) findRuns(skippable Filter, end int64) []run {
	var runs []run
	misses := 0
	for misses < maxMisses && r.Offset() < end {
		from := r.Offset()
		frames := r.skipBuffered(skippable, end)
		unread := r.end - r.pos
		switch {
		case frames > 0:
			runs = appendRun(runs, run{from: from, to: r.Offset(), frames: frames, last: r.frame})
		case unread < maxSkippedRecord && r.srcErr == nil: // The record may go on beyond the buffer.
			restOfChunk := end - r.base - int64(r.end)
			r.step = int(min(max(restOfChunk, pageSize), readSize))
			r.fill(unread + 1)
		case unread == 0:
			return runs
		default:
			r.pos++
			misses++
		}
	}
	return runs
}

// appendRun joins next to the last run if it starts where that ends.
func appendRun(runs []run, next run) []run {
	if len(runs) == 0 || runs[len(runs)-1].to != next.from {
		return append(runs, next)
	}
	last := &runs[len(runs)-1]
	last.to = next.to
	last.frames += next.frames
	last.last = next.last
	return runs
}
