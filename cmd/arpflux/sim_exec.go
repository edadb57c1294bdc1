package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os/exec"

	"github.com/spf13/cobra"

	"github.com/arpflux/arpflux/sim"
)

// The statuses with which a shell reports a command that did not start.
const (
	exitNotExecutable exitStatus = 126
	exitNotFound      exitStatus = 127
)

type simExec struct {
	lab  labFlags
	host string
}

func newSimExecCommand() *cobra.Command {
	var e simExec
	cmd := &cobra.Command{
		Use:   "exec SCENARIO [--host H] -- CMD [ARG...]",
		Short: "Run a command inside a host of a lab",
		Long: `Build a lab, run a command inside one of its hosts, and take the lab down, killing whatever the
command left running there. The command shares this machine's files, and reaches the other hosts
with 'arpflux sim on'.

Exit status: that of the command; 128+N if signal N killed it, 127 if it was not found, 126 if
it could not start, 2 if the lab could not be built.`,
		Example: `  arpflux sim exec flux -- arping -b -c 3 -I eth0 192.0.2.11
  arpflux sim exec flux --host server -- sh`,
		Args: func(cmd *cobra.Command, args []string) error {
			if cmd.ArgsLenAtDash() != 1 || len(args) < 2 {
				return errors.New("give a scenario, then --, then a command, as in 'arpflux sim exec flux -- ip address'")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error { return e.run(cmd, args[0], args[1:]) },
	}
	e.lab.register(cmd)
	cmd.Flags().StringVar(&e.host, "host", "", "run in host `H` (default: the prober)")
	return cmd
}

func (e *simExec) run(cmd *cobra.Command, scenario string, argv []string) (err error) {
	s, err := e.lab.enter(scenario)
	if err != nil {
		return err
	}
	lab, err := sim.Build(cmd.Context(), s, e.lab.options)
	if err != nil {
		return err
	}
	defer func() {
		if closeErr := lab.Close(); closeErr != nil {
			err = closeErr
		}
	}()
	if cmd.Context().Err() != nil {
		return errors.New("interrupted before the command started")
	}
	return runChild(cmd, exec.Command(argv[0], argv[1:]...), func(child *exec.Cmd) (int, error) {
		return lab.Exec(e.host, child)
	})
}

// runChild gives child our streams, and turns its end into our exit status.
func runChild(cmd *cobra.Command, child *exec.Cmd, run func(*exec.Cmd) (int, error)) error {
	child.Stdin, child.Stdout, child.Stderr = cmd.InOrStdin(), cmd.OutOrStdout(), cmd.ErrOrStderr()
	status, err := run(child)
	_, lookup := errors.AsType[*exec.Error](err)
	_, start := errors.AsType[*fs.PathError](err)
	switch {
	case lookup || start:
		printError(cmd.ErrOrStderr(), fmt.Errorf("cannot run %q: %w", child.Args[0], errors.Unwrap(err)))
		if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
			return exitNotFound
		}
		return exitNotExecutable
	case err == nil && status != 0:
		return exitStatus(status)
	}
	return err
}
