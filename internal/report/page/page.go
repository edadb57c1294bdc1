// Package page draws a diagnose.Report as one HTML page that has no script and loads nothing.
package page

import (
	"bufio"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"html/template"
	"io"
	"strings"
	"sync"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/internal/report"
	"github.com/arpflux/arpflux/internal/words/safe"
)

var (
	//go:embed page.html
	markup string
	//go:embed page.css
	style string
)

// layout is parsed on first use, so that other commands do not pay for it. Text from a report goes
// through clip, exact or command: the template's own escaping lets control and bidi characters by.
var layout = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page").Funcs(template.FuncMap{
		"clip":    clip,
		"exact":   safe.Text,
		"command": command,
		"hosts":   countIfLong,
		"parts":   func(set string) []string { return strings.SplitAfter(set, ",") },
		"add":     func(a, b int) int { return a + b },
		"items":   func(s []string) capped[string] { return upTo(s, maxItems) },
	}).Parse(markup))
})

// clip shows at most limit characters of outside text.
func clip(limit int, s string) string {
	if s = safe.Text(s); len(s) > limit {
		if runes := []rune(s); len(runes) > limit {
			return string(runes[:limit-1]) + "…"
		}
	}
	return s
}

type view struct {
	diagnose.Report
	Style                  template.CSS
	StyleHash, Version     string
	State                  state
	Word, Summary, Warning string
	Map                    *heatMap
	Diagrams               []diagram
	Kinds                  capped[kind]
	Steps                  []step
	Attempts               capped[attempt]
}

// Write draws the report. The same report and version of arpflux always give the same page.
func Write(w io.Writer, r diagnose.Report, version string) error {
	css := strings.ReplaceAll(style, "\r", "") // a Windows checkout adds them, and browsers hash without
	f, hash := newFleet(r), sha256.Sum256([]byte(css))
	v := view{
		Report: r, Style: template.CSS(css), StyleHash: base64.StdEncoding.EncodeToString(hash[:]), Version: version, State: unsure,
		Map: newHeatMap(f.hosts), Diagrams: f.diagrams(r), Kinds: upTo(kinds(r.Findings), maxItems), Steps: steps(r.Advice), Attempts: attempts(r.Connections),
	}
	v.Word, v.Summary, v.Warning = report.Headline(r)
	switch r.Verdict {
	case diagnose.VerdictOK:
		v.State = proven
	case diagnose.VerdictFault:
		v.State = fault
	default:
	}
	out := bufio.NewWriter(w)
	if err := layout().Execute(out, v); err != nil {
		return err
	}
	return out.Flush()
}
