// Package report prints a diagnose.Report as text, as one line or as JSON.
package report

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/arpflux/arpflux/diagnose"
)

// Options adjusts Text.
type Options struct {
	Color bool
}

// Text prints the verdict, the proof and then the fix, in ASCII. Only commands, which must stay
// whole to be pasted, can pass 100 columns.
func Text(w io.Writer, r diagnose.Report, o Options) error {
	p := &page{color: o.Color}
	p.headline(r)
	p.nodes(r.Nodes)
	p.matrix(r)
	if len(r.Answers) == 0 {
		p.predictions(r.Predictions)
	}
	p.connections(r.Connections)
	p.findings(r.Findings)
	p.advice(r.Advice)
	p.list("Notes:", r.Notes)
	p.list("Not tested:", r.Coverage.Untested)
	_, err := io.WriteString(w, p.String())
	return err
}

// JSON prints the report whole.
func JSON(w io.Writer, r diagnose.Report) error {
	enc := json.NewEncoder(w)
	enc.SetIndent("", "  ")
	enc.SetEscapeHTML(false)
	return enc.Encode(r)
}

// Brief is one line of at most 80 characters. It has no name, address or timing, so that nodes in
// the same state print the same line.
func Brief(r diagnose.Report) string {
	const briefWidth = 80
	line := verdictWord(r.Verdict)
	switch t := tally(r.Answers); {
	case r.Verdict == diagnose.VerdictFault:
	case r.Verdict != diagnose.VerdictOK:
		line += " too little was seen to judge"
	case t.answered == 0 && len(r.Predictions) > 0:
		line += " no fault predicted from settings"
	case t.answered == 0:
		line += " nothing wrong in what was tested"
	case t.proven == 0:
		line += " no address proven by CM"
	case t.proven < t.asked:
		line += " some addresses proven by CM"
	default:
		line += " every address proven by CM"
	}
	var ids []string
	for _, severity := range []diagnose.Severity{diagnose.SeverityFault, diagnose.SeverityWarning} {
		label := ""
		if severity == diagnose.SeverityWarning {
			label = "warning:"
		}
		for _, id := range diagnose.IDs() {
			if slices.ContainsFunc(r.Findings, func(f diagnose.Finding) bool { return f.ID == id && f.Severity == severity }) {
				ids = append(ids, label+string(id))
			}
		}
	}
	if len(ids) > 0 && r.Verdict != diagnose.VerdictFault {
		line += ";"
	}
	for n := len(ids); ; n-- {
		s := strings.Join(append([]string{line}, ids[:n]...), " ")
		if n < len(ids) {
			s += fmt.Sprintf(" +%d more", len(ids)-n)
		}
		if len(s) <= briefWidth || n == 0 {
			return s
		}
	}
}
