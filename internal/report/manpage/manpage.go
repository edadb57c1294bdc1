// Package manpage writes a man page for each command of a cobra tree. cobra's own writer reads help
// as Markdown, which eats the * and _ of shell examples and sysctl names.
package manpage

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// Pages returns section 1 pages by file name, for root and every command under it that help lists.
func Pages(root *cobra.Command, source string, date time.Time) map[string]string {
	pages := map[string]string{}
	day := date.UTC().Format(time.DateOnly)
	var walk func(*cobra.Command)
	walk = func(cmd *cobra.Command) {
		var p page
		fmt.Fprintf(&p, ".TH %s 1 %s \"%s\"\n", strings.ToUpper(name(cmd)), day, escape(source))
		p.WriteString(".nh\n.ad l\n") // Hyphens and padding would spoil what is pasted.
		p.command(cmd)
		pages[name(cmd)+".1"] = p.String()
		for _, sub := range subcommands(cmd) {
			walk(sub)
		}
	}
	walk(root)
	return pages
}

func name(cmd *cobra.Command) string { return strings.ReplaceAll(cmd.CommandPath(), " ", "-") }

func subcommands(cmd *cobra.Command) []*cobra.Command {
	return slices.DeleteFunc(slices.Clone(cmd.Commands()), func(c *cobra.Command) bool { return !c.IsAvailableCommand() })
}

// escape keeps characters as typed, so that they can be pasted into a shell.
var escape = strings.NewReplacer(
	`\`, `\e`,
	"-", `\-`,
	"'", `\(aq`,
	"`", `\(ga`,
	`"`, `\(dq`,
	"~", `\(ti`,
	"^", `\(ha`,
	"\t", "    ",
).Replace

// page collects the roff source of one man page.
type page struct{ strings.Builder }

func (p *page) command(cmd *cobra.Command) {
	cmd.InitDefaultHelpFlag()
	fmt.Fprintf(p, ".SH NAME\n%s \\- %s\n.SH SYNOPSIS\n", name(cmd), escape(cmd.Short))
	path := cmd.CommandPath()
	arguments := strings.TrimPrefix(cmd.UseLine(), path)
	if cmd.HasAvailableSubCommands() {
		arguments = " COMMAND" + arguments
	}
	fmt.Fprintf(p, "\\fB%s\\fR%s\n", escape(path), escape(arguments))

	p.description(cmd)
	for i, sub := range subcommands(cmd) {
		if i == 0 {
			p.WriteString(".SH COMMANDS\n")
		}
		fmt.Fprintf(p, ".TP\n.BR %s (1)\n", escape(name(sub)))
		p.text(sub.Short)
	}
	p.WriteString(".SH OPTIONS\n")
	cmd.LocalFlags().VisitAll(p.flag)
	cmd.InheritedFlags().VisitAll(p.flag)
	if cmd.Example != "" {
		p.WriteString(".SH EXAMPLES\n")
		p.verbatim(cmd.Example)
	}
	if cmd.HasParent() {
		fmt.Fprintf(p, ".SH SEE ALSO\n.BR %s (1)\n", escape(name(cmd.Parent())))
	}
}

func (p *page) description(cmd *cobra.Command) {
	long := strings.TrimSpace(cmd.Long)
	if long == "" {
		long = cmd.Short + "."
	}
	p.WriteString(".SH DESCRIPTION\n")
	for i, paragraph := range strings.Split(long, "\n\n") {
		if status, ok := strings.CutPrefix(paragraph, "Exit status: "); ok {
			p.WriteString(".SH EXIT STATUS\n")
			paragraph = status
		} else if i > 0 {
			p.WriteString(".PP\n")
		}
		if strings.Contains(paragraph, "  ") || strings.Contains(paragraph, "\t") { // a table or an example
			p.verbatim(paragraph)
		} else {
			p.text(paragraph)
		}
	}
}

func (p *page) flag(f *pflag.Flag) {
	if f.Hidden {
		return
	}
	p.WriteString(".TP\n")
	if f.Shorthand != "" {
		fmt.Fprintf(p, `\fB\-%s\fR, `, f.Shorthand)
	}
	fmt.Fprintf(p, `\fB%s\fR`, escape("--"+f.Name))
	value, usage := pflag.UnquoteUsage(f)
	if value != "" {
		fmt.Fprintf(p, ` \fI%s\fR`, escape(value))
	}
	p.WriteString("\n")
	if !slices.Contains([]string{"", "false", "0", "0s", "[]"}, f.DefValue) {
		usage += " (default " + f.DefValue + ")"
	}
	p.text(usage)
}

func (p *page) verbatim(text string) {
	p.WriteString(".nf\n")
	p.text(text)
	p.WriteString(".fi\n")
}

func (p *page) text(text string) {
	for line := range strings.SplitSeq(text, "\n") {
		if line == "" || line[0] == '.' {
			p.WriteString(`\&`) // or it would be a request
		}
		p.WriteString(escape(line) + "\n")
	}
}
