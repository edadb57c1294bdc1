package report

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/internal/words/safe"
)

const (
	maxHostSeries = 32  // hosts that are named; one more series has the rest
	maxLabel      = 253 // bytes, as in the longest host name
)

// Run is what Prometheus tells of a command beside its report.
type Run struct {
	// Name labels every series, because a collector refuses two files that have the same one.
	Name   string
	Ended  time.Time
	Failed bool // it could not run, or not to its end; the report may be the zero value
}

// Prometheus prints the report in Prometheus's text format. The number of series has a bound that
// does not depend on the report. Exactly one verdict is 1, so no value of 0 means "healthy".
func Prometheus(w io.Writer, r diagnose.Report, run Run) error {
	m := &metrics{file: label("file", run.Name)}
	verdict := r.Verdict
	if run.Failed && verdict != diagnose.VerdictFault { // a fault that was seen stands
		verdict = "error"
	}
	m.family("verdict", "1 for the outcome of the last run: ok, fault, inconclusive, or error if it could not run.")
	for _, v := range []diagnose.Verdict{diagnose.VerdictOK, diagnose.VerdictFault, diagnose.VerdictInconclusive, "error"} {
		var value int64
		if v == verdict {
			value = 1
		}
		m.sample(value, label("verdict", string(v)))
	}
	m.family("last_run_timestamp_seconds", "When the last run ended, whatever its outcome.")
	m.sample(run.Ended.Unix())
	m.findings(r.Findings)
	m.faults(r.Findings)
	if n := r.Nodes; len(n.Reported) > 1 || len(n.Missing) > 0 {
		m.family("nodes", "Nodes that reported or are missing. The inconclusive are among those that reported.")
		m.sample(int64(len(n.Reported)), label("state", "reported"))
		m.sample(int64(len(n.Missing)), label("state", "missing"))
		m.sample(int64(len(n.Inconclusive)), label("state", "inconclusive"))
	}
	_, err := io.WriteString(w, m.String())
	return err
}

type metrics struct {
	strings.Builder
	file, name string
}

func (m *metrics) family(name, help string) {
	m.name = "arpflux_" + name
	fmt.Fprintf(m, "# HELP %s %s\n# TYPE %[1]s gauge\n", m.name, help)
}

func (m *metrics) sample(value int64, labels ...string) {
	fmt.Fprintf(m, "%s{%s} %d\n", m.name, strings.Join(append([]string{m.file}, labels...), ","), value)
}

func (m *metrics) findings(findings []diagnose.Finding) {
	count, ids := map[string]int64{}, diagnose.IDs()
	for _, f := range findings {
		if !slices.Contains(ids, f.ID) { // from a saved report
			f.ID = "other"
		}
		count[label("id", string(f.ID))+","+label("severity", string(f.Severity))]++
	}
	if len(count) > 0 {
		m.family("findings", "Findings of each kind.")
	}
	for _, labels := range slices.Sorted(maps.Keys(count)) {
		m.sample(count[labels], labels)
	}
}

// faults counts by the host that is blamed, which is often not the one that wrote the file.
func (m *metrics) faults(findings []diagnose.Finding) {
	count := map[string]int64{}
	for _, f := range findings {
		if f.Severity != diagnose.SeverityFault {
			continue
		}
		host := label("host", f.Host)
		if f.Host == "" {
			host = label("host", "(unknown)")
		} else if count[host] == 0 && len(count) >= maxHostSeries {
			host = label("host", "(others)")
		}
		count[host]++
	}
	if len(count) > 0 {
		m.family("faults", "Faults by the host that has them.")
	}
	for _, host := range slices.Sorted(maps.Keys(count)) {
		m.sample(count[host], host)
	}
}

var labelEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func label(name, value string) string {
	value = safe.Text(value) // leaves no line break
	value = strings.ToValidUTF8(value[:min(len(value), maxLabel)], "")
	return name + `="` + labelEscapes.Replace(value) + `"`
}
