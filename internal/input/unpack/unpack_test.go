package unpack

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/klauspost/compress/zstd"
)

func inGzip(b []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write(b)
	_ = w.Close()
	return out.Bytes()
}

func inZstd(b []byte) []byte {
	w, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
	return w.EncodeAll(b, nil)
}

// plain opens r and reads it, far enough to meet the limit on expansion.
func plain(r io.Reader) (head, all []byte, err error) {
	s, err := Open(context.Background(), r)
	if err != nil {
		return nil, nil, err
	}
	defer s.Close()
	all, err = io.ReadAll(io.LimitReader(s, 2*freeBytes))
	return s.Head(), all, err
}

func TestLayers(t *testing.T) {
	for _, text := range [][]byte{[]byte("ab"), bytes.Repeat([]byte("some text "), 100)} {
		for name, input := range map[string][]byte{
			"plain":        text,
			"gzip":         inGzip(text),
			"zstd":         inZstd(text),
			"three layers": inGzip(inZstd(inGzip(text))),
			"two members":  append(inGzip(text[:1]), inGzip(text[1:])...),
			"pzstd":        append([]byte("\x50\x2a\x4d\x18\x01\x00\x00\x00x"), inZstd(text)...),
		} {
			for _, r := range []io.Reader{bytes.NewReader(input), iotest.OneByteReader(bytes.NewReader(input))} {
				head, all, err := plain(r)
				if err != nil || !bytes.Equal(all, text) || !bytes.HasPrefix(text, head) || len(head) < min(4, len(text)) {
					t.Errorf("%s: head %.10q, %d bytes, %v", name, head, len(all), err)
				}
			}
		}
	}
}

func TestRefusals(t *testing.T) {
	text := []byte("some text")
	zeros := make([]byte, 16<<20)
	const endlessSkip = "\x50\x2a\x4d\x18\xff\xff\xff\x7f" // starts a skippable frame of 2 GiB
	flipped := inGzip(text)
	flipped[len(flipped)-5] ^= 1
	for _, c := range []struct {
		want  string
		input []byte
	}{
		{"more than 3 times", inGzip(inGzip(inGzip(inGzip(text))))},
		{"xz -dc", []byte("\xfd7zXZ\x00")},
		{"gzip data is cut short", inGzip(text)[:5]},
		{"gzip data is cut short", inGzip(text)[:20]},
		{"zstd data is cut short", inZstd(text)[:12]},
		{"gzip data is damaged", flipped},
		{"window above 128 MiB", []byte("\x28\xb5\x2f\xfd\x00\xa8\x09\x00\x00x")},
		{"expands more than", bytes.Repeat(inGzip(zeros), 8)},
		{"expands more than", bytes.Repeat(inZstd(zeros), 8)},
		// The inner layer skips all that the outer one yields.
		{"expands more than", append(inZstd([]byte(endlessSkip)), bytes.Repeat(inZstd(zeros), 8)...)},
	} {
		if _, _, err := plain(bytes.NewReader(c.input)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestPipeIsDrainedBrieflyAfterTheContextEnds(t *testing.T) {
	for _, endless := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			r, w := io.Pipe()
			go func() {
				_, err := w.Write([]byte("head"))
				<-ctx.Done()
				for more := true; more && err == nil; more = endless {
					time.Sleep(grace / 3)
					_, err = w.Write([]byte("tail"))
				}
			}()
			s, err := Open(ctx, r)
			if err != nil || string(s.Head()) != "head" || !s.Live() {
				t.Fatal(s, err)
			}
			cancel()
			start := time.Now()
			all, err := io.ReadAll(s)
			if !strings.HasPrefix(string(all), "headtail") || !errors.Is(err, context.Canceled) || time.Since(start) > grace {
				t.Errorf("%q and %v after %v", all, err, time.Since(start))
			}
			r.Close()
			time.Sleep(grace)
		})
	}
}

func FuzzOpen(f *testing.F) {
	text := []byte("some text")
	for _, seed := range [][]byte{text, inGzip(text), inZstd(text), inGzip(inZstd(text))} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		if head, all, _ := plain(bytes.NewReader(input)); !bytes.HasPrefix(all, head) {
			t.Fatalf("the head %q is not how the stream starts", head)
		}
	})
}
