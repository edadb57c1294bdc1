package convert

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/input"
)

// ReadHosts reads the hosts in snapshots, folders of them or pasted text; the path "-" is stdin. It
// fails if any file does, because a twin that silently lacked a host would mislead.
func ReadHosts(ctx context.Context, stdin io.Reader, paths []string) ([]evidence.Host, error) {
	var hosts []evidence.Host
	for i, path := range paths {
		if slices.Contains(paths[:i], path) {
			continue
		}
		found, err := readPath(ctx, stdin, path)
		if err != nil {
			return nil, err
		}
		for _, h := range found {
			// A file that was named may also lie in a folder that was.
			isSame := func(other evidence.Host) bool { return other.Name == h.Name && sameFile(other.Source, h.Source) }
			if !slices.ContainsFunc(hosts, isSame) {
				hosts = append(hosts, h)
			}
		}
	}
	return hosts, nil
}

func readPath(ctx context.Context, stdin io.Reader, path string) ([]evidence.Host, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return input.Snapshots([]string{path})
	}
	read, err := input.Reader{Stdin: stdin}.Read(ctx, []string{path})
	if err != nil {
		return nil, err
	}
	if len(read.Hosts) == 0 {
		return nil, fmt.Errorf("%q describes no host: give the output of 'arpflux snapshot', "+
			"or at least that of 'ip address'", path)
	}
	return read.Hosts, nil
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
