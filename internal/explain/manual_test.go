package explain

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite docs/findings.md")

// preface has ´ where the page has a backtick, which a raw string cannot hold.
const preface = `# Findings and errors

<!-- Made from internal/finding and internal/explain/data by: go test ./internal/explain -update -->

When a report names a finding, or an RDMA program prints an error, ask ´arpflux explain´ what it
means. It prints the matching entry of this page: the likely causes, and the command that tells them
apart.

    arpflux explain arp-flux
    arpflux explain cma event RDMA_CM_EVENT_ADDR_ERROR, error -19
    dmesg | arpflux explain -

You can give it finding IDs, or an error message with or without quotes. With ´-´ it reads up to
16 MB of standard input, and with no argument it lists the IDs. It exits 0, or 2 if it does not know
what you gave it.

An error message alone never proves ARP flux. The messages here were taken from the programs' sources
and from public reports, and were not produced on RDMA hardware. The order of the causes is a
judgement.

For scripts, ´--json´ prints the schema ´arpflux.explain/1´. Each item of ´explanations[]´ has
´subject´ (´finding´ or ´error´), ´id´, ´title´, ´meaning´, ´causes[]´, ´next´ and ´tells´. Where they
apply, it also has ´impact´, ´see[]´ and ´messages[]´, whose items have ´detail´ and ´address´.
`

func manual() string {
	var b strings.Builder
	quoted := regexp.MustCompile(`(^|[ (])(?:"(sysctl [^"]+)"|'([^']+)')`)
	code := func(s string) string { return quoted.ReplaceAllString(s, "$1`$2$3`") }
	link := func(id string) string { return fmt.Sprintf("[%s](#%[1]s)", id) }
	section := func(e Entry) {
		fmt.Fprintf(&b, "\n### %s\n\n", e.ID)
		wrap(&b, "", "**"+e.Title+".** "+code(e.Meaning)+" "+e.Impact)
		b.WriteString("\n")
		for i, cause := range e.Causes {
			wrap(&b, fmt.Sprintf("%d. ", i+1), code(cause))
		}
		fmt.Fprintf(&b, "\n```sh\n%s\n```\n\n", strings.ReplaceAll(e.Next, "; ", "\n"))
		wrap(&b, "", code(e.Tells))
	}
	b.WriteString(strings.ReplaceAll(preface, "´", "`"))
	b.WriteString("\n## Findings\n\nEach has its causes, likeliest first, and the command that tells them apart.\n")
	for _, e := range Findings() {
		section(e)
	}
	b.WriteString("\n## Messages\n\nOther events and statuses in the same forms are decoded too.\n\n")
	b.WriteString("| from | example | see |\n|---|---|---|\n")
	for _, m := range messages().messages {
		if m.Example != "" && m.Role != roleAlone {
			f := failureOf(cmp.Or(m.Is, m.Error))
			fmt.Fprintf(&b, "| %s | `%s` | %s |\n", m.From, m.Example, link(cmp.Or(f.As, f.ID)))
		}
	}
	b.WriteString("| mlx5 | `got completion with error:` or `dump error cqe`, and rows of hexadecimal |")
	b.WriteString(" by its syndrome |\n")
	b.WriteString("\n## Errors that name no finding\n")
	for _, f := range failures() {
		if f.As == "" {
			section(f.Entry)
		}
	}
	return b.String()
}

func TestManualIsCurrent(t *testing.T) {
	const path = "../../docs/findings.md"
	if *update {
		if err := os.WriteFile(path, []byte(manual()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(path); err != nil || string(got) != manual() {
		t.Errorf("%s is out of date (%v); run: go test ./internal/explain -update", path, err)
	}
}
