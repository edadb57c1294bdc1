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

// isTar looks for tar's magic word, and for the padding before it, which no text has.
func isTar(head []byte) bool {
	const magicOffset = 257
	if len(head) <= magicOffset {
		return false
	}
	return bytes.HasPrefix(head[magicOffset:], []byte("ustar")) && bytes.IndexByte(head[:magicOffset], 0) >= 0
}

// readArchive reads a tar file as the folder that it holds.
func (g *gathering) readArchive(ctx context.Context, name string, r io.Reader) error {
	archive := tar.NewReader(r)
	found := false
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return fmt.Errorf("cannot read the rest of the archive %q: %w; make it again", name, err)
		}
		member := path.Clean("/" + header.Name)
		hidden := strings.Contains(member, "/.")
		if header.Typeflag != tar.TypeReg || hidden {
			continue
		}

		found = true
		src := g.roll.add(name+member, true)
		if err := g.readContent(ctx, src, content{Reader: archive, size: header.Size, inArchive: true}); err != nil {
			g.awaitDocuments()
			g.addFailure(err)
		}
	}
	if !found {
		return fmt.Errorf("the archive %q holds no file; check the command that made it", name)
	}
	return nil
}
