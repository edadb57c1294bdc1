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

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// Limits against compression bombs.
const (
	MaxLayers = 3
	MaxWindow = 128 << 20 // what zstd(1) accepts by default
	MaxRatio  = 1000      // of plain to compressed bytes, once past freeBytes
	freeBytes = 64 << 20
)

const (
	magicLen   = 4
	headLen    = 512
	bufferSize = 32 << 10
)

// ErrBomb means that the input grew beyond MaxRatio.
var ErrBomb = fmt.Errorf("the input expands more than %d times; if it is genuine, decompress it first", MaxRatio)

// Stream is the plain bytes of an input. Once its context ends, Read gives the context's error.
type Stream struct {
	raw     *source
	packed  *bufio.Reader // over raw; nil if there is no compression
	plain   *bufio.Reader
	head    []byte
	bomb    bool // remembered, because a decompressor may replace its source's error
	closers []func()
}

// Open removes gzip and zstd compression from r. It waits only for the first four plain bytes.
func Open(ctx context.Context, r io.Reader) (*Stream, error) {
	s := &Stream{raw: newSource(ctx, r)}
	s.plain = bufio.NewReaderSize(s.raw, bufferSize)
	for layers := 0; ; layers++ {
		magic, err := s.plain.Peek(magicLen)
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, errors.Join(err, s.Close())
		}
		inner, err := s.decompressor(magic)
		if inner == nil && err == nil {
			head, _ := s.plain.Peek(min(s.plain.Buffered(), headLen))
			s.head = bytes.Clone(head)
			return s, nil
		}
		if err == nil && layers == MaxLayers {
			err = fmt.Errorf("it is compressed more than %d times over; decompress it first", MaxLayers)
		}
		if err != nil {
			return nil, errors.Join(err, s.Close())
		}
		if layers == 0 {
			s.packed = s.plain
		}
		s.plain = bufio.NewReaderSize(inner, bufferSize)
	}
}

// decompressor returns nil for plain input.
func (s *Stream) decompressor(magic []byte) (io.Reader, error) {
	m := string(magic)
	switch {
	case len(m) < magicLen:
		return nil, nil
	case m[:3] == "\x1f\x8b\x08":
		z, err := gzip.NewReader(s.plain)
		if err != nil {
			return nil, explain("gzip", err)
		}
		return &layer{z, "gzip", s, 0}, nil
	case m == "\x28\xb5\x2f\xfd", m[0]&0xf0 == 0x50 && m[1:] == "\x2a\x4d\x18": // pzstd starts with a skippable frame
		z, err := zstd.NewReader(s.plain, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(MaxWindow))
		if err != nil {
			return nil, explain("zstd", err)
		}
		s.closers = append(s.closers, z.Close)
		return &layer{z, "zstd", s, 0}, nil
	case m == "\xfd7zX":
		return nil, foreign("xz")
	case m == "\x04\x22\x4d\x18":
		return nil, foreign("lz4")
	case m[:3] == "BZh" && m[3] >= '1' && m[3] <= '9':
		return nil, foreign("bzip2")
	}
	return nil, nil
}

func foreign(tool string) error {
	return fmt.Errorf("it is compressed with %[1]s, and only gzip and zstd are read; pipe it in from `%[1]s -dc`", tool)
}

// Head gives the first plain bytes without consuming them: at least four, unless there are fewer.
func (s *Stream) Head() []byte { return s.head }

// Raw counts the bytes taken from the input, before decompression.
func (s *Stream) Raw() int64 { return s.raw.count }

// Live reports whether the input is a pipe or the like, which has no known end.
func (s *Stream) Live() bool { return s.raw.results != nil }

// Compressed reports whether offsets in the stream differ from those in the input.
func (s *Stream) Compressed() bool { return s.packed != nil }

// Read implements io.Reader. A large read of plain input goes straight into p.
func (s *Stream) Read(p []byte) (int, error) { return s.plain.Read(p) }

// Plain gives the input at any offset, if it is a regular file with no compression, and otherwise nil.
// Offsets count from the stream's start.
func (s *Stream) Plain() io.ReaderAt {
	if f := s.raw.file(); f != nil && !s.Compressed() {
		if at, err := f.Seek(0, io.SeekCurrent); err == nil {
			return io.NewSectionReader(f, at-s.raw.count, math.MaxInt64)
		}
	}
	return nil
}

// Discard passes n bytes without reading them. It is only for a stream that has Plain.
func (s *Stream) Discard(n int64) error {
	buffered, _ := s.plain.Discard(int(min(n, int64(s.plain.Buffered()))))
	n -= int64(buffered)
	s.raw.count += n
	_, err := s.raw.file().Seek(n, io.SeekCurrent)
	return err
}

// Close frees the decompressors. It does not close the input.
func (s *Stream) Close() error {
	for _, free := range s.closers {
		free()
	}
	s.closers = nil
	return nil
}

// layer is one decompressor. Each is held to the ratio, since an inner one can swallow any
// amount from an outer one and yield nothing.
type layer struct {
	r      io.Reader
	format string
	stream *Stream
	count  int64
}

func (l *layer) Read(p []byte) (int, error) {
	s := l.stream
	if l.count > freeBytes && l.count/MaxRatio > s.raw.count-int64(s.packed.Buffered()) {
		s.bomb = true
		return 0, ErrBomb
	}
	n, err := l.r.Read(p)
	l.count += int64(n)
	if err == nil || errors.Is(err, io.EOF) {
		return n, err
	}
	if s.bomb {
		return n, ErrBomb
	}
	if s.raw.err != nil && !errors.Is(s.raw.err, io.EOF) {
		return n, s.raw.err
	}
	return n, explain(l.format, err)
}

func explain(format string, err error) error {
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		return fmt.Errorf("the %s data is cut short; copy the file again", format)
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return fmt.Errorf("the zstd data needs a window above %d MiB; if it is genuine, decompress it first", MaxWindow>>20)
	}
	return fmt.Errorf("the %s data is damaged (%w)", format, err)
}
