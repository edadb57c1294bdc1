package main

import (
	"errors"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/arpflux/arpflux/internal/input"
	"github.com/arpflux/arpflux/internal/words/nodeset"
)

func newAnalyzeCommand() *cobra.Command {
	var out output
	var sets []string
	cmd := &cobra.Command{
		Use:   "analyze FILE...",
		Short: "Judge captures, snapshots and pasted text together",
		Long: `Judge captures, snapshots and pasted text together, and send nothing.

A FILE is a pcap or pcapng capture, a snapshot, or text with the output of tools such as ip, sysctl,
tcpdump and rping; its kind is told from its content. It may be compressed with gzip or zstd, and -
is standard input. On a live pipe, Ctrl-C ends the reading and prints the report.

For a cluster, give folders or tar files of snapshots and saved reports, or the output of clush, pdsh
or srun --label. Keep their standard error, or give --nodes, so that a node that failed is listed.

Exit status: 0 nothing wrong in what was seen, 1 a fault, 2 could not run, 3 inconclusive.`,
		Example: `  arpflux analyze client.pcap server.pcapng.gz
  arpflux analyze thread.txt
  clush -a arpflux snapshot 2>&1 | arpflux analyze -
  sudo tcpdump -U -i eth0 -w - | arpflux analyze -`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("name a file to judge, or - for standard input")
			}
			var nodes []string
			for _, set := range sets {
				more, err := nodeset.Expand(set)
				if err != nil {
					return err
				}
				nodes = append(nodes, more...)
			}
			if os.Getenv("GOGC") == "" { // a fleet's evidence stays live to the end, and the default would double it
				debug.SetGCPercent(60)
			}
			bar := newProgress(cmd.ErrOrStderr())
			r, err := input.Reader{Stdin: cmd.InOrStdin(), Progress: bar.show}.Judge(cmd.Context(), args, nodes)
			bar.clear()
			if err != nil {
				return err
			}
			return out.conclude(cmd, r)
		},
	}
	cmd.Flags().StringArrayVar(&sets, "nodes", nil, "the `NODES` that should have reported, such as 'gpu[01-64]'")
	out.register(cmd)
	return cmd
}
