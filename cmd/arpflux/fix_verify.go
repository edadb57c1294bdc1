package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/arpflux/arpflux/internal/fix"
	"github.com/arpflux/arpflux/internal/fix/twin"
	"github.com/arpflux/arpflux/sim/simtest"
)

const trialCommand = "verify-trial"

// verifyFix prints the script only if the twin has shown it to work, since it may be piped to sh.
func verifyFix(cmd *cobra.Command, out *output, plan fix.Plan, options fix.Options, script string) error {
	proof, err := holdTrial(cmd, twin.Trial{Plan: plan, Options: options, Script: script})
	if err != nil {
		return err
	}
	out.keep(proof.Report())
	switch w := cmd.OutOrStdout(); {
	case out.json:
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		err = encoder.Encode(proof)
	case out.brief:
		_, err = fmt.Fprintf(w, "%s: settings %d, tables %d\n", proof.Outcome, len(plan.Settings), len(plan.Tables))
	case proof.Safe():
		_, err = fmt.Fprint(w, script)
		cmd.PrintErr(proof.Text())
	default:
		cmd.PrintErr(proof.Text())
		cmd.PrintErrln("No script is printed. To see it all the same, leave out --verify.")
	}
	if err != nil {
		return fmt.Errorf("cannot print the fix: %w", err)
	}
	switch proof.Outcome {
	case twin.Healed, twin.NoFault:
		return nil
	case twin.NotHealed, twin.Partly:
		return exitFault
	default:
		return exitInconclusive
	}
}

// holdTrial uses a second process, because entering a user namespace restarts the program, and
// this one has read its input: standard input, or a host that only it may see.
func holdTrial(cmd *cobra.Command, trial twin.Trial) (proof twin.Proof, err error) {
	if runtime.GOOS != "linux" {
		return proof, simtest.Enter() // says that labs need Linux
	}
	in, err := json.Marshal(trial)
	if err != nil {
		return proof, err
	}
	child := exec.CommandContext(cmd.Context(), "/proc/self/exe", "sim", trialCommand)
	child.Args[0], child.Stdin, child.Stderr = os.Args[0], bytes.NewReader(in), cmd.ErrOrStderr()
	child.Cancel = func() error { return child.Process.Signal(syscall.SIGTERM) }
	printed, err := child.Output()
	switch {
	case cmd.Context().Err() != nil:
		return proof, errors.New("interrupted before the fix was verified")
	case child.ProcessState.ExitCode() == int(exitCannotRun): // it has said why
		return proof, exitCannotRun
	case err != nil:
		return proof, fmt.Errorf("cannot run the twin: %w", err)
	}
	return proof, json.Unmarshal(printed, &proof)
}

// newTrialCommand is the other end of holdTrial.
func newTrialCommand() *cobra.Command {
	return &cobra.Command{
		Use: trialCommand, Hidden: true, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := simtest.Enter(); err != nil {
				return err
			}
			var trial twin.Trial
			if err := json.NewDecoder(cmd.InOrStdin()).Decode(&trial); err != nil || trial.Plan.Host == nil {
				return errors.Join(errors.New("this command is a part of 'arpflux fix --verify': run that"), err)
			}
			proof, err := twin.Verify(cmd.Context(), trial)
			if cmd.Context().Err() != nil {
				return exitCannotRun
			} else if err != nil {
				return err
			}
			return json.NewEncoder(cmd.OutOrStdout()).Encode(proof)
		},
	}
}
