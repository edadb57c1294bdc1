package main

import (
	"fmt"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/arpflux/arpflux/internal/host/ns"
	"github.com/arpflux/arpflux/sim"
	"github.com/arpflux/arpflux/sim/simtest"
)

func newSimCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sim",
		Short: "Build a private lab of multi-port hosts, without root",
		Long: `Build a private lab of multi-port hosts from network namespaces. The real kernel answers ARP,
and an emulated responder answers RDMA CM; with --rdma rxe the kernel answers that too. Nothing
touches this machine's own network.

A SCENARIO is a built-in name or a YAML file.`,
		Example: `  arpflux sim run flux
  arpflux sim exec flux --host server -- ip address`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cmd.PrintErr(cmd.UsageString())
			return exitCannotRun
		},
	}
	cmd.AddCommand(newSimListCommand(), newSimNewCommand(), newVerifyChildCommand(), newSimRunCommand(), newSimExecCommand(), newSimOnCommand(), newSimSchemaCommand())
	return cmd
}

func newSimListCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "List the built-in scenarios",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			w := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
			for _, name := range sim.Builtins() {
				s, err := sim.Load(name)
				if err != nil {
					return err
				}
				fmt.Fprintf(w, "%s\t%s\n", name, s.Description)
			}
			return w.Flush()
		},
	}
}

func newSimSchemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "schema",
		Short:   "Print the JSON Schema of scenarios, for editors and linters",
		Example: "  arpflux sim schema > scenario.schema.json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := cmd.OutOrStdout().Write(sim.JSONSchema())
			return err
		},
	}
}

// labFlags holds the flags of every command that builds a lab.
type labFlags struct {
	rdma    string
	options sim.Options // set by enter
}

func (f *labFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.rdma, "rdma", sim.Emulated.String(), "`WHO` answers CM: emulated, or rxe for the kernel's Soft-RoCE (needs root)")
}

// elevate gets the privilege to build a lab, which may restart the program. It comes before any
// scenario is loaded, because one that comes through a pipe can be read only once.
func (f *labFlags) elevate() (denied, err error) {
	if err := f.options.RDMA.UnmarshalText([]byte(f.rdma)); err != nil {
		return nil, fmt.Errorf("--rdma: %w", err)
	}
	if f.options.RDMA == sim.Emulated { // a user namespace gives no right to add RDMA devices
		denied = simtest.Enter()
	}
	ns.OfferSelf("arpflux")
	return denied, nil
}

// enter elevates, and loads the scenario.
func (f *labFlags) enter(scenario string) (*sim.Scenario, error) {
	denied, err := f.elevate()
	if err != nil {
		return nil, err
	}
	s, err := sim.Load(scenario)
	if err != nil {
		return nil, err
	}
	return s, denied
}
