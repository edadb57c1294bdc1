package test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/arpflux/arpflux/internal/testlab"
)

// report restates the documented JSON, so that a rename in the product fails here.
type report struct {
	t   testing.TB
	run testlab.Result

	Schema, Verdict string
	Findings        []finding
	Answers         []answer
	Advice          []struct {
		Where, Why string
		Commands   []string
	}
	Coverage struct{ Frames, ARP, CM int }
}

type finding struct {
	ID, Severity, Basis, Address, Summary string
	Evidence, HWAddrs                     []string
}

type answer struct {
	Via, Address, Owner string
	Responders          []struct {
		HWAddr, CM string
		Replies    int
	}
}

var findingIDs = strings.Fields(`arp-flux wrong-port silent-port no-answer wrong-announce wrong-egress
	wrong-neighbor shared-subnet non-rdma-route duplicate-ip proxy-arp multiple-responders cm-misdirected
	cm-unanswered cm-rejected cm-port-mismatch gid-missing mtu-mismatch local-protection-error ibacm-unknown-source
	boot-change`)

// requiredKeys lists the keys of each object, by its path.
var requiredKeys = map[string][]string{
	"":                    {"schema", "verdict", "findings", "answers", "connections", "coverage"},
	".findings":           {"id", "severity", "basis", "summary", "evidence"},
	".answers":            {"via", "address", "responders"},
	".answers.responders": {"hwaddr", "replies", "cm"},
	".coverage":           {"frames", "arp", "cm", "untested"},
}

// report waits for the process, and checks what must hold of every report.
func (p *process) report() report {
	p.T.Helper()
	r := report{t: p.T, run: p.Wait()}
	var tree any
	if json.Unmarshal([]byte(r.run.Stdout), &tree) != nil || json.Unmarshal([]byte(r.run.Stdout), &r) != nil {
		p.T.Fatalf("stdout is not one report: %v", r.run)
	}
	p.T.Cleanup(func() {
		if p.T.Failed() {
			p.T.Logf("exit %d: %s %s", r.run.Code, strings.Join(strings.Fields(r.run.Stdout), " "), r.run.Stderr)
		}
	})
	r.checkShape("", tree)
	r.oneOf("schema", r.Schema, "arpflux.report/1")
	r.oneOf("verdict", r.Verdict, "ok", "fault", "inconclusive")
	listed := map[string]bool{}
	for _, f := range r.Findings {
		r.oneOf("id", f.ID, findingIDs...)
		r.oneOf("severity", f.Severity, "fault", "warning", "info")
		r.oneOf("basis", f.Basis, "observed", "predicted")
		if f.Summary == "" || len(f.Evidence) == 0 {
			r.t.Errorf("%s lacks a summary or evidence", f.ID)
		}
		if f.Address != "" && listed[f.ID+f.Address] {
			r.t.Errorf("%s is listed twice for %s", f.ID, f.Address)
		}
		listed[f.ID+f.Address] = true
	}
	for _, a := range r.Answers {
		for _, responder := range a.Responders {
			r.oneOf("cm", responder.CM, "answered", "silent", "untested")
		}
	}
	if faults := r.found("fault"); (len(faults) > 0) != (r.Verdict == "fault") {
		r.t.Errorf("verdict %s with faults %v", r.Verdict, faults)
	}
	return r
}

// probeReport is report for a probe, whose exit status follows its verdict.
func (p *process) probeReport() report {
	p.T.Helper()
	r := p.report()
	if want := map[string]int{"ok": 0, "fault": 1, "inconclusive": 3}[r.Verdict]; r.run.Code != want {
		p.T.Errorf("exit %d with verdict %s, want %d", r.run.Code, r.Verdict, want)
	}
	return r
}

func (r report) checkShape(path string, node any) {
	switch node := node.(type) {
	case nil:
		r.t.Errorf("%s is null", path)
	case []any:
		for _, item := range node {
			r.checkShape(path, item)
		}
	case map[string]any:
		for _, key := range requiredKeys[path] {
			if _, ok := node[key]; !ok {
				r.t.Errorf("%s.%s is missing", path, key)
			}
		}
		for key, child := range node {
			if (key == "host" || key == "owner") && child == "" {
				r.t.Errorf("%s.%s is empty rather than left out", path, key)
			}
			r.checkShape(path+"."+key, child)
		}
	}
}

func (r report) oneOf(field, got string, allowed ...string) {
	r.t.Helper()
	if !slices.Contains(allowed, got) {
		r.t.Errorf("%s is %q, want one of %q", field, got, allowed)
	}
}

// about names a finding in the form that found returns.
func about(id, addr string) string { return fmt.Sprintf("%s %s", id, addr) }

func (r report) found(severity string) []string {
	var names []string
	for _, f := range r.Findings {
		if f.Severity == severity {
			names = append(names, about(f.ID, f.Address))
		}
	}
	return names
}

// want checks that the findings of one severity are exactly these.
func (r report) want(severity string, names ...string) {
	r.t.Helper()
	if got := r.found(severity); !sameSet(got, names) {
		r.t.Errorf("%s findings are %q, want %q", severity, got, names)
	}
}

func (r report) wantOK() {
	r.t.Helper()
	if r.Verdict != "ok" {
		r.t.Errorf("verdict %s with faults %q, want ok", r.Verdict, r.found("fault"))
	}
}

func (r report) wantResponders(via, addr string, macs ...string) {
	r.t.Helper()
	var got []string
	for _, a := range r.Answers {
		for _, responder := range a.Responders {
			if a.Via == via && a.Address == addr {
				got = append(got, responder.HWAddr)
			}
		}
	}
	if !sameSet(got, macs) {
		r.t.Errorf("on %s, %v answered for %s, want %v", via, got, addr, macs)
	}
}

func sameSet(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}
