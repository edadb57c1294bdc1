package main

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/arpflux/arpflux/internal/fix"
	"github.com/arpflux/arpflux/internal/words/safe"
)

type fixFlags struct {
	out                  output
	netns                netnsFlag
	host, format         string
	segments             []string
	egress, undo, verify bool
}

func newFixCommand() *cobra.Command {
	var f fixFlags
	cmd := &cobra.Command{
		Use:   "fix [SNAPSHOT]",
		Short: "Print the smallest fix; never apply it",
		Long: `Print the smallest change that gives every IPv4 address exactly its own port. It never applies it.

It reads this host, or a SNAPSHOT, or pasted text that says enough; - is standard input. Save a
snapshot first: --undo and --format need the state from before the fix.

Exit status: 0 a fix was printed or none is needed, 1 only a change by hand helps, 2 could not run,
3 settings are unknown.`,
		Example: `  arpflux snapshot > before.json
  arpflux fix before.json --verify          try it on a twin of the host
  arpflux fix before.json > fix.sh          read it, then: sudo sh fix.sh
  arpflux fix before.json --format sysctl   make it last`,
		RunE: f.run,
	}
	f.out.register(cmd)
	f.netns.register(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&f.egress, "egress", false, "also make each address leave by its own port")
	flags.BoolVar(&f.undo, "undo", false, "print the way back, given the state from before the fix")
	flags.BoolVar(&f.verify, "verify", false, "try the script on a twin of the host")
	flags.StringVar(&f.format, "format", string(fix.Sh), "write it as `F`: sh, sysctl, netplan, networkd, nmcli, ifcfg or cni")
	flags.StringVar(&f.host, "host", "", "fix the host `NAME`, where the text describes several")
	flags.StringArrayVar(&f.segments, "segment", nil, "these `PORTS`, as in eth0,eth1, share a segment whatever their subnets; repeatable")
	return cmd
}

func (f *fixFlags) check(cmd *cobra.Command, args []string) error {
	switch {
	case len(args) > 1:
		return errors.New("fix takes one snapshot: run it once for each host")
	case len(args) == 1 && cmd.Flags().Changed("netns"):
		return errors.New("give either --netns or a snapshot")
	case len(args) == 0 && f.host != "":
		return errors.New("--host picks a host out of a file: name the file too")
	case !slices.Contains(fix.Formats(), fix.Format(f.format)):
		return fmt.Errorf("unknown format %q: use one of %s", f.format, fix.Formats())
	case f.verify && (f.undo || fix.Format(f.format) != fix.Sh):
		return errors.New("--verify tries only the script of the fix: leave out --undo and --format")
	}
	return nil
}

func (f *fixFlags) run(cmd *cobra.Command, args []string) error {
	if err := f.check(cmd, args); err != nil {
		return err
	}
	h, err := f.readHost(cmd, args)
	if err != nil {
		return err
	}
	if h.Redacted != "" && !f.verify {
		return errors.New("the snapshot is redacted, so a fix would name the wrong ports and addresses: run fix on the host, or try it with --verify")
	}
	options := fix.Options{Egress: f.egress}
	if options.Wiring, err = parseSegments(&h, f.segments); err != nil {
		return err
	}
	plan, format := fix.Search(&h, options), fix.Format(f.format)
	if format != fix.Sh {
		plan = plan.Lasting(options)
	}
	rendered, err := plan.Render(format, f.undo)
	if err != nil {
		return err
	}
	if f.verify {
		return verifyFix(cmd, &f.out, plan, options, rendered.Text)
	}
	if err := f.print(cmd, plan, rendered); err != nil {
		return fmt.Errorf("cannot print the fix: %w", err)
	}
	switch status := plan.Status(); {
	case status == fix.Unknown:
		return exitInconclusive
	case status == fix.ByHand && !f.undo && plan.Empty():
		return exitFault
	default:
		return nil
	}
}

func (f *fixFlags) print(cmd *cobra.Command, plan fix.Plan, rendered fix.Output) (err error) {
	text, w := rendered.Text, cmd.OutOrStdout()
	switch {
	case f.out.json:
		if text, err = plan.JSON(fix.Format(f.format), f.undo, rendered); err != nil {
			return err
		}
	case f.out.brief:
		text = fmt.Sprintf("%s: settings %d, tables %d, warnings %d\n", plan.Status(), len(plan.Settings), len(plan.Tables), len(rendered.Warnings))
	}
	if _, err := fmt.Fprint(w, text); err != nil {
		return err
	}
	// Whoever sends the text to a file or a shell would not see the warnings in it.
	if file, ok := w.(*os.File); f.out.text() && (!ok || !term.IsTerminal(int(file.Fd()))) {
		for _, warning := range rendered.Warnings {
			cmd.PrintErrln("arpflux: " + safe.Text(warning))
		}
	}
	return nil
}
