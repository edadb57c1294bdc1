package page

import (
	"encoding/json"
	"fmt"
	"io"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/report"
	"github.com/arpflux/arpflux/internal/testlab"
)

// gist is the heat map in a line.
func gist(r diagnose.Report) string {
	var rows []string
	for _, row := range newHeatMap(newFleet(r).hosts).Rows {
		s := row.Label + " " + row.State.Glyph() + ":"
		for _, c := range row.Cells {
			s += c.Glyph()
		}
		rows = append(rows, s)
	}
	return strings.Join(rows, " | ")
}

func TestOnlyEvidenceIsGreen(t *testing.T) {
	type (
		rs       = []diagnose.Responder
		findings = []diagnose.Finding
	)
	addr := netip.MustParseAddr("192.0.2.1")
	mac := evidence.HWAddrFrom([]byte{2, 0, 0, 0, 0, 1})
	owner := diagnose.Responder{
		HWAddr: mac, Host: "a", Port: "eth0", Replies: 3, CM: diagnose.CMAnswered, Role: diagnose.RoleOwner,
	}
	plain := diagnose.Responder{
		HWAddr: evidence.HWAddrFrom([]byte{2, 0, 0, 0, 0, 2}), Replies: 3,
		CM: diagnose.CMUntested, Role: diagnose.RoleUnknown,
	}
	cached := owner
	ib := owner
	proxy := plain
	twin := owner
	cached.Replies = 0
	ib.HWAddr = evidence.HWAddrFrom(slices.Repeat([]byte{1}, 20))
	proxy.Role = diagnose.RoleProxy
	proxy.Host = "router"
	twin.HWAddr = plain.HWAddr
	twin.Host = "b"
	fault := func(id diagnose.ID, host string) findings {
		return findings{{ID: id, Severity: diagnose.SeverityFault, Address: addr, Host: host}}
	}
	right := []diagnose.Prediction{{Host: "a", Address: addr, Port: "eth0", Answering: []string{"eth0"}}}
	for name, c := range map[string]struct {
		heard  rs
		report diagnose.Report
		want   string
	}{
		"proven":              {heard: rs{owner}, want: "a ✓:✓"},
		"unnamed, no CM":      {heard: rs{plain}, want: "192.0.2.1 ○:○"},
		"InfiniBand":          {heard: rs{ib}, want: "a ○:○"},
		"only cached":         {heard: rs{cached}, want: "a –:–"},
		"only a proxy":        {heard: rs{proxy}, want: "192.0.2.1 –:–"},
		"taking turns":        {heard: rs{owner, plain}, want: "a ?:?"},
		"settings":            {report: diagnose.Report{Predictions: right}, want: "a ◇:◇"},
		"silence on the wire": {rs{}, diagnose.Report{Predictions: right}, "a –:–"},
		"cut short":           {rs{owner}, diagnose.Report{Verdict: diagnose.VerdictInconclusive}, "a ?:?"},
		"missing":             {rs{owner}, diagnose.Report{Nodes: diagnose.Nodes{Missing: []string{"a"}}}, "a ∅:∅"},
		"inconclusive":        {rs{owner}, diagnose.Report{Nodes: diagnose.Nodes{Inconclusive: []string{"a"}}}, "a ?:?"},
		"a bare name":         {report: diagnose.Report{Nodes: diagnose.Nodes{Reported: []string{"a"}}}, want: "a –:–"},
		"a duplicate":         {rs{owner, twin}, diagnose.Report{Findings: fault(diagnose.DuplicateIP, "")}, "a ✕:✕ | b ✕:✕"},
		"a rival proxy": {
			rs{owner, proxy}, diagnose.Report{Findings: fault(diagnose.ProxyARP, "router")}, "router ✕:– | a !:!",
		},
		"a peer's old entry": {rs{owner}, diagnose.Report{Findings: fault(diagnose.WrongNeighbor, "b")}, "b ✕:– | a ✓:✓"},
	} {
		if c.heard != nil {
			c.report.Answers = []diagnose.Answer{{Address: addr, Requests: 3, Responders: c.heard}}
		}
		if c.report.Verdict == "" {
			c.report.Verdict = diagnose.VerdictOK
		}
		if got := gist(c.report); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestDiagramsFollowTheFinding(t *testing.T) {
	for path, want := range map[string]string{
		"frozen/report-1.json": "[server: eth0 ✓ CM is answered; eth1 ✕ CM dies here]",
		"captures/lab/flux-arping.pcap": "[host not named: 02:00:00:00:01:00 ? CM not tested]" +
			"[host not named: 02:00:00:00:01:01 ? CM not tested]",
		"captures/rxe/rping-flux.pcap": "[one host: 02:00:00:00:01:00 ? CM not tested; " +
			"02:00:00:00:01:01 ✕ CM dies here]",
		"captures/rxe/rping-rejected.pcap": "[host not named: port unknown ✕ was rejected]",
		"captures/lab/wrong-announce-ping.pcap": "[host not named: 02:00:00:00:01:00 ✕ peers may cache this port]" +
			"[host not named: 02:00:00:00:01:01 ? ]",
		"pastes/pod-neighbour-wrong-port.txt": "[worker-0: 02:9a:00:00:00:01 ✕ CM is sent to this port; net2 – ]",
		"captures/rxe/rping-fixed.pcap":       "",
	} {
		r := analyze(t, path)
		got := ""
		for _, d := range upTo(newFleet(r).diagrams(r), 1).Items {
			for _, b := range d.Boxes {
				var lanes []string
				for _, l := range b.Lanes {
					lanes = append(lanes, l.Port+" "+l.State.Glyph()+" "+l.Gets)
				}
				got += fmt.Sprintf("[%s: %s]", b.Title, strings.Join(lanes, "; "))
			}
		}
		if got != want {
			t.Errorf("%s:\n got %s\nwant %s", path, got, want)
		}
	}
}

func checkText(t *testing.T, html string) {
	t.Helper()
	i := strings.IndexFunc(html, func(r rune) bool { return !unicode.IsPrint(r) && r != '\n' && r != '\t' })
	if i >= 0 || !utf8.ValidString(html) {
		t.Fatalf("invisible or invalid text: %q", html[max(0, i-80):min(len(html), i+20)])
	}
	for _, markup := range []string{"<script", "<img", "ZgotmplZ"} {
		if strings.Contains(html, markup) {
			t.Fatalf("the page has %s", markup)
		}
	}
}

func TestEveryFixtureAndItsHostileTwin(t *testing.T) {
	var paths []string
	for _, pattern := range []string{
		"captures/*/*.pcap", "pastes/*.txt", "frozen/report-*.json", "frozen/snapshot-*.json",
	} {
		found, _ := filepath.Glob(filepath.Join(testlab.Root(t), "testdata", pattern))
		paths = append(paths, found...)
		if len(found) == 0 {
			t.Fatalf("nothing matches %s", pattern)
		}
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			r := analyze(t, path)
			var before, after strings.Builder
			must(t, report.JSON(&before, r))
			html := draw(t, r)
			must(t, report.JSON(&after, r))
			if before.String() != after.String() || html != draw(t, r) {
				t.Error("drawing changed the report, or gave two pages")
			}
			hosts := newFleet(r).hosts
			red := slices.ContainsFunc(hosts, func(h *host) bool { return h.state == fault })
			faultyAddress := slices.ContainsFunc(r.Findings, func(f diagnose.Finding) bool {
				return stateOf(f) == fault && f.Address.IsValid()
			})
			if (red && r.Verdict != diagnose.VerdictFault) || (!red && faultyAddress) {
				t.Errorf("the verdict is %s, and the map %s", r.Verdict, gist(r))
			}
			checkText(t, html)
			// The short text is not clipped away in a narrow place.
			for _, text := range []string{hostile, "\u202e\x00<img"} {
				checkText(t, draw(t, poisoned(analyze(t, path), text, false)))
				checkText(t, draw(t, poisoned(analyze(t, path), text, true)))
			}
		})
	}
	checkText(t, draw(t, poisoned(cluster(20, someFlaws), "\u202e\x00<img", false)))
	checkText(t, draw(t, diagnose.Report{}))
}

func TestLargeFleetsStaySmall(t *testing.T) {
	for name, c := range map[string]struct {
		hosts, kB int
		flaws     func(int) flaw
		first     string
	}{
		"a few faults in 500": {500, 700, someFlaws, "gpu[007,212-214] ✕:✕✕✕✕✕✕✕✕ | gpu340 ✕:✕✕✕◇✕✕✕✕ | " +
			"gpu[099,401] ∅:∅∅∅∅∅∅∅∅ | gpu450 ?:????????"},
		"a few faults in 4,096": {4096, 1000, someFlaws, "gpu[007,212-214,4000] ✕"},
		"4,096 faulty":          {4096, 2000, func(n int) flaw { return allFlux + flaw(n%2) }, "gpu[001,003,"},
	} {
		r := cluster(c.hosts, c.flaws)
		html := draw(t, r)
		t.Logf("%s: %d kB", name, len(html)/1000)
		if tiles := strings.Count(html, `" title="gpu`); len(html) > c.kB*1000 ||
			tiles != c.hosts || !strings.HasPrefix(gist(r), c.first) {
			t.Errorf("%s: %d kB, %d hosts on the wall, rows %.200s", name, len(html)/1000, tiles, gist(r))
		}
	}
}

// A saved report is outside input, and analyze passes a lone one through as it is.
func FuzzWrite(f *testing.F) {
	saved, err := os.ReadFile(filepath.Join(testlab.Root(f), "testdata", "frozen", "report-1.json"))
	must(f, err)
	f.Add(saved)
	for _, id := range diagnose.IDs() {
		f.Add([]byte(strings.ReplaceAll(string(saved), "arp-flux", string(id))))
		f.Add(fmt.Appendf(nil, `{"verdict":"fault","findings":[{"id":%q,"severity":"fault","address":"::1"}],`+
			`"answers":[{}],"predictions":[{}]}`, id))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var r diagnose.Report
		if json.Unmarshal(text, &r) == nil {
			checkText(t, draw(t, r))
		}
	})
}

func BenchmarkWrite(b *testing.B) {
	for _, hosts := range []int{512, 4096} {
		r := cluster(hosts, someFlaws)
		b.Run(fmt.Sprint(hosts), func(b *testing.B) {
			for b.Loop() {
				must(b, Write(io.Discard, r, ""))
			}
		})
	}
}

func TestALargeFleetStaysReadable(t *testing.T) {
	var r diagnose.Report
	for n := range 60 {
		f := diagnose.Finding{
			ID: diagnose.WrongEgress, Severity: diagnose.SeverityWarning, Address: netip.AddrFrom4([4]byte{10, 0, 0, byte(n)}),
			Host: fmt.Sprintf("r%dn%d.dc1.example.net", n+1, n+1), Summary: "it leaves by eth0",
		}
		if n == 9 {
			f.ID = diagnose.WrongAnnounce
		}
		r.Findings = append(r.Findings, f)
	}
	r.Nodes.Missing = []string{"r9n10"}
	wall := newHeatMap(newFleet(r).hosts).Bands[0]
	var marked []string
	for i, tile := range wall.Tiles {
		if !tile.Quiet {
			marked = append(marked, fmt.Sprint(i, ":", tile.Name))
		}
	}
	if got := wall.First + " " + strings.Join(marked, " "); got != "r1n1 9:r9n10 10:r10n10.dc1.example.net" {
		t.Error("the wall has", got)
	}
	var b strings.Builder
	if err := Write(&b, r, ""); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		"Wrong egress on 59 hosts", "r60n60.dc1.example.net<wbr>", "r2n2.dc1.example.net: it leaves by eth0",
	} {
		if !strings.Contains(b.String(), want) {
			t.Errorf("the page lacks %q", want)
		}
	}
}
