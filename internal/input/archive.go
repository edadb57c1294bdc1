package input

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
)

func isTar(head []byte) bool {
	const magicAt = 257
	return len(head) > magicAt && bytes.HasPrefix(head[magicAt:], []byte("ustar")) && bytes.IndexByte(head[:magicAt], 0) >= 0
}

// archive reads a tar file as the folder that it holds.
func (r Reader) archive(ctx context.Context, s *session, name string, in io.Reader) error {
	members, found := tar.NewReader(in), false
	for {
		h, err := members.Next()
		switch {
		case errors.Is(err, io.EOF) && found:
			return nil
		case errors.Is(err, io.EOF):
			return fmt.Errorf("the archive %q holds no file; check the command that made it", name)
		case err != nil:
			return fmt.Errorf("cannot read the rest of the archive %q: %w; make it again", name, err)
		}
		member := path.Clean("/" + h.Name)
		if h.Typeflag != tar.TypeReg || strings.Contains(member, "/.") {
			continue
		}
		found = true
		if err := r.content(ctx, s, s.open(name+member, true), members, h.Size, false); err != nil {
			s.later(func() { s.fail(err) })
		}
	}
}
