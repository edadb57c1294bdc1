package input

import (
	"fmt"
	"strings"
	"testing"

	"github.com/arpflux/arpflux/internal/testlab"
)

func TestThreadWithAChange(t *testing.T) {
	const (
		rejected   = "cma event RDMA_CM_EVENT_REJECTED, error 8\n"
		failed     = "me@b:~$ rping -c -a 10.0.0.2\n" + rejected
		cured      = "a# sysctl -w net.ipv4.conf.all.arp_ignore=1\nnet.ipv4.conf.all.arp_ignore = 1\n"
		renumbered = "a# ip -br a\nlo UNKNOWN 127.0.0.1/8\neth0 UP 10.0.0.1/24\neth1 UP 10.0.1.2/24\n"
		ports      = "a# ip -br a\nlo UNKNOWN 127.0.0.1/8\neth0 UP 10.0.0.1/24\neth1 UP 10.0.0.2/24\n"
	)
	fluxing := ports + "a# ip r; ip rule\n" +
		"10.0.0.0/24 dev eth0 proto kernel scope link src 10.0.0.1\n10.0.0.0/24 dev eth1 proto kernel scope link src 10.0.0.2\n" +
		"0: from all lookup local\n32766: from all lookup main\n32767: from all lookup default\na# sysctl -a\n"
	for _, port := range []string{"all", "eth0", "eth1"} {
		for _, name := range []string{"arp_announce", "arp_filter", "arp_ignore", "rp_filter"} {
			fluxing += "net.ipv4.conf." + port + "." + name + " = 0\n"
		}
	}
	for _, c := range []struct{ name, text, must, never, note string }{
		{"cured after the error", fluxing + failed + cured, "arp-flux@10.0.0.2", "-", "no longer shows arp-flux"},
		{"renumbered after the error", ports + failed + renumbered, "shared-subnet@10.0.0.2", "-", "no longer shows shared-subnet"},
		{"the error outlasts the cure", fluxing + failed + cured + failed, "cm-rejected", "arp-flux", "the text showed arp-flux"},
		{"the cure above a quote", renumbered + "> " + strings.ReplaceAll(ports+failed, "\n", "\n> "), "shared-subnet@10.0.0.2", "-", "no longer shows shared-subnet"},
		{"a setting above a quote", cured + "> " + strings.ReplaceAll(fluxing+failed, "\n", "\n> "), "arp-flux@10.0.0.2", "-", "no longer shows arp-flux"},
		{"the error in a later subject", fluxing + failed + cured + "Subject: Re: " + rejected, "arp-flux", "-", "no longer shows arp-flux"},
		{"the error quoted with no marks", fluxing + failed + cured + "Post by Ann\n" + rejected, "arp-flux", "-", "no longer shows arp-flux"},
		{"a stranger's later error", fluxing + failed + cured + "From: Zed\n" + rejected, "arp-flux", "-", "no longer shows arp-flux"},
		{"success after the cure", fluxing + failed + cured + "cma event RDMA_CM_EVENT_ESTABLISHED, error 0\n", "arp-flux", "-", "no longer shows arp-flux"},
		{"the author's later error", "From: Ann\n" + fluxing + failed + cured + "From: Ann\n" + rejected, "cm-rejected", "arp-flux", "the text showed arp-flux"},
		{"cured with no error", fluxing + cured, "-", "arp-flux", "the text showed arp-flux"},
		{"made worse", fluxing + failed + strings.ReplaceAll(cured, "arp_ignore", "arp_filter"), "wrong-port|silent-port", "arp-flux", "the text showed arp-flux"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r, err := Reader{Stdin: strings.NewReader(c.text)}.Judge(t.Context(), []string{"-"}, nil)
			if err != nil {
				t.Fatal(err)
			}
			var found []string
			for _, f := range r.Findings {
				found = append(found, fmt.Sprintf("%s@%s", f.ID, f.Address))
			}
			testlab.CheckFindings(t, found, c.must, c.never)
			if ev, err := (Reader{Stdin: strings.NewReader(c.text)}).Read(t.Context(), []string{"-"}); err != nil ||
				!strings.Contains(strings.Join(ev.Coverage.Notes, ""), "only the latest state") {
				t.Errorf("a fix would start from an old state: %v, %v", ev.Coverage.Notes, err)
			}
			if notes := strings.Join(r.Notes, "\n"); !strings.Contains(notes, c.note) {
				t.Errorf("no note says %q:\n%s", c.note, notes)
			}
		})
	}
}

func TestTheHostsOfAThreadAreNoFleet(t *testing.T) {
	text := ""
	for n := 1; n <= 3; n++ {
		text += fmt.Sprintf("me@n%d:~$ ip -br a\nlo UNKNOWN 127.0.0.1/8\neth0 UP 10.0.0.%[1]d/24\n", n)
	}
	for want, expected := range map[int][]string{0: nil, 3: {"n1", "n2", "n3"}} {
		r, err := Reader{Stdin: strings.NewReader(text)}.Judge(t.Context(), []string{"-"}, expected)
		if err != nil || len(r.Nodes.Reported) != want || len(r.Nodes.Missing) > 0 {
			t.Errorf("expecting %v: %+v, %v", expected, r.Nodes, err)
		}
	}
}
