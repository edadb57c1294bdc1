package ns

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// Open finds a network namespace by its path, its name under ip-netns(8), or the ID of a process
// in it. A name wins over a process ID.
func Open(what string) (*Net, error) {
	const hint = "give a name from 'ip netns list', a path such as /proc/4242/ns/net, or a process ID"
	if what == "" {
		return nil, errors.New("the network namespace is empty: " + hint)
	}
	paths := []string{what}
	if !strings.Contains(what, "/") {
		paths = []string{"/run/netns/" + what, "/var/run/netns/" + what}
		if strings.Trim(what, "0123456789") == "" {
			paths = append(paths, "/proc/"+what+"/ns/net")
		}
	}
	for _, path := range paths {
		file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, fmt.Errorf("cannot open network namespace %q: %w; run this as root", what, err)
		}
		n := &Net{file: file}
		if err := n.Do(func() error { return nil }); err != nil {
			n.Close()
			if errors.Is(err, unix.EINVAL) {
				return nil, fmt.Errorf("%q is not a network namespace: %s", path, hint)
			}
			return nil, fmt.Errorf("%w; that needs root, or CAP_SYS_ADMIN", err)
		}
		return n, nil
	}
	return nil, fmt.Errorf("there is no network namespace %q: %s", what, hint)
}
