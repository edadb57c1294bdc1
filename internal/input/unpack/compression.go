package unpack

import (
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// Limits against compression bombs.
const (
	maxLayers = 3
	maxWindow = 128 << 20 // what zstd(1) accepts by default
	maxRatio  = 1000      // of plain to compressed bytes
	freeBytes = 64 << 20  // plain bytes before maxRatio applies
)

var errBomb = fmt.Errorf("the input expands more than %d times; if it is genuine, decompress it first", maxRatio)

// format is a kind of compression, by the name of its tool.
type format string

const (
	uncompressed format = ""
	formatGzip   format = "gzip"
	formatZstd   format = "zstd"
	formatXZ     format = "xz"
	formatLZ4    format = "lz4"
	formatBzip2  format = "bzip2"
)

// magicLen is how many bytes tell a format.
const magicLen = 4

func formatOf(head []byte) format {
	if len(head) < magicLen {
		return uncompressed
	}
	magic := string(head[:magicLen])
	isSkippableFrame := magic[0]&0xf0 == 0x50 && magic[1:] == "\x2a\x4d\x18" // pzstd starts with one.
	switch {
	case magic[:3] == "\x1f\x8b\x08":
		return formatGzip
	case magic == "\x28\xb5\x2f\xfd", isSkippableFrame:
		return formatZstd
	case magic == "\xfd7zX":
		return formatXZ
	case magic == "\x04\x22\x4d\x18":
		return formatLZ4
	case magic[:3] == "BZh" && '1' <= magic[3] && magic[3] <= '9':
		return formatBzip2
	default:
		return uncompressed
	}
}

// open starts to decompress r. For a format that is only recognised, it says how to do without.
func (f format) open(r io.Reader) (io.ReadCloser, error) {
	switch f {
	case formatGzip:
		z, err := gzip.NewReader(r)
		if err != nil {
			return nil, f.describe(err)
		}
		return z, nil
	case formatZstd:
		z, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
		if err != nil {
			return nil, f.describe(err)
		}
		return z.IOReadCloser(), nil
	default:
		return nil, fmt.Errorf(
			"it is compressed with %[1]s, and only gzip and zstd are read; pipe it in from `%[1]s -dc`", f)
	}
}

// describe words a decompressor's error for the user.
func (f format) describe(err error) error {
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		return fmt.Errorf("the %s data is cut short; copy the file again", f)
	case errors.Is(err, zstd.ErrWindowSizeExceeded), errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return fmt.Errorf("the zstd data needs a window above %d MiB; if it is genuine, decompress it first",
			maxWindow>>20)
	default:
		return fmt.Errorf("the %s data is damaged (%w)", f, err)
	}
}

// layer is one decompressor. Each is held to the ratio, since an inner one can swallow any
// amount from an outer one and yield nothing.
type layer struct {
	io.ReadCloser
	format format
	stream *Stream
	count  int64 // bytes that it has given
}

func (l *layer) Read(p []byte) (int, error) {
	s := l.stream
	consumed := s.raw.count - int64(s.stored.Buffered())
	if l.count > freeBytes && l.count/maxRatio > consumed {
		s.isBomb = true
		return 0, errBomb
	}

	n, err := l.ReadCloser.Read(p)
	l.count += int64(n)

	// A decompressor may replace the error of what it reads from, which is the true cause.
	switch {
	case err == nil, errors.Is(err, io.EOF):
		return n, err
	case s.isBomb:
		return n, errBomb
	case s.raw.err != nil && !errors.Is(s.raw.err, io.EOF):
		return n, s.raw.err
	default:
		return n, l.format.describe(err)
	}
}
