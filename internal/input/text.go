package input

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"

	"github.com/arpflux/arpflux/internal/explain"
	"github.com/arpflux/arpflux/internal/input/paste"
	"github.com/arpflux/arpflux/internal/input/paste/traffic"
	"github.com/arpflux/arpflux/internal/input/snapshot"
)

// headSize holds a first line from each of thousands of nodes, and most whole snapshots.
const headSize = 256 << 10

// startSize is how much of a file must show that it is a snapshot.
const startSize = 4096

func (s *session) readText(ctx context.Context, name string, r io.Reader, size int64) error {
	if s.buffer == nil {
		s.buffer = bufio.NewReaderSize(nil, headSize)
	}
	in := s.buffer
	in.Reset(r)
	head, _ := in.Peek(headSize)
	start := head[:min(len(head), startSize)]
	switch {
	case snapshot.Is(start) || bytes.HasPrefix(bytes.TrimLeft(start, " \t\r\n"), []byte("{")) && isStream(head):
		data, err := io.ReadAll(io.LimitReader(in, snapshot.MaxSize+1))
		if err != nil {
			return cannotRead(name, err)
		}
		if moreFollows(data) {
			return s.readStream(ctx, name, io.MultiReader(bytes.NewReader(data), in))
		}
		s.document(name, nil, data)
		return nil
	case isStream(head):
		return s.readStream(ctx, name, in)
	}
	if err := paste.CheckSize(size); err != nil {
		return fmt.Errorf("cannot read %q: %w", name, err)
	}
	thread, err := paste.ReadThread(ctx, name, in, traffic.NewTcpdump(name), traffic.NewScans(name), explain.NewReader(name))
	if err != nil {
		return fmt.Errorf("cannot read %q: %w", name, err)
	}
	ev := thread.Latest
	if s.judging {
		ev = chooseState(name, thread)
	}
	s.later(func() { s.read, s.parts = s.read+1, append(s.parts, ev) })
	return nil
}

// moreFollows reports whether data goes on after its first document, with another or with what ssh said.
func moreFollows(data []byte) bool {
	if bytes.Contains(data, []byte("}\n{")) || bytes.Contains(data, []byte("}\r\n{")) ||
		bytes.Count(data, []byte("{\n  \"schema\"")) > 1 { // the first may be cut short
		return true
	}
	end := bytes.LastIndexByte(data, '}')
	return end >= 0 && complaint.Match(bytes.TrimSpace(data[end+1:]))
}
