package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/host"
	"github.com/arpflux/arpflux/internal/input/snapshot"
	"github.com/arpflux/arpflux/internal/words/safe"
)

const redactKeyVariable = "ARPFLUX_REDACT_KEY"

func newSnapshotCommand() *cobra.Command {
	var (
		netns     netnsFlag
		name, key string
		redact    bool
	)
	cmd := &cobra.Command{
		Use:   "snapshot",
		Short: "Print this host's network configuration as JSON",
		Long: `Print this host's ports, addresses, routes, rules, sysctls, neighbours and RDMA devices as JSON,
for 'arpflux analyze' and 'arpflux probe --inventory'. It needs no privilege and sends nothing.

--redact replaces names and addresses, alike on every host. Its built-in key is public, so it stops
only a casual reader. To publish snapshots, give every host one secret key.`,
		Example: `  arpflux snapshot > gpu07.json
  ` + redactKeyVariable + `=$(cat key) arpflux snapshot --redact > for-the-ticket.json`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("snapshot takes no argument; to save it, run: arpflux snapshot > %s", safe.Shell(args[0]))
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			keyed := cmd.Flags().Changed("redact-key")
			if !keyed && redact {
				key, keyed = os.LookupEnv(redactKeyVariable)
			}
			if keyed && key == "" { // a script failed to find its secret
				return errors.New("the redaction key is empty; make one with: openssl rand -hex 16")
			}
			h, err := netns.readHost(name)
			if err != nil {
				return err
			}
			for _, why := range h.Unknown {
				cmd.PrintErrln("arpflux: recorded as unknown: " + safe.Text(why))
			}
			if redact || keyed {
				h = snapshot.RedactWith(h, key)
			}
			if err := snapshot.Write(cmd.OutOrStdout(), h); err != nil {
				return fmt.Errorf("cannot write the snapshot: %w", err)
			}
			return nil
		},
	}
	netns.register(cmd)
	cmd.Flags().StringVar(&name, "name", "", "call the host `NAME` (default: its host name)")
	cmd.Flags().BoolVar(&redact, "redact", false, "replace names and addresses, keeping subnets and the verdict")
	cmd.Flags().StringVar(&key, "redact-key", "", "redact with this secret `KEY`; --redact also takes it from $"+redactKeyVariable)
	cmd.Flags().Bool("json", false, "no effect: a snapshot is always JSON")
	return cmd
}

// readHost reads the chosen namespace. Another one is named HOST/NAMESPACE unless name is given,
// and has no boot settings: sysctl.d does not reach it.
func (f *netnsFlag) readHost(name string) (h evidence.Host, err error) {
	other := f.cmd.Flags().Changed("netns")
	err = f.do(func() (err error) {
		h, err = host.Read(host.Options{Name: name, Boot: !other})
		return err
	})
	if name == "" {
		h.Name = f.qualify(h.Name)
	}
	return h, err
}
