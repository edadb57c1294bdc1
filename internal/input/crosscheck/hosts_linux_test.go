package crosscheck_test

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/scenario/scenariotest"
	"github.com/arpflux/arpflux/internal/testlab"
	"github.com/arpflux/arpflux/sim"
)

const subject = "subject"

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

// usualHost gives the YAML of a host that is set up in one of the usual ways, which are often healthy.
// The hosts of scenariotest.Random seldom are.
func usualHost(r *rand.Rand) string {
	cure := pick(r, "arp_ignore: 1", "arp_ignore: 2, rp_filter: 2", "arp_filter: 1", "rp_filter: 1",
		"arp_ignore: 1, arp_filter: 1", "arp_announce: 2")
	inAll := r.IntN(2) == 0
	sourceRouted := r.IntN(3) > 0
	apart := r.IntN(4) == 0
	var ports, routes, rules []string
	for i := range 2 + r.IntN(2) {
		network := "10.0.0"
		if apart {
			network = fmt.Sprint("10.0.", i)
		}
		// Some of these addresses begin as others do, so that one that is cut short is another.
		address := fmt.Sprint(network, []string{".10", ".101", ".11"}[i])
		name := []string{"eth1", "eth10", "p2p1"}[i]
		own := ""
		if !inAll && r.IntN(8) > 0 {
			own = cure
		}
		ports = append(ports, fmt.Sprintf("{name: %s, addresses: [%s/24], sysctls: {%s}}", name, address, own))
		if sourceRouted {
			routes = append(routes, fmt.Sprintf("{to: %s.0/24, port: %s, table: %d}", network, name, 100+i))
			rules = append(rules, fmt.Sprintf("{from: %s, table: %d}", address, 100+i))
		}
	}
	ports = append(ports, pick(r, "{name: docker0}", "{name: eno2}", "{name: eno1, addresses: [10.9.0.5/16]}"))
	if !inAll {
		cure = ""
	}
	const layout = `schema: arpflux.scenario/1
hosts:
  - {name: peer, ports: [{name: eth0}]}
  - {name: subject, sysctls: {%s}, ports: [%s], routes: [%s], rules: [%s]}
`
	return fmt.Sprintf(layout, cure, strings.Join(ports, ", "), strings.Join(routes, ", "), strings.Join(rules, ", "))
}

// describe builds the seed's host, and gives its snapshot and what a terminal shows of it.
func describe(t *testing.T, seed uint64) (evidence.Host, terminal) {
	r := rand.New(rand.NewPCG(seed, 1))
	yaml := usualHost(r)
	if seed%3 == 0 {
		yaml = scenariotest.Random(seed)
	}
	built, err := sim.Build(t.Context(), scenariotest.Parse(t, yaml), sim.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer built.Close()
	h, err := built.Snapshot(subject)
	if err != nil {
		t.Fatal(err)
	}

	testlab.Tool(t, "ip")
	testlab.Tool(t, "sysctl")
	typed := []string{
		pick(r, "ip addr", "ip addr", "ip -br addr", "ip -4 addr", "ip -o addr", "ip -s -s -d addr", "ip -j addr"),
		"ip route show table all",
		"ip rule",
		`sysctl -a -r 'conf.*(arp_(ig|fi|an)|rp_f|forwarding|linkdown)' | grep ipv4 | grep -v c_forw`,
	}
	var screen terminal
	for _, text := range typed {
		var out strings.Builder
		cmd := exec.Command("sh", "-c", text)
		cmd.Stdout = &out
		if err := built.Do(subject, cmd.Run); err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		if strings.HasPrefix(text, "sysctl") {
			text = "sysctl -a | grep -E 'arp_|rp_filter|forwarding'"
		}
		screen = append(screen, command{text, strings.Split(strings.TrimSpace(out.String()), "\n")})
	}
	return h, screen
}
