package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/spf13/cobra"

	"github.com/arpflux/arpflux/internal/input/target"
	"github.com/arpflux/arpflux/probe"
)

// sampleFlags bound the load when every node of a fleet probes at once.
type sampleFlags struct {
	peers    bool
	sample   int
	rotation uint64
	jitter   durationFlag
}

func (f *sampleFlags) register(cmd *cobra.Command) {
	fs := cmd.Flags()
	fs.BoolVar(&f.peers, "peers", false, "probe the hosts of --inventory, at every address that is on-link here")
	fs.IntVar(&f.sample, "sample", 0, "probe only `N` of the targets' hosts, or of those in --inventory")
	fs.Uint64Var(&f.rotation, "rotation", 0, "which sample to take; give all nodes one `NUMBER` (default: the minute since 1970)")
	fs.Var(&f.jitter, "jitter", "first wait for a random part of this `TIME`")
}

// choose sets cfg's targets, or else has the host test itself.
func (f *probeFlags) choose(cmd *cobra.Command, cfg *probe.Config, given bool) error {
	s := &f.fleet
	sampled := cmd.Flags().Changed("sample")
	fromInventory := s.peers || sampled && !given
	switch {
	case sampled && s.sample < 1:
		return fmt.Errorf("--sample %d is out of range: give 1 or more hosts", s.sample)
	case given && len(cfg.Targets) == 0: // a list that a script left empty must not turn into a test of this host
		return errors.New("the targets come to no address: check the files that list them")
	case s.peers && given:
		return errors.New("--peers takes the targets from --inventory: leave out either it or the targets")
	case fromInventory && len(cfg.Inventory) == 0:
		return errors.New("--peers and --sample need the fleet's snapshots: add --inventory FOLDER")
	case !given && !fromInventory && len(cfg.Inventory) > 0:
		return errors.New("--inventory describes targets, and none is given: add --peers to probe all of its hosts, or --sample N for some")
	case given && !sampled:
		return nil
	}
	self, err := f.netns.readHost("")
	if err != nil {
		return err
	}
	var nodes []target.Node
	switch {
	case fromInventory:
		nodes = target.Peers(cfg.Inventory, self, cfg.Ports)
	case given:
		nodes = target.Group(cfg.Targets, cfg.Labels, cfg.Inventory, self)
	default:
		cfg.Self = &self
		return nil
	}
	if !cmd.Flags().Changed("rotation") {
		s.rotation = uint64(time.Now().Unix() / 60)
	}
	if cfg.Targets = target.Sample(nodes, s.sample, s.rotation, self.Name); len(cfg.Targets) == 0 {
		return errors.New("no other host has an IPv4 address that is on-link here: check the inventory or the targets, and -I")
	}
	if sampled && s.sample < len(nodes)-1 {
		cfg.Notes = append(cfg.Notes, fmt.Sprintf("This is a sample of %d among %d hosts, for --rotation %d.", s.sample, len(nodes), s.rotation))
	}
	return nil
}

// wait spreads the nodes' starts.
func (f *sampleFlags) wait(ctx context.Context) {
	if f.jitter > 0 {
		select {
		case <-ctx.Done():
		case <-time.After(rand.N(f.jitter.value())):
		}
	}
}
