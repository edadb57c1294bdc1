package main

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func runForPage(t *testing.T, stdin io.Reader, args ...string) (stdout, stderr string, status int) {
	var out, errs strings.Builder
	root := newRootCommand()
	root.SetIn(stdin)
	root.SetOut(&out)
	root.SetErr(&errs)
	status = execute(t.Context(), root, args)
	return out.String(), errs.String(), status
}

func TestHTMLGoesBesideEveryFormat(t *testing.T) {
	path := filepath.Join(t.TempDir(), "report.html")
	for _, format := range []string{"--json", "--brief", "--json=false"} {
		if err := os.WriteFile(path, []byte("<!DOCTYPE html>"+strings.Repeat("old", 1e5)), 0o600); err != nil {
			t.Fatal(err)
		}
		want, _, _ := runForPage(t, nil, "analyze", fluxSnapshot, format)
		got, stderr, status := runForPage(t, nil, "analyze", fluxSnapshot, format, "--html", path)
		html, err := os.ReadFile(path)
		if got != want || stderr != "" || status != 1 || err != nil || !strings.Contains(string(html), "ARP flux") ||
			!strings.HasSuffix(strings.TrimSpace(string(html)), "</html>") {
			t.Errorf("%s: status %d, %v, %s\n%s", format, status, err, stderr, got)
		}
	}
}

func TestHTMLIsRefusedBeforeTheCommandRuns(t *testing.T) {
	dir := t.TempDir()
	capture := filepath.Join(dir, "a.pcap")
	fresh := filepath.Join(dir, "new.html")
	if err := os.WriteFile(capture, []byte("precious"), 0o600); err != nil {
		t.Fatal(err)
	}
	for want, args := range map[string][]string{
		"cannot write":       {"probe", "--html", filepath.Join(dir, "absent", "a.html")},
		"a folder":           {"probe", "--html", dir},
		"is not a page":      {"probe", "--html", capture},
		"name of a file":     {"probe", "--html", "--json"},
		"its own file":       {"probe", "--html", fresh, "--pcap", fresh},
		"leave out --html":   {"probe", "--html", fresh, "--dry-run"},
		"only with --verify": {"fix", "--html", fresh},
		"one scenario":       {"run", "--html", fresh, "flux", "fixed"},
		"the command ran":    {"probe", "--html", fresh},
	} {
		// A stand-in, so that a broken guard sends nothing.
		cmd := &cobra.Command{
			Use: args[0], SilenceUsage: true, SilenceErrors: true,
			RunE: func(*cobra.Command, []string) error { return errors.New("the command ran") },
		}
		cmd.Flags().Bool("dry-run", false, "")
		cmd.Flags().String("pcap", "", "")
		new(output).register(cmd)
		cmd.SetArgs(args[1:])
		err := cmd.Execute()
		kept, _ := os.ReadFile(capture)
		if left, _ := os.ReadDir(dir); err == nil || !strings.Contains(err.Error(), want) ||
			string(kept) != "precious" || len(left) != 1 {
			t.Errorf("%q: %v; the folder has %v", args, err, left)
		}
	}
}

// remover takes a folder away when it is first read, which is after the flags were checked.
type remover string

func (dir remover) Read([]byte) (int, error) {
	_ = os.RemoveAll(string(dir))
	return 0, io.EOF
}

func TestAnUnwritablePageKeepsTheReport(t *testing.T) {
	dir := t.TempDir()
	snapshot, err := os.Open(fluxSnapshot)
	if err != nil {
		t.Fatal(err)
	}
	defer snapshot.Close()
	stdout, stderr, status := runForPage(t, io.MultiReader(remover(dir), snapshot),
		"analyze", "-", "--html", filepath.Join(dir, "a.html"))
	if !strings.HasPrefix(stdout, "FAULT") || !strings.Contains(stderr, "cannot write") || status != 2 {
		t.Errorf("status %d\n%s\n%s", status, stdout, stderr)
	}
}
