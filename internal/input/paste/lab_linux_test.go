package paste

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/host"
	"github.com/arpflux/arpflux/internal/host/ns"
	"github.com/arpflux/arpflux/internal/testlab"
	"github.com/arpflux/arpflux/sim"
)

var denied error

func TestMain(m *testing.M) {
	denied = ns.Elevate()
	m.Run()
}

// route -n shows only the main table, so ip follows it.
var styles = map[string][]string{
	"ip":        {"ip addr", "ip route show table all", "ip rule", "ip neigh"},
	"details":   {"ip -d addr", "ip -d route show table all", "ip -d rule", "ip neigh"},
	"one line":  {"ip -o link", "ip -o addr", "ip -o route show table all", "ip rule", "arp -an"},
	"brief":     {"ip -br link", "ip -br addr", "ip route show table all", "ip rule", "ip -br neigh"},
	"JSON":      {"ip -j -d addr", "ip -j route show table all", "ip -j rule", "ip -j neigh"},
	"net-tools": {"ifconfig -a", "route -n", "arp -n", "ip route show table all", "ip rule"},
}

func TestLabOutputGivesTheSnapshotsFindings(t *testing.T) {
	testlab.Need(t, denied == nil, "no network namespace: %v", denied)
	for _, name := range sim.Builtins() {
		t.Run(name, func(t *testing.T) {
			scenario, err := sim.Load(name)
			if err != nil {
				t.Fatal(err)
			}
			lab, err := sim.Build(t.Context(), scenario, sim.Options{})
			if err != nil {
				t.Fatal(err)
			}
			defer lab.Close()
			var snapshots evidence.Evidence
			texts := map[string]string{}
			for _, h := range scenario.Hosts() {
				if err := lab.Do(h, func() error {
					snapshot, err := host.Read(host.Options{Name: h})
					snapshots.Hosts = append(snapshots.Hosts, snapshot)
					return err
				}); err != nil {
					t.Fatal(err)
				}
				run := func(command string) string {
					w := strings.Fields(command)
					cmd, out := exec.Command(testlab.Tool(t, w[0]), w[1:]...), &strings.Builder{}
					cmd.Stdout = out
					if err := lab.Do(h, cmd.Run); err != nil {
						t.Fatalf("%s: %v", command, err)
					}
					return fmt.Sprintf("[root@%s ~]# %s\n%s", h, command, out)
				}
				settings := run("sysctl net.ipv4.conf")
				for style, commands := range styles {
					for _, command := range commands {
						texts[style] += run(command)
					}
					texts[style] += settings
				}
			}
			for style, text := range texts {
				// Pasted hosts may be of different times, so diagnose infers no duplicate from them.
				// ip -br shows no MTU.
				want := slices.DeleteFunc(findings(snapshots), func(f string) bool {
					return strings.HasPrefix(f, "duplicate-ip@") || style == "brief" && strings.HasPrefix(f, "mtu-mismatch@")
				})
				for kind, damage := range damages {
					if ev := mustRead(t, damage(text)); !slices.Equal(findings(ev), want) {
						t.Errorf("%s, %s: got %v, want %v; %q", style, kind, findings(ev), want, ev.Coverage.Untested)
					}
				}
			}
		})
	}
}
