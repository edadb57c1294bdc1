// Package input reads the files given to analyze, telling their kinds by content.
package input

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/arpflux/arpflux/capture"
	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/input/text"
	"github.com/arpflux/arpflux/internal/input/unpack"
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
	s, err := r.read(ctx, paths, newSession(false, nil))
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
	s, err := r.read(ctx, paths, newSession(true, nodes))
	if err != nil {
		return diagnose.Report{}, err
	}
	return s.fleet.Judge(s.evidence()), nil
}

func (r Reader) read(ctx context.Context, paths []string, s *session) (*session, error) {
	files, err := listFiles(paths)
	if err != nil {
		return nil, err
	}
	for i, f := range files {
		if i > 0 && ctx.Err() != nil {
			s.later(func() { s.gap(fmt.Errorf("%d files, as reading was interrupted", len(files)-i)) })
			break
		}
		if err := r.file(ctx, s, f.path, f.ofNode); err != nil {
			s.later(func() { s.fail(err) })
		}
	}
	if s.drain(0); s.read == 0 && len(s.failures) > 0 {
		return nil, errors.Join(s.failures...)
	}
	s.nameAll()
	s.callRoll()
	return s, nil
}

func (r Reader) file(ctx context.Context, s *session, path string, ofNode bool) error {
	if path == "-" {
		return r.content(ctx, s, s.open("stdin", false), r.Stdin, 0, true)
	}
	f := s.open(path, ofNode)
	in, err := os.Open(path)
	if err != nil {
		f.said = "its file cannot be opened"
		return cannotRead(path, err)
	}
	defer in.Close()
	size := int64(0)
	if info, err := in.Stat(); err == nil && info.Mode().IsRegular() {
		size = info.Size()
	}
	return r.content(ctx, s, f, in, size, true)
}

// content reads a file by its kind. An archive is opened only if it is outermost.
func (r Reader) content(ctx context.Context, s *session, f *file, in io.Reader, size int64, outermost bool) error {
	name := f.path
	stream, err := unpack.Open(ctx, in)
	if err != nil {
		f.said = "its file is damaged or cut short"
		return cannotRead(name, err)
	}
	defer stream.Close()
	head := stream.Head()
	switch f.said = saidIn(head); {
	case f.ofNode && leftByFailure(name, head):
		f.failed = true
		return nil
	case len(head) == 0:
		return fmt.Errorf("%q is empty; check the command that made it", name)
	case isTar(head) && outermost:
		return r.archive(ctx, s, name, stream)
	case isTar(head):
		return fmt.Errorf("%q is an archive inside an archive; unpack it first", name)
	case !capture.Is(head):
		before := len(s.parts)
		err := s.readText(ctx, name, text.NewReader(stream), size)
		f.gave = f.gave || slices.ContainsFunc(s.parts[before:], hasEvidence)
		return err
	}
	options := capture.Options{Name: name}
	if r.Progress != nil {
		options.Progress = func(read int64) { r.Progress(name, read, size) }
	}
	if err := s.captures.Read(ctx, stream, options); err != nil {
		return fmt.Errorf("cannot read %q: %w", name, err)
	}
	s.later(func() { s.read, f.gave = s.read+1, true })
	return nil
}

// Gathered is all that some inputs hold.
type Gathered struct {
	// Evidence comes from captures, snapshots and pasted text.
	Evidence evidence.Evidence
	// Fleet has the saved reports, and the nodes that should have given one or a snapshot.
	Fleet *diagnose.Fleet
}

// Gather reads files and folders of any kind. Each of nodes should have a report or a snapshot.
func (r Reader) Gather(ctx context.Context, paths, nodes []string) (Gathered, error) {
	s, err := r.read(ctx, paths, newSession(true, nodes))
	if err != nil {
		return Gathered{}, err
	}
	return Gathered{Evidence: s.evidence(), Fleet: &s.fleet}, nil
}
