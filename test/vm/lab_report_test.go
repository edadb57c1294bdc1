//go:build vm && linux

package vm

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/arpflux/arpflux/internal/testlab"
)

// report restates the documented JSON, so that a rename in the product fails here.
type report struct {
	t   testing.TB
	run testlab.Result

	Verdict  string
	Findings []struct{ ID, Severity, Address, Summary string }
	Answers  []struct {
		Via, Address, Owner string
		Responders          []struct{ HWAddr, CM string }
	}
	Notes    []string
	Coverage struct{ Untested []string }
}

// cells is the CM state of each hardware address that answered for one address.
type cells map[string]string

// probe runs `arpflux probe --json` in the host.
func (h *host) probe(args ...string) report {
	h.t.Helper()
	return h.start(append([]string{binary, "probe", "--json"}, args...)...).report()
}

// report waits for a process that prints one, and logs it if the test fails.
func (p *process) report() report {
	p.T.Helper()
	r := report{t: p.T, run: p.Wait()}
	if err := json.Unmarshal([]byte(r.run.Stdout), &r); err != nil {
		p.T.Fatalf("stdout is not one report: %v", r.run)
	}
	p.T.Cleanup(func() {
		if p.T.Failed() {
			p.T.Log(strings.Join(strings.Fields(r.run.String()), " "))
		}
	})
	return r
}

// found lists the findings of one severity, sorted, each as "ID ADDRESS".
func (r report) found(severity string) []string {
	var names []string
	for _, f := range r.Findings {
		if f.Severity == severity {
			names = append(names, f.ID+" "+f.Address)
		}
	}
	slices.Sort(names)
	return names
}

// wantFaults checks a probe's faults, verdict and exit status. With none, it must be ok.
func (r report) wantFaults(faults ...string) {
	r.t.Helper()
	verdict, code := "ok", 0
	if len(faults) > 0 {
		verdict, code = "fault", 1
	}
	if got := r.found("fault"); !slices.Equal(got, slices.Sorted(slices.Values(faults))) || r.Verdict != verdict || r.run.Code != code {
		r.t.Errorf("verdict %s, exit %d, faults %q; want %s, %d, %q", r.Verdict, r.run.Code, got, verdict, code, faults)
	}
}

func (r report) cells(via, addr string) cells {
	got := cells{}
	for _, a := range r.Answers {
		if a.Via == via && a.Address == addr {
			for _, responder := range a.Responders {
				got[responder.HWAddr] = responder.CM
			}
		}
	}
	return got
}

func (r report) wantCells(via, addr string, want cells) {
	r.t.Helper()
	if got := r.cells(via, addr); !maps.Equal(got, want) {
		r.t.Errorf("on %s, for %s: %v, want %v", via, addr, got, want)
	}
}

// wantFlux checks the report on a host whose ports a and b hold addrA and addrB, and answer for both.
func (r report) wantFlux(via string, a, b port) {
	r.t.Helper()
	r.wantCells(via, addrA, cells{a.mac: "answered", b.mac: "silent"})
	r.wantCells(via, addrB, cells{a.mac: "silent", b.mac: "answered"})
	r.wantFluxAt(addrA, addrB)
}

// wantFluxAt allows wrong-announce beside arp-flux: it depends on whether the target had to ask for the prober.
func (r report) wantFluxAt(addrs ...string) {
	r.t.Helper()
	var faults []string
	for _, addr := range addrs {
		faults = append(faults, "arp-flux "+addr)
		if slices.Contains(r.found("fault"), "wrong-announce "+addr) {
			faults = append(faults, "wrong-announce "+addr)
		}
	}
	r.wantFaults(faults...)
}

// wantFixed is wantFlux once each port answers only for its own address.
func (r report) wantFixed(via string, a, b port) {
	r.t.Helper()
	r.wantCells(via, addrA, cells{a.mac: "answered"})
	r.wantCells(via, addrB, cells{b.mac: "answered"})
	r.wantFaults()
}

// wantSaid checks that a note, or an item that is listed as untested, has these words.
func (r report) wantSaid(words string) {
	r.t.Helper()
	if said := strings.Join(slices.Concat(r.Notes, r.Coverage.Untested), "\n"); !strings.Contains(said, words) {
		r.t.Errorf("%q is not in:\n%s", words, said)
	}
}
