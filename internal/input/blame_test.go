package input_test

import (
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/evidence"
)

// own is what node n saves: the verdict on ev, with its name and addresses.
func own(t *testing.T, n int, ev evidence.Evidence) string {
	r := diagnose.Judge(ev)
	r.Node, r.NodeAddresses = nameOf(n), []netip.Addr{addressOf(n, 0), addressOf(n, 1)}
	return jsonOf(t, r)
}

// probes are the reports of six nodes with two separate rails, each of which asks the next few on both.
func probes(t *testing.T, sample int, broken func(from, to, rail int) bool) (text string) {
	const size = 6
	for from := 1; from <= size; from++ {
		var ev evidence.Evidence
		for k := range sample {
			for rail, port := range []string{"eth0", "eth1"} {
				to := (from+k)%size + 1
				q := evidence.Query{View: evidence.View{Port: port}, Address: addressOf(to, rail), Requests: 3, Complete: true}
				if !broken(from, to, rail) {
					q.Responders = []evidence.Responder{{HWAddr: portOf(to, rail), Count: 3}}
				}
				ev.Queries = append(ev.Queries, q)
			}
		}
		text += own(t, from, ev)
	}
	return text
}

func TestSilenceIsLaidAtTheRightEnd(t *testing.T) {
	for _, c := range []struct {
		name   string
		broken func(from, to, rail int) bool
		from   int // the smallest sample that can tell
		want   string
	}{
		{"one cable", func(from, to, rail int) bool { return rail == 1 && (from == 3 || to == 3) }, 1, "gpu03"},
		{"all cables", func(from, to, _ int) bool { return from == 3 || to == 3 }, 1, "gpu03"},
		{"a mute port", func(_, to, rail int) bool { return rail == 1 && to == 3 }, 1, "gpu03"},
		{"a deaf port", func(from, _, rail int) bool { return rail == 1 && from == 3 }, 2, "gpu03"},
		{"a node that answers only one", func(from, to, _ int) bool { return to == 3 && from != 2 }, 3, "gpu03"},
		{"one path", func(from, to, _ int) bool { return from == 2 && to == 3 }, 2, ""},
	} {
		for sample := c.from; sample <= 5; sample++ {
			if got, want := gist(judged(t, probes(t, sample, c.broken), nil)), "fault no-answer:"+c.want+" missing[]"; got != want {
				t.Errorf("%s, sample %d:\n got: %s\nwant: %s", c.name, sample, got, want)
			}
		}
	}
}

func TestSnapshotsAndReportsTogether(t *testing.T) {
	snap := func(n int) string { return snapshotOf(t, node(n, true)) }
	check := func(n int, h evidence.Host) string { return own(t, n, evidence.Evidence{Hosts: []evidence.Host{h}}) }
	saw := func(findings ...diagnose.Finding) string {
		r := diagnose.Judge(evidence.Evidence{})
		r.Verdict, r.Node = diagnose.VerdictFault, "gpu01"
		for _, f := range findings {
			f.Severity, f.Basis, f.Address = diagnose.SeverityFault, diagnose.BasisObserved, addressOf(2, 0)
			r.Findings = append(r.Findings, f)
		}
		return jsonOf(t, r)
	}
	thief := []evidence.HWAddr{portOf(3, 0), portOf(3, 1)}
	stolen := saw(diagnose.Finding{ID: diagnose.ARPFlux, HWAddrs: thief}, diagnose.Finding{ID: diagnose.DuplicateIP})
	clone := func(n, of int, healed bool) evidence.Host {
		h := node(of, healed)
		h.Name = nameOf(n)
		return h
	}
	selfTested := own(t, 3, evidence.Evidence{Hosts: []evidence.Host{node(3, true)}, Coverage: evidence.Coverage{Frames: 90}})
	down := own(t, 2, evidence.Evidence{Hosts: []evidence.Host{node(2, true)}, Coverage: evidence.Coverage{Untested: []string{"from eth1, which is down"}}})

	for _, c := range []struct{ name, stdin, want, line string }{
		{"a proxy is named by its port", saw(diagnose.Finding{ID: diagnose.ProxyARP, HWAddrs: thief[:1]}) + snap(2) + snap(3), "fault proxy-arp:gpu03", ""},
		{"flux is that of the host with the ports", stolen + snap(2) + snap(3), "fault arp-flux:gpu03 duplicate-ip:", ""},
		{"and not its victim's, though only that is known", stolen + snap(2), "fault arp-flux: duplicate-ip:", ""},
		{"a snapshot shows a silent port", saw(diagnose.Finding{ID: diagnose.NoAnswer}) + snap(2), "fault silent-port:gpu02", ""},
		{"checks show a duplicate", check(1, node(1, true)) + check(2, node(2, true)) + check(3, clone(3, 2, true)), "fault duplicate-ip:", ""},
		{"but not in what every node has", check(2, node(2, true)) + check(3, clone(3, 2, true)), "ok", ""},
		{"a self-test overrules a snapshot", selfTested + snapshotOf(t, node(3, false)), "ok", "the probes did not see"},
		{"hosts with the same addresses", snapshotOf(t, node(3, false)) + snapshotOf(t, clone(4, 3, false)), "fault arp-flux:gpu03", "hold for gpu04 too"},
		{"a gap keeps its node", check(1, node(1, true)) + down, "ok", "gpu02: from eth1, which is down"},
	} {
		r := judged(t, c.stdin, nil)
		if got, lines := gist(r), strings.Join(slices.Concat(r.Notes, r.Coverage.Untested), "\n"); got != c.want+" missing[]" || !strings.Contains(lines, c.line) {
			t.Errorf("%s:\n got: %s\nwant: %s\n%s", c.name, got, c.want, lines)
		}
	}
}
