package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/input"
	"github.com/arpflux/arpflux/internal/kernel"
)

// readHost reads the one host to be fixed.
func (f *fixFlags) readHost(cmd *cobra.Command, args []string) (evidence.Host, error) {
	if len(args) == 0 {
		return f.netns.readHost("")
	}
	ev, err := input.Reader{Stdin: cmd.InOrStdin()}.Read(cmd.Context(), args)
	if err != nil {
		return evidence.Host{}, err
	}
	var names []string
	for _, h := range ev.Hosts {
		names = append(names, h.Name)
	}
	switch i := slices.Index(names, f.host); {
	case len(names) == 0:
		return evidence.Host{}, fmt.Errorf("%q does not hold a host's configuration: run 'arpflux snapshot' on the host to be fixed", args[0])
	case f.host == "" && len(names) == 1:
		return ev.Hosts[0], nil
	case f.host == "":
		return evidence.Host{}, fmt.Errorf("%q describes several hosts: give --host one of %q", args[0], names)
	case i < 0:
		return evidence.Host{}, fmt.Errorf("%q has no host %q: give --host one of %q", args[0], f.host, names)
	case slices.Contains(names[i+1:], f.host):
		return evidence.Host{}, fmt.Errorf("%q describes %q more than once: cut it down to one", args[0], f.host)
	default:
		return ev.Hosts[i], nil
	}
}

func parseSegments(h *evidence.Host, segments []string) (kernel.Wiring, error) {
	if len(segments) == 0 {
		return nil, nil
	}
	wiring := kernel.Wiring{}
	for n, segment := range segments {
		for name := range strings.SplitSeq(segment, ",") {
			if !slices.ContainsFunc(h.Ports, func(p evidence.Port) bool { return p.Name == name }) {
				return nil, fmt.Errorf("--segment: the host has no port %q; give names as 'ip link' shows them, with commas between", name)
			}
			if earlier, named := wiring[name]; named && earlier != n {
				return nil, fmt.Errorf("--segment: %q is in two segments; list all ports of a segment in one flag", name)
			}
			wiring[name] = n
		}
	}
	return wiring, nil
}
