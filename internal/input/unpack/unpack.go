// Package unpack opens input that may be compressed, and may be a pipe that never ends.
package unpack

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"sync"
)

const (
	headLen    = 512 // enough for the first header of a tar file
	bufferSize = 32 << 10
)

// buffers are used again, because a fleet has thousands of files that are smaller than one.
var buffers = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, bufferSize) }}

// Stream is the plain bytes of an input. Once its context ends, Read gives the context's error.
type Stream struct {
	raw    *source
	stored *bufio.Reader // reads raw
	layers []*layer      // the outermost first; empty if there is no compression
	plain  *bufio.Reader // reads the last layer; it is stored if there is none
	head   []byte
	isBomb bool // some layer has grown beyond maxRatio
}

// Open removes gzip and zstd compression from r. It waits only for the first four plain bytes.
func Open(ctx context.Context, r io.Reader) (*Stream, error) {
	s := &Stream{raw: newSource(ctx, r), stored: buffers.Get().(*bufio.Reader)}
	s.stored.Reset(s.raw)
	s.plain = s.stored
	if err := s.addLayers(); err != nil {
		s.Close()
		return nil, err
	}
	head, _ := s.plain.Peek(min(s.plain.Buffered(), headLen)) // These bytes are already there.
	s.head = bytes.Clone(head)
	return s, nil
}

// addLayers adds decompressors until what comes out is not compressed.
func (s *Stream) addLayers() error {
	for {
		magic, err := s.plain.Peek(magicLen)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		format := formatOf(magic)
		if format == uncompressed {
			return nil
		}
		decompressor, err := format.open(s.plain)
		if err != nil {
			return err
		}
		l := &layer{ReadCloser: decompressor, format: format, stream: s}
		s.layers = append(s.layers, l)
		if len(s.layers) > maxLayers {
			return fmt.Errorf("it is compressed more than %d times over; decompress it first", maxLayers)
		}
		s.plain = bufio.NewReaderSize(l, bufferSize)
	}
}

// Head gives the first plain bytes without consuming them: at least four, unless there are fewer.
func (s *Stream) Head() []byte { return s.head }

// Raw counts the bytes taken from the input, before decompression.
func (s *Stream) Raw() int64 { return s.raw.count }

// Live reports whether the input is a pipe or the like, which has no known end.
func (s *Stream) Live() bool { return s.raw.pipe != nil }

// Compressed reports whether offsets in the stream differ from those in the input.
func (s *Stream) Compressed() bool { return len(s.layers) > 0 }

// Read implements io.Reader. A large read of plain input goes straight into p.
func (s *Stream) Read(p []byte) (int, error) { return s.plain.Read(p) }

// Plain gives the input at any offset, if it is a regular file with no compression, and otherwise nil.
// Offsets count from the stream's start.
func (s *Stream) Plain() io.ReaderAt {
	f := s.raw.file()
	if f == nil || s.Compressed() {
		return nil
	}
	position, err := f.Seek(0, io.SeekCurrent)
	if err != nil {
		return nil
	}
	return io.NewSectionReader(f, position-s.raw.count, math.MaxInt64)
}

// Discard passes n bytes without reading them. It is only for a stream that has Plain.
func (s *Stream) Discard(n int64) error {
	buffered := min(n, int64(s.plain.Buffered()))
	if _, err := s.plain.Discard(int(buffered)); err != nil {
		return err
	}
	s.raw.count += n - buffered
	_, err := s.raw.file().Seek(n-buffered, io.SeekCurrent)
	return err
}

// Close frees the decompressors and the buffer, so nothing may be read afterwards. It does not close
// the input, and never fails.
func (s *Stream) Close() error {
	if s.stored == nil {
		return nil
	}
	for _, l := range s.layers {
		l.Close() // A decompressor's only errors are those that Read has given.
	}
	s.stored.Reset(nil)
	buffers.Put(s.stored)
	s.stored = nil
	s.plain = nil
	return nil
}
