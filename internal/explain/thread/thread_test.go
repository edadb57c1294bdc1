package thread_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/arpflux/arpflux/internal/explain/thread"
	"github.com/arpflux/arpflux/internal/input"
	"github.com/arpflux/arpflux/internal/testlab"
)

// The parts of a thread about host a, which has two ports in one subnet.
const (
	rejected    = "cma event RDMA_CM_EVENT_REJECTED, error 8\n"
	established = "cma event RDMA_CM_EVENT_ESTABLISHED, error 0\n"
	failed      = "me@b:~$ rping -c -a 10.0.0.2\n" + rejected
	cured       = "a# sysctl -w net.ipv4.conf.all.arp_ignore=1\nnet.ipv4.conf.all.arp_ignore = 1\n"
	worsened    = "a# sysctl -w net.ipv4.conf.all.arp_filter=1\nnet.ipv4.conf.all.arp_filter = 1\n"
	ports       = "a# ip -br a\nlo UNKNOWN 127.0.0.1/8\neth0 UP 10.0.0.1/24\neth1 UP 10.0.0.2/24\n"
	renumbered  = "a# ip -br a\nlo UNKNOWN 127.0.0.1/8\neth0 UP 10.0.0.1/24\neth1 UP 10.0.1.2/24\n"
	routes      = `a# ip r; ip rule
10.0.0.0/24 dev eth0 proto kernel scope link src 10.0.0.1
10.0.0.0/24 dev eth1 proto kernel scope link src 10.0.0.2
0: from all lookup local
32766: from all lookup main
32767: from all lookup default
`
)

// withFlux is all that it takes to predict flux on host a.
func withFlux() string {
	var text strings.Builder
	text.WriteString(ports + routes + "a# sysctl -a\n")
	for _, port := range []string{"all", "eth0", "eth1"} {
		for _, name := range []string{"arp_announce", "arp_filter", "arp_ignore", "rp_filter"} {
			fmt.Fprintf(&text, "net.ipv4.conf.%s.%s = 0\n", port, name)
		}
	}
	return text.String()
}

// quoted is text as a reply by mail quotes it.
func quoted(text string) string { return "> " + strings.ReplaceAll(text, "\n", "\n> ") }

// outcome is what a report must and must never find, as testlab.CheckFindings takes it, and part of a note.
type outcome struct{ must, never, note string }

func TestThreadWithAChange(t *testing.T) {
	flux := withFlux()
	earlierFlux := outcome{"arp-flux@10.0.0.2", "-", "no longer shows arp-flux"}
	earlierSubnet := outcome{"shared-subnet@10.0.0.2", "-", "no longer shows shared-subnet"}
	stillRejected := outcome{"cm-rejected", "arp-flux", "the text showed arp-flux"}

	for _, c := range []struct {
		name, text string
		want       outcome
	}{
		{"cured after the error", flux + failed + cured, earlierFlux},
		{"renumbered after the error", ports + failed + renumbered, earlierSubnet},
		{"the error outlasts the cure", flux + failed + cured + failed, stillRejected},
		{"the cure above a quote", renumbered + quoted(ports+failed), earlierSubnet},
		{"a setting above a quote", cured + quoted(flux+failed), earlierFlux},
		{"the error in a later subject", flux + failed + cured + "Subject: Re: " + rejected, earlierFlux},
		{"the error quoted with no marks", flux + failed + cured + "Post by Ann\n" + rejected, earlierFlux},
		{"a stranger's later error", flux + failed + cured + "From: Zed\n" + rejected, earlierFlux},
		{"success after the cure", flux + failed + cured + established, earlierFlux},
		{"the author's later error", "From: Ann\n" + flux + failed + cured + "From: Ann\n" + rejected, stillRejected},
		{"cured with no error", flux + cured, outcome{"-", "arp-flux", "the text showed arp-flux"}},
		{
			"made worse", flux + failed + worsened,
			outcome{"wrong-port|silent-port", "arp-flux", "the text showed arp-flux"},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			checkVerdict(t, c.text, c.want)
			checkFixStartsFromLatestState(t, c.text)
		})
	}
}

func checkVerdict(t *testing.T, text string, want outcome) {
	reader := input.Reader{Stdin: strings.NewReader(text), ChooseState: thread.ChooseState}
	gathered, err := reader.Gather(t.Context(), []string{"-"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	r := gathered.Fleet.Judge(gathered.Evidence)

	var found []string
	for _, f := range r.Findings {
		found = append(found, fmt.Sprintf("%s@%s", f.ID, f.Address))
	}
	testlab.CheckFindings(t, found, want.must, want.never)
	if notes := strings.Join(r.Notes, "\n"); !strings.Contains(notes, want.note) {
		t.Errorf("no note says %q:\n%s", want.note, notes)
	}
}

func checkFixStartsFromLatestState(t *testing.T, text string) {
	ev, err := input.Reader{Stdin: strings.NewReader(text)}.Read(t.Context(), []string{"-"})
	if err != nil || !strings.Contains(strings.Join(ev.Coverage.Notes, ""), "only the latest state") {
		t.Errorf("a fix would start from an old state: %v, %v", ev.Coverage.Notes, err)
	}
}
