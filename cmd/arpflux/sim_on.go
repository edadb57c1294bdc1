package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/arpflux/arpflux/internal/host/ns"
)

func newSimOnCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "on HOST -- CMD [ARG...]",
		Short: "From inside a lab, run a command in another of its hosts",
		Long: `From a shell or script that 'sim exec' started, run a command in any host of the same lab.
The command ends with the lab at the latest.

Exit status: as for 'sim exec'.`,
		Example: `  sudo arpflux sim exec fixed --rdma rxe -- sh -c '
    arpflux sim on server -- rping -s &
    sleep 2; rping -c -a 192.0.2.10 -C 3 -v'`,
		Args: func(cmd *cobra.Command, args []string) error {
			if cmd.ArgsLenAtDash() != 1 || len(args) < 2 {
				return errors.New("give a host, then --, then a command, as in 'arpflux sim on server -- ip address'")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error { return runOn(cmd, args[0], args[1:]) },
	}
}

func runOn(cmd *cobra.Command, host string, argv []string) error {
	n, labEnded, err := ns.Join(host)
	if unknown, ok := errors.AsType[*ns.UnknownNameError](err); ok {
		const shown = 10
		slices.Sort(unknown.Known)
		if len(unknown.Known) > shown {
			unknown.Known = append(unknown.Known[:shown], "...")
		}
		return fmt.Errorf("the lab has no host %q: it has %s", host, strings.Join(unknown.Known, ", "))
	} else if err != nil {
		return fmt.Errorf("%w: 'sim on' works under 'sim exec', as in 'arpflux sim exec flux -- sh'", err)
	}
	defer n.Close()

	// Not cmd's context: signals are passed on, and the command decides what they mean.
	ctx, kill := context.WithCancel(context.Background())
	defer kill()
	go func() {
		<-labEnded
		kill()
	}()
	return runChild(cmd, exec.CommandContext(ctx, argv[0], argv[1:]...), n.Visit)
}
