package snapshot

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/input/text"
)

// Load reads snapshots from files and folders, each file once. In a folder, hidden files,
// subfolders and files of other kinds are passed over. With an error, it returns the rest too.
func Load(paths []string) ([]evidence.Host, error) {
	l := loader{seen: map[string]bool{}}
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			l.folder(path)
		} else {
			l.fail(path, l.file(path))
		}
	}
	return l.hosts, errors.Join(l.failures...)
}

type loader struct {
	hosts    []evidence.Host
	failures []error
	seen     map[string]bool
}

func (l *loader) fail(path string, err error) {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = fmt.Errorf("%w; check its name and permissions", cause.Err)
	}
	if err != nil {
		l.failures = append(l.failures, fmt.Errorf("cannot read %q: %w", path, err))
	}
}

func (l *loader) folder(dir string) {
	entries, err := os.ReadDir(dir)
	found := false
	for _, e := range entries {
		path := filepath.Join(dir, e.Name())
		if info, err := os.Stat(path); strings.HasPrefix(e.Name(), ".") || err == nil && !info.Mode().IsRegular() {
			continue
		}
		if filepath.Ext(path) != ".json" && !startsAsSnapshot(path) {
			continue
		}
		if err := l.file(path); !errors.Is(err, ErrOther) {
			found = true
			l.fail(path, err)
		}
	}
	if err == nil && !found {
		err = errors.New("the folder holds no snapshot; save one for each host with 'arpflux snapshot > HOST.json'")
	}
	l.fail(dir, err)
}

func startsAsSnapshot(path string) bool {
	head, _ := readUpTo(path, 4096)
	return Is(head)
}

func (l *loader) file(path string) error {
	id := path
	if target, err := filepath.EvalSymlinks(path); err == nil {
		id, _ = filepath.Abs(target)
	}
	if l.seen[id] {
		return nil
	}
	data, err := readUpTo(path, MaxSize+1)
	if err != nil {
		return err
	}
	h, err := Parse(data)
	if err != nil {
		return err
	}
	h.Source, l.seen[id] = path, true
	l.hosts = append(l.hosts, h)
	return nil
}

func readUpTo(path string, limit int64) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(text.NewReader(f), limit))
}
