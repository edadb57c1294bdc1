package main

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/fix/twin"
	"github.com/arpflux/arpflux/internal/input"
	"github.com/arpflux/arpflux/internal/words/safe"
)

func newSimNewCommand() *cobra.Command {
	var (
		hosts, ports int
		from         []string
	)
	cmd := &cobra.Command{
		Use:   "new [--hosts N --ports P | --from SNAPSHOT...]",
		Short: "Print a scenario: a starter, or the twin of real hosts",
		Long: `Print a scenario that runs as it is. In a starter, the first host probes the others, whose ports
share one subnet and have the kernel's default settings.

--from makes the twin of real hosts instead, from snapshots, folders of them or pasted text; - is
standard input. What it cannot carry over is listed in comments, and on standard error.`,
		Example: `  arpflux sim new --hosts 4 --ports 8 > lab.yaml
  arpflux sim new --from gpu07.json gpu08.json > twin.yaml && arpflux sim run twin.yaml`,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var text string
			switch {
			case len(from) > 0 && (cmd.Flags().Changed("hosts") || cmd.Flags().Changed("ports")):
				return errors.New("a twin has the hosts and ports of its snapshots: leave out --hosts and --ports")
			case len(from) > 0:
				text, err = twinOf(cmd, append(from, args...))
			case len(args) > 0:
				return fmt.Errorf("to make a twin of %q, put --from before it; to save a scenario, redirect the output", args[0])
			default:
				text, err = twin.Starter(hosts, ports)
			}
			if err != nil {
				return err
			}
			if _, err := fmt.Fprint(cmd.OutOrStdout(), text); err != nil {
				return fmt.Errorf("cannot print the scenario: %w", err)
			}
			return nil
		},
	}
	cmd.Flags().IntVar(&hosts, "hosts", 2, "`N` hosts, counting the prober")
	cmd.Flags().IntVar(&ports, "ports", 2, "`P` ports on each host but the prober")
	cmd.Flags().StringArrayVar(&from, "from", nil, "make the twin of the hosts in `SNAPSHOT`, and in any further arguments")
	return cmd
}

// twinOf fails if any file does: a twin that silently lacked a host would mislead.
func twinOf(cmd *cobra.Command, paths []string) (string, error) {
	var hosts []evidence.Host
	for i, path := range paths {
		if slices.Contains(paths[:i], path) {
			continue
		}
		found, err := hostsIn(cmd, path)
		if err != nil {
			return "", err
		}
		for _, h := range found { // a file may also lie in a folder that was named
			if !slices.ContainsFunc(hosts, func(o evidence.Host) bool { return o.Name == h.Name && sameFile(o.Source, h.Source) }) {
				hosts = append(hosts, h)
			}
		}
	}
	t, err := twin.New(hosts, nil)
	if err != nil {
		return "", err
	}
	for _, note := range t.Notes {
		cmd.PrintErrln("arpflux: " + safe.Text(note))
	}
	return t.YAML, nil
}

func sameFile(a, b string) bool {
	x, errX := os.Stat(a)
	y, errY := os.Stat(b)
	return errX == nil && errY == nil && os.SameFile(x, y)
}

func hostsIn(cmd *cobra.Command, path string) ([]evidence.Host, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return input.Snapshots([]string{path})
	}
	ev, err := input.Reader{Stdin: cmd.InOrStdin()}.Read(cmd.Context(), []string{path})
	if err == nil && len(ev.Hosts) == 0 {
		err = fmt.Errorf("%q describes no host: give the output of 'arpflux snapshot', or at least that of 'ip address'", path)
	}
	return ev.Hosts, err
}
