package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/spf13/cobra"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/internal/input/target"
	"github.com/arpflux/arpflux/probe"
)

const probeHelp = `Ask the wire which port answers for each target.

Every local port that has the target on-link broadcasts ARP requests and keeps every reply. Each
port that replied is then asked an RDMA CM question that only the holder of the address answers.
No connection is opened. IPv6 addresses are asked for by neighbour discovery.

Sending needs root or CAP_NET_RAW. Without it, a host with RDMA can still ask CM of the ports that
its neighbour table holds.

A TARGET is one of:
  192.0.2.10       an address
  gpu07            a host name: all of its addresses
  192.0.2.10-20    a range, also written 192.0.2.10-192.0.2.20
  192.0.2.0/24     a block, without its network and broadcast addresses
  @FILE            one target a line, with # comments; @- reads standard input

Give every address of a host: each port that answers for its own is a control for the others.

With no target, this host's own ports ask each other, and its settings fill in the rest.

Exit status: 0 nothing wrong in what was tested, 1 a fault, 2 could not run, 3 inconclusive.`

const probeExamples = `  sudo arpflux probe
  sudo arpflux probe 192.0.2.10 192.0.2.11
  sudo arpflux probe -I eth0 --pcap gpu07.pcapng gpu07
  sudo arpflux probe --brief -w 5 @peers.txt
  sudo arpflux probe --netns 4242 192.0.2.10
  sudo arpflux probe --inventory snapshots --sample 4 --jitter 20s --json
  arpflux probe --dry-run 192.0.2.0/28`

func newProbeCommand() *cobra.Command {
	var flags probeFlags
	cmd := &cobra.Command{
		Use:     "probe [flags] [TARGET...]",
		Short:   "Ask the wire which port answers for each target",
		Long:    probeHelp,
		Example: probeExamples,
		RunE:    flags.run,
	}
	flags.register(cmd)
	return cmd
}

func (f *probeFlags) run(cmd *cobra.Command, args []string) error {
	cfg, err := f.config()
	if err != nil {
		return err
	}
	ctx := cmd.Context()
	if f.deadline > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, f.deadline.value(), errors.New("the -w deadline passed"))
		defer cancel()
	}
	parser := target.Parser{Resolver: net.DefaultResolver, Stdin: cmd.InOrStdin()}
	if cfg.Targets, cfg.Labels, err = parser.Parse(ctx, args); err != nil {
		return err
	}
	if err := f.choose(cmd, &cfg, len(args) > 0); err != nil {
		return err
	}
	return f.netns.do(func() error {
		schedule, err := probe.Plan(cfg)
		if err != nil {
			return err
		}
		if f.dryRun {
			return f.out.printPlan(cmd.OutOrStdout(), cfg, schedule)
		}
		f.fleet.wait(ctx)
		return f.send(ctx, cmd, cfg)
	})
}

func (f *probeFlags) send(ctx context.Context, cmd *cobra.Command, cfg probe.Config) error {
	var pcap *captureFile
	if cmd.Flags().Changed("pcap") {
		file, err := openForWriting(f.pcap, 0)
		if err != nil {
			return err
		}
		pcap = &captureFile{file: file}
		cfg.Capture = pcap
	}
	ev, err := probe.Run(ctx, cfg)
	gathered := err == nil || ev.Coverage.Frames > 0
	if pcap != nil {
		if closeErr := pcap.file.Close(); closeErr != nil && err == nil {
			err = fmt.Errorf("the capture is incomplete: %w", closeErr)
		}
	}
	if !gathered {
		return err
	}
	r := diagnose.Judge(ev)
	r.Node, r.NodeAddresses = f.netns.nodeName(), ownAddresses()
	if err := errors.Join(f.out.print(cmd, r), err); err != nil {
		return err
	}
	return verdictStatus(r.Verdict)
}

// ownAddresses are those of the calling thread's namespace. A report stands without them.
func ownAddresses() []netip.Addr {
	all, _ := net.InterfaceAddrs()
	var own []netip.Addr
	for _, a := range all {
		if p, err := netip.ParsePrefix(a.String()); err == nil && p.Addr().IsGlobalUnicast() {
			own = append(own, p.Addr())
		}
	}
	slices.SortFunc(own, netip.Addr.Compare)
	return slices.Compact(own)
}
