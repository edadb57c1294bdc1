package host

import (
	"cmp"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"github.com/arpflux/arpflux/evidence"
)

// readSettings reads all, default and whatever netlink left out from net/ipv4/conf.
func readSettings(h *evidence.Host, conf fs.FS) {
	var first error
	missing, names := 0, evidence.Sysctls()
	fill := func(dir string, s *evidence.Settings) {
		if *s == nil {
			*s = evidence.Settings{}
		}
		for _, name := range names {
			if _, ok := (*s)[name]; ok {
				continue
			}
			if n, err := number(conf, dir+"/"+string(name)); err != nil {
				first, missing = cmp.Or(first, err), missing+1
			} else {
				(*s)[name] = n
			}
		}
	}
	fill("all", &h.All)
	fill("default", &h.Default)
	for i := range h.Ports {
		if p := &h.Ports[i]; p.MTU == 0 || p.MTU >= 68 { // below that a port has no IPv4, and so no settings
			fill(p.Name, &p.Settings)
		}
	}
	if first != nil {
		unknown(h, "sysctls", fmt.Errorf("%d could not be read, such as: %w", missing, first))
	}
}

func text(dir fs.FS, name string) (string, error) {
	b, err := fs.ReadFile(dir, name)
	return strings.TrimSpace(string(b)), err
}

func number(dir fs.FS, name string) (int, error) {
	s, err := text(dir, name)
	if err != nil {
		return 0, err
	}
	n, err := strconv.Atoi(s)
	if err != nil {
		return 0, fmt.Errorf("%s holds %q, not a number", name, s)
	}
	return n, nil
}
