package manpage

import (
	"maps"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"github.com/arpflux/arpflux/internal/testlab"
)

func TestHelpSurvivesRendering(t *testing.T) {
	hard := []string{".so /etc/passwd", `'quoted' "twice" a\fBb`, "*.yaml arp_ignore <x> ~/^ `date` --flag"}
	run := func(*cobra.Command, []string) {}
	root := &cobra.Command{Use: "tool", Short: "Do things"}
	sub := &cobra.Command{
		Use: "go FILE", Short: "Go", Long: "First.\n\nExit status: 0 fine.",
		Example: strings.Join(hard, "\n"), Run: run,
	}
	sub.Flags().IntP("count", "c", 3, "ask `N` times")
	root.AddCommand(sub, &cobra.Command{Use: "secret", Hidden: true, Run: run})

	pages := Pages(root, "tool 1.0", time.Unix(0, 0))
	if names := slices.Sorted(maps.Keys(pages)); !slices.Equal(names, []string{"tool-go.1", "tool.1"}) {
		t.Fatalf("the pages are %v", names)
	}
	mandoc := exec.Command(testlab.Tool(t, "mandoc"), "-T", "ascii", "-W", "warning")
	mandoc.Stdin = strings.NewReader(pages["tool-go.1"])
	out, err := mandoc.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	text := regexp.MustCompile(".\b").ReplaceAllString(string(out), "") // bold is overstruck
	usual := []string{"tool go FILE", "EXIT STATUS", "-c, --count N", "ask N times (default 3)", "tool(1)"}
	for _, want := range append(hard, usual...) {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from:\n%s", want, text)
		}
	}
}
