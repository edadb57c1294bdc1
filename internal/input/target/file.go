package target

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxFileSize = 16 << 20

// readFile gives up when ctx ends, which a read from a terminal or a pipe does not notice.
func (p Parser) readFile(ctx context.Context, path string) ([]word, error) {
	if path == "" {
		return nil, errors.New("@ needs a file name: write @FILE, or @- for standard input")
	}
	name := path
	if path == "-" {
		name = "standard input"
	}
	var data []byte
	done := make(chan error, 1)
	go func() {
		var err error
		data, err = p.load(path)
		done <- err
	}()
	select {
	case <-ctx.Done():
		return nil, fmt.Errorf("stopped while reading targets from %s: %w", name, context.Cause(ctx))
	case err := <-done:
		if err != nil {
			return nil, fmt.Errorf("cannot read targets: %w; @FILE takes a text file with one target a line", err)
		}
		return splitLines(name, data)
	}
}

func (p Parser) load(path string) ([]byte, error) {
	r := p.Stdin
	if path != "-" {
		f, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer func() { _ = f.Close() }()
		r = f
	}
	data, err := io.ReadAll(io.LimitReader(r, maxFileSize+1))
	if len(data) > maxFileSize {
		return nil, fmt.Errorf("@%s is larger than %d MiB", path, maxFileSize>>20)
	}
	return data, err
}

func splitLines(name string, data []byte) ([]word, error) {
	encoding := unicode.UTF8
	switch { // UTF-16 without a byte order mark
	case len(data) > 1 && data[0] == 0:
		encoding = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	case len(data) > 1 && data[1] == 0:
		encoding = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(encoding.NewDecoder()), data)
	if err != nil {
		return nil, fmt.Errorf("%s is not text (%w): save it as UTF-8", name, err)
	}
	// Files joined with cat have a byte order mark in the middle.
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n", "\ufeff", "").Replace(string(data))
	var words []word
	n := 0
	for line := range strings.Lines(text) {
		n++
		line, _, _ = strings.Cut(line, "#")
		if line = strings.TrimSpace(line); line == "" {
			continue
		}
		origin := fmt.Sprintf("%s:%d: ", name, n)
		if line[0] == '@' {
			return nil, fmt.Errorf("%sa file of targets cannot name another: give each @FILE on the command line", origin)
		}
		words = append(words, word{line, origin})
	}
	if len(words) == 0 {
		return nil, fmt.Errorf("%s has no targets: put one address, range or host name on each line", name)
	}
	return words, nil
}
