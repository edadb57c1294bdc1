package report

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/internal/testlab"
)

func metricsOf(t *testing.T, file string, r diagnose.Report, run Run) string {
	t.Helper()
	var b strings.Builder
	run.Report = &r
	if err := Prometheus(&b, file, run); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func promtool(t *testing.T, stdin string, args ...string) {
	t.Helper()
	cmd := exec.Command(testlab.Tool(t, "promtool"), args...)
	cmd.Stdin = strings.NewReader(stdin)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s\n%s", err, out, stdin)
	}
}

func TestPrometheusHasOneVerdict(t *testing.T) {
	for _, c := range []struct {
		verdict diagnose.Verdict
		failed  bool
		want    string
	}{
		{diagnose.VerdictOK, false, "ok"},
		{diagnose.VerdictInconclusive, false, "inconclusive"},
		{diagnose.VerdictFault, false, "fault"},
		{"", true, "error"},
		{diagnose.VerdictOK, true, "error"},
		{diagnose.VerdictFault, true, "fault"},
	} {
		text := metricsOf(t, "", diagnose.Report{Verdict: c.verdict}, Run{Failed: c.failed})
		if strings.Count(text, "} 1\n") != 1 || !strings.Contains(text, `verdict="`+c.want+`"} 1`) {
			t.Errorf("%+v:\n%s", c, text)
		}
	}
}

func TestPrometheusKeepsItsNames(t *testing.T) {
	want, err := os.ReadFile(filepath.Join(testlab.Root(t), "testdata", "frozen", "metrics-1.prom"))
	if err != nil {
		t.Fatal(err)
	}
	fault := diagnose.Finding{ID: diagnose.ARPFlux, Severity: diagnose.SeverityFault, Host: "gpu03"}
	got := metricsOf(t, "arpflux.prom", diagnose.Report{
		Verdict: diagnose.VerdictFault,
		Findings: []diagnose.Finding{
			fault, fault, {ID: diagnose.DuplicateIP, Severity: diagnose.SeverityFault},
			{ID: diagnose.WrongEgress, Severity: diagnose.SeverityWarning, Host: "gpu01"},
		},
		Nodes: diagnose.Nodes{Reported: []string{"gpu01", "gpu03"}, Missing: []string{"gpu05"}},
	}, Run{Ended: time.Unix(1767225600, 0)})
	if diff := cmp.Diff(string(want), got); diff != "" {
		t.Error(diff)
	}
	promtool(t, got, "check", "metrics")
}

func TestPrometheusIsBoundedAndEscaped(t *testing.T) {
	const odd = "a\"} 1\nevil{x=\"\\\xff\x00\u202e"
	r := diagnose.Report{Verdict: diagnose.VerdictFault}
	for i := range 5000 {
		host := fmt.Sprint(i, odd, strings.Repeat([]string{"é", `\`, `"`}[i%3], 300))
		r.Findings = append(r.Findings, diagnose.Finding{ID: diagnose.ID(host), Severity: diagnose.SeverityFault, Host: host})
	}
	text := metricsOf(t, odd, r, Run{})
	if strings.Count(text, "\n") > 50 || len(text) > 25000 || strings.Contains(text, "\nevil") ||
		!strings.Contains(text, fmt.Sprintf(`host="(others)"} %d`, 5000-maxHostSeries)) {
		t.Error(text)
	}
	promtool(t, text, "check", "metrics")
}

func TestAlertRules(t *testing.T) {
	dir := filepath.Join(testlab.Root(t), "examples", "prometheus")
	promtool(t, "", "check", "rules", filepath.Join(dir, "alerts.yml"))
	promtool(t, "", "test", "rules", filepath.Join(dir, "alerts_test.yml"))
}
