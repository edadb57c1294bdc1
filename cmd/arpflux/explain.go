package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/arpflux/arpflux/internal/explain"
)

const (
	explainSchema = "arpflux.explain/1"
	maxExplained  = 16 << 20
)

func newExplainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain [WHAT...]",
		Short: "Explain a finding ID or an RDMA error message",
		Long: `Give the meaning of a finding ID or an RDMA error message, its likely causes in order, and the
command that tells them apart. With no argument, list the IDs; with -, read standard input.

It knows the errors of rping, ucmatose, udaddy, perftest, uDAPL, ibacm, ib_acme, mlx5, NCCL, UCX
and libfabric.`,
		Example: `  arpflux explain arp-flux
  arpflux explain cma event RDMA_CM_EVENT_ADDR_ERROR, error -19
  dmesg | arpflux explain -`,
		DisableFlagParsing: true, // a message has words like -19
		RunE:               runExplain,
	}
	cmd.Flags().Bool("json", false, "print the explanations as JSON, and nothing else")
	return cmd
}

func runExplain(cmd *cobra.Command, args []string) error {
	var words []string
	asJSON := false
flags:
	for i, arg := range args {
		switch {
		case arg == "--":
			words = append(words, args[i+1:]...)
			break flags
		case arg == "--json", arg == "--json=true", arg == "--json=false":
			asJSON = arg != "--json=false"
		case arg == "--help", arg == "-h":
			return cmd.Help()
		case strings.HasPrefix(arg, "--") && len(args) <= 2 && !strings.ContainsAny(arg, " \n"):
			return fmt.Errorf("unknown flag: %s; see 'arpflux explain --help'", arg)
		default:
			words = append(words, arg)
		}
	}
	found, text, err := explanations(cmd.InOrStdin(), words)
	if err != nil {
		return err
	}
	if asJSON {
		out := json.NewEncoder(cmd.OutOrStdout())
		out.SetIndent("", "  ")
		out.SetEscapeHTML(false)
		err = out.Encode(struct {
			Schema       string                `json:"schema"`
			Explanations []explain.Explanation `json:"explanations"`
		}{explainSchema, found})
	} else {
		_, err = io.WriteString(cmd.OutOrStdout(), text)
	}
	if err != nil {
		return fmt.Errorf("cannot print the explanation: %w", err)
	}
	return nil
}

func explanations(stdin io.Reader, words []string) (found []explain.Explanation, text string, err error) {
	if len(words) == 0 {
		for _, e := range explain.Findings() {
			found = append(found, explain.Explanation{Subject: explain.SubjectFinding, Entry: e})
		}
		return found, explain.List(), nil
	}
	what := strings.Join(words, " ")
	if slices.Equal(words, []string{"-"}) {
		data, err := io.ReadAll(io.LimitReader(transform.NewReader(stdin, unicode.BOMOverride(transform.Nop)), maxExplained+1))
		if err != nil {
			return nil, "", fmt.Errorf("cannot read standard input: %w", err)
		}
		if len(data) > maxExplained {
			return nil, "", errors.New("standard input is above 16 MB; give a whole log to 'arpflux analyze'")
		}
		what = string(data)
	}
	found, err = explain.Lookup(what)
	return found, explain.Text(found), err
}
