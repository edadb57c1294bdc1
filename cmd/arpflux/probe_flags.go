package main

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/input"
	"github.com/arpflux/arpflux/internal/input/snapshot"
	"github.com/arpflux/arpflux/probe"
)

const maxProbeRounds = 100

type probeFlags struct {
	out              output
	fleet            sampleFlags
	netns            netnsFlag
	ports            []string
	rounds, rate     int
	window, deadline durationFlag
	inventory        []string
	from             string
	cm, pcap         string
	dryRun           bool
}

func (f *probeFlags) register(cmd *cobra.Command) {
	f.window = durationFlag(probe.DefaultWindow)
	fs := cmd.Flags()
	fs.SortFlags = false
	fs.StringArrayVarP(&f.ports, "interface", "I", nil, "send only from `PORT`; repeatable (default: all with the target on-link)")
	fs.IntVarP(&f.rounds, "count", "c", probe.DefaultRounds, fmt.Sprintf("ask `N` times, from 1 to %d", maxProbeRounds))
	fs.Var(&f.window, "window", "listen for this `TIME` after the last frame")
	fs.IntVar(&f.rate, "rate", probe.DefaultRate, "send at most `N` frames a second from each port")
	fs.VarP(&f.deadline, "deadline", "w", "stop after this `TIME` (5, 5s, 500ms) and report what was heard")
	fs.StringVar(&f.cm, "cm", string(probe.CMAuto), "the `WAY` to ask RDMA CM: auto, raw, counter, kernel or off")
	fs.StringArrayVar(&f.inventory, "inventory", nil, "snapshots of the targets, in a `FILE` or folder; repeatable")
	fs.StringVar(&f.from, "from", "", "with no target, also ask from this unused `ADDRESS`, as a peer would")
	fs.StringVar(&f.pcap, "pcap", "", "save every frame sent and heard to `FILE`, as pcapng")
	fs.BoolVar(&f.dryRun, "dry-run", false, "list what would be sent, and send nothing; needs no privilege")
	f.fleet.register(cmd)
	f.netns.register(cmd)
	f.out.register(cmd)
}

func (f *probeFlags) config() (probe.Config, error) {
	cfg := probe.Config{Ports: f.ports, Rounds: f.rounds, Window: f.window.value(), Rate: f.rate, CM: probe.CMMode(f.cm)}
	switch {
	case f.rounds < 1 || f.rounds > maxProbeRounds:
		return cfg, fmt.Errorf("-c %d is out of range: give from 1 to %d rounds", f.rounds, maxProbeRounds)
	case f.deadline > 0 && f.fleet.jitter >= f.deadline:
		return cfg, errors.New("--jitter counts toward -w, and would leave no time to probe: make -w longer")
	case f.rate < 1:
		return cfg, fmt.Errorf("--rate %d is out of range: give 1 or more frames a second", f.rate)
	case !slices.Contains([]probe.CMMode{probe.CMAuto, probe.CMRaw, probe.CMCounter, probe.CMKernel, probe.CMOff}, cfg.CM):
		return cfg, fmt.Errorf("--cm %q is unknown: use auto, raw, counter, kernel or off", f.cm)
	}
	var err error
	if f.from != "" {
		if cfg.From, err = netip.ParseAddr(f.from); err != nil {
			return cfg, fmt.Errorf("--from %q is not an address: give an unused one, such as 192.0.2.250", f.from)
		}
	}
	if len(f.inventory) > 0 {
		cfg.Inventory, err = snapshot.Load(f.inventory)
		input.RenameNamesakes(cfg.Inventory)
	}
	if i := slices.IndexFunc(cfg.Inventory, func(h evidence.Host) bool { return h.Redacted != "" }); i >= 0 {
		return cfg, fmt.Errorf("%q is redacted, so its addresses are not those on the wire: take a snapshot without --redact", cfg.Inventory[i].Source)
	}
	return cfg, err
}

// durationFlag is a positive duration. A bare number is seconds, as in arping.
type durationFlag time.Duration

func (d *durationFlag) Set(s string) error {
	if strings.Trim(s, "0123456789.") == "" {
		s += "s"
	}
	v, err := time.ParseDuration(s)
	if err != nil || v <= 0 {
		return errors.New("give a time above zero, such as 5, 1.5s or 500ms")
	}
	*d = durationFlag(v)
	return nil
}

func (d *durationFlag) String() string {
	if *d == 0 {
		return "" // keeps "(default 0s)" out of the help
	}
	return d.value().String()
}

func (*durationFlag) Type() string { return "time" }

func (d *durationFlag) value() time.Duration { return time.Duration(*d) }
