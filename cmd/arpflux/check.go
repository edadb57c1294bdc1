package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/host"
)

func newCheckCommand() *cobra.Command {
	var (
		out   output
		netns netnsFlag
	)
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Predict this host's faults from its settings; sends nothing",
		Long: `Predict from this host's addresses, routes, rules and sysctls which of its ports would answer
for each address. It sends nothing and needs no privilege. It assumes that one subnet is one
segment; 'arpflux probe' with no target finds the real wiring.

Exit status: 0 no fault predicted, 1 a fault, 2 could not run, 3 inconclusive.`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("check judges this host, and takes no argument such as %q; "+
					"'arpflux probe' takes a target, and 'arpflux analyze' a file", args[0])
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			h, err := netns.readHost("")
			if err != nil {
				return err
			}
			r := diagnose.Judge(evidence.Evidence{Hosts: []evidence.Host{h}})
			r.Node = h.Name
			err = netns.do(func() error {
				r.NodeAddresses = host.GlobalAddresses()
				return nil
			})
			if err != nil {
				return err
			}
			return out.conclude(cmd, r)
		},
	}
	netns.register(cmd)
	out.register(cmd)
	return cmd
}
