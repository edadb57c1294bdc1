// Package input reads the files given to analyze, telling their kinds by content.
package input

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/arpflux/arpflux/capture"
	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/unpack"
)

// Reader holds what reading needs from outside.
type Reader struct {
	Stdin io.Reader // for "-"
	// Progress, if set, hears now and then how many bytes are read. The size is 0 if unknown.
	Progress func(name string, read, size int64)
}

// Read merges the evidence in files and folders. A file that cannot be read leaves the evidence
// partial; it is an error if a path does not exist, or if nothing can be read.
func (r Reader) Read(ctx context.Context, paths []string) (evidence.Evidence, error) {
	s, err := r.read(ctx, paths, false)
	if err != nil {
		return evidence.Evidence{}, err
	}
	if s.reports == s.read {
		return evidence.Evidence{}, errors.New("a report does not hold a host's settings; give the output of 'arpflux snapshot'")
	}
	return s.evidence(), nil
}

// Judge reaches one verdict on the same, and on saved reports. Each of nodes should have one, or a snapshot.
func (r Reader) Judge(ctx context.Context, paths, nodes []string) (diagnose.Report, error) {
	s, err := r.read(ctx, paths, true)
	if err != nil {
		return diagnose.Report{}, err
	}
	for _, node := range nodes {
		s.fleet.Expect(node, "")
	}
	return s.fleet.Judge(s.evidence()), nil
}

type entry struct {
	path     string
	inFolder bool
}

func (r Reader) read(ctx context.Context, paths []string, judging bool) (*session, error) {
	files, err := list(paths)
	if err != nil {
		return nil, err
	}
	s := &session{namesakes: map[string]bool{}, ofNode: map[string]bool{}, judging: judging}
	for i, f := range files {
		if i > 0 && ctx.Err() != nil {
			s.later(func() { s.gap(fmt.Errorf("%d files, as reading was interrupted", len(files)-i)) })
			break
		}
		// A shell's glob stands for a folder.
		s.ofNode[f.path] = f.inFolder || len(files) > 2 && filepath.Ext(f.path) == ".json"
		if err := r.file(ctx, s, f); err != nil {
			s.later(func() { s.fail(err) })
		}
	}
	if s.drain(0); s.read == 0 && len(s.failures) > 0 {
		return nil, errors.Join(s.failures...)
	}
	s.nameAll()
	return s, nil
}

// list names each file once. Of a folder it takes the regular files that are not hidden, at any depth.
func list(paths []string) ([]entry, error) {
	var files []entry
	seen := map[string]bool{}
	add := func(path string, inFolder bool) {
		if clean := filepath.Clean(path); !seen[clean] {
			seen[clean], files = true, append(files, entry{path, inFolder})
		}
	}
	for _, path := range paths {
		info, err := os.Stat(path)
		switch {
		case path == "-" || err == nil && !info.IsDir():
			add(path, false)
			continue
		case err != nil:
			return nil, cannotRead(path, err)
		}
		found := false
		err = fs.WalkDir(os.DirFS(path), ".", func(name string, d fs.DirEntry, err error) error {
			if err != nil {
				return err
			}
			if name != "." && strings.HasPrefix(d.Name(), ".") {
				if d.IsDir() {
					return fs.SkipDir
				}
				return nil
			}
			name = filepath.Join(path, name)
			if info, err := os.Stat(name); err != nil || info.Mode().IsRegular() {
				add(name, true)
				found = true
			}
			return nil
		})
		if err != nil {
			return nil, cannotRead(path, err)
		} else if !found {
			return nil, fmt.Errorf("the folder %q holds no file; check the command that should have filled it", path)
		}
	}
	return files, nil
}

func (r Reader) file(ctx context.Context, s *session, e entry) error {
	name, in, size := "stdin", r.Stdin, int64(0)
	if e.path != "-" {
		f, err := os.Open(e.path)
		if err != nil {
			return cannotRead(e.path, err)
		}
		defer f.Close()
		if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
			size = info.Size()
		}
		name, in = e.path, f
	}
	stream, err := unpack.Open(ctx, in)
	if err != nil {
		return cannotRead(name, err)
	}
	defer stream.Close()
	switch head := stream.Head(); {
	case s.ofNode[name] && leftByFailure(name, head):
		said := firstLine(head)
		s.later(func() { s.fleet.Expect(stem(name), strings.ReplaceAll(said, stem(name), "NODE")) })
		return nil
	case len(head) == 0:
		return fmt.Errorf("%q is empty; check the command that made it", name)
	case !capture.Is(head):
		return s.readText(ctx, name, stream, size)
	}
	options := capture.Options{Name: name}
	if r.Progress != nil {
		options.Progress = func(read int64) { r.Progress(name, read, size) }
	}
	if err := s.captures.Read(ctx, stream, options); err != nil {
		return fmt.Errorf("cannot read %q: %w", name, err)
	}
	s.later(func() { s.read++ })
	return nil
}

func cannotRead(name string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot read %q: %w; check its name and permissions", name, err)
}
