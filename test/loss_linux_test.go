package test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/arpflux/arpflux/internal/testlab"
	"github.com/arpflux/arpflux/internal/testlab/lab"
)

// loseFirst has eth1 drop the first ARP frames that reach it, which is how loss misleads a short probe.
func loseFirst(h *lab.Host, frames int) {
	h.T.Helper()
	h.Run("nft", "add table arp t; add chain arp t c { type filter hook input priority 0; }; "+
		fmt.Sprintf("add rule arp t c iifname eth1 numgen inc mod 10000 < %d drop", frames))
}

// probeUnderLoss also judges the probe's capture, both as it was saved and as tcpdump would have saved it.
func probeUnderLoss(prober *lab.Host, targets ...string) []lab.Report {
	t := prober.T
	t.Helper()
	saved := filepath.Join(t.TempDir(), "probe.pcapng")
	plain := filepath.Join(t.TempDir(), "plain.pcap")
	live := prober.Probe(append([]string{"--pcap", saved}, targets...)...)
	prober.Run(testlab.Tool(t, "editcap"), "-F", "pcap", saved, plain)
	again := prober.Arpflux("analyze", "--json", saved).Verdict()
	if !slices.Equal(live.Notes, again.Notes) {
		t.Errorf("the probe notes %q, and its capture %q", live.Notes, again.Notes)
	}
	reports := []lab.Report{live, again, prober.Arpflux("analyze", "--json", plain).Verdict()}
	for _, r := range reports {
		r.WantSaid("expected replies")
	}
	return reports
}

func TestLostFramesAreNoSilence(t *testing.T) {
	labTests(t, map[string]func(*lab.Lab, *lab.Host){
		"a healthy port": func(l *lab.Lab, prober *lab.Host) {
			h := l.Host(addrA, addrB)
			h.Conf("all", healed)
			loseFirst(h, 6)
			for _, r := range probeUnderLoss(prober, addrA, addrB) {
				r.WantOK()
				r.WantSaid("from " + h.Ports[1].MAC + ", and none from the other ports")
			}
		},
		"the second port of a fluxing host": func(l *lab.Lab, prober *lab.Host) {
			loseFirst(l.Host(addrA, addrB), 6)
			for _, r := range probeUnderLoss(prober, addrA) {
				r.Want("fault", lab.About("arp-flux", addrA))
			}
		},
		"a healthy host that tests itself": func(l *lab.Lab, _ *lab.Host) {
			h := l.Host(addrA, addrB)
			h.Conf("all", healed)
			loseFirst(h, 8)
			r := h.Probe()
			r.WantOK()
			r.WantSaid("Loss on eth0")
		},
		"a fluxing host that tests itself": func(l *lab.Lab, _ *lab.Host) {
			h := l.Host(addrA, addrB)
			loseFirst(h, 5)
			r := h.Probe()
			r.Want("fault", lab.About("arp-flux", addrA), lab.About("arp-flux", addrB))
			if strings.Contains(r.Evidence(), "did not answer") {
				l.T.Errorf("loss was taken for silence:\n%s", r.Evidence())
			}
		},
	})
}
