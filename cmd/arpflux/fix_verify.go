package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/arpflux/arpflux/internal/fix"
	"github.com/arpflux/arpflux/internal/fix/twin"
)

// verifyChildCommand is the hidden command under 'sim' that 'fix --verify' runs as its child.
const verifyChildCommand = "verify-child"

// verifyFix is 'fix --verify', once the script has been written.
func verifyFix(cmd *cobra.Command, out *output, plan fix.Plan, options fix.Options, script string) error {
	request := twin.Request{Plan: plan, Options: options, Script: script}
	proof, err := twin.VerifyInChild(cmd.Context(), request, cmd.ErrOrStderr(), "sim", verifyChildCommand)
	if err != nil {
		return silenceReported(err)
	}
	out.keep(proof.Report())
	if err := printProof(cmd, out, request, proof); err != nil {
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

// printProof prints the script only if the twin has shown it to work, since it may be piped to sh.
func printProof(cmd *cobra.Command, out *output, request twin.Request, proof twin.Proof) error {
	var err error
	switch {
	case out.json:
		err = proof.WriteJSON(cmd.OutOrStdout())
	case out.brief:
		_, err = fmt.Fprintln(cmd.OutOrStdout(), proof.Brief(request.Plan))
	case proof.Safe():
		_, err = fmt.Fprint(cmd.OutOrStdout(), request.Script)
		cmd.PrintErr(proof.Text())
	default:
		cmd.PrintErr(proof.Text())
		cmd.PrintErrln("No script is printed. To see it all the same, leave out --verify.")
	}
	return err
}

func newVerifyChildCommand() *cobra.Command {
	return &cobra.Command{
		Use:    verifyChildCommand,
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return silenceReported(twin.Serve(cmd.Context(), cmd.InOrStdin(), cmd.OutOrStdout()))
		},
	}
}

func silenceReported(err error) error {
	if errors.Is(err, twin.ErrReported) {
		return exitCannotRun
	}
	return err
}
