package sim

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/arpflux/arpflux/internal/testlab"
	sandbox "github.com/arpflux/arpflux/internal/testlab/lab"
)

// grid gives a scenario of so many hosts, each with so many ports in one subnet.
func grid(t testing.TB, hosts, ports int) *Scenario {
	var text strings.Builder
	fmt.Fprintf(&text, "schema: %s\nhosts:\n", Schema)
	for h := range hosts {
		fmt.Fprintf(&text, "- name: h%d\n  ports:\n", h)
		for p := range ports {
			fmt.Fprintf(&text, "  - {name: eth%d, addresses: [10.0.%d.%d/16]}\n", p, h, p+1)
		}
	}
	s, err := Parse("grid", []byte(text.String()))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// ipScript builds the same hosts with four calls of ip for each port. It sets no sysctl, starts no
// responder and waits for nothing. Its names go in a /run that only its thread sees.
const ipScript = `
mount -t tmpfs none /run
"$0" link add br0 up type bridge
for h in $(seq 0 $(($1 - 1))); do
	"$0" netns add h$h
	"$0" -n h$h link set lo up
	for p in $(seq 0 $(($2 - 1))); do
		"$0" link add v$h-$p type veth peer name eth$p netns h$h
		"$0" link set v$h-$p master br0 up
		"$0" -n h$h address add 10.0.$h.$((p + 1))/16 dev eth$p
		"$0" -n h$h link set eth$p up
	done
done`

func timeIPScript(b *testing.B, hosts, ports int) (took time.Duration) {
	ip := testlab.Tool(b, "ip")
	sandbox.New(b, sandbox.Options{}).Host().DoWithSysfs(func() error {
		began := time.Now()
		out, err := exec.Command("sh", "-ec", ipScript, ip, fmt.Sprint(hosts), fmt.Sprint(ports)).CombinedOutput()
		took = time.Since(began)
		if err != nil {
			return fmt.Errorf("%w\n%s", err, out)
		}
		return nil
	})
	return took
}

func BenchmarkBuild(b *testing.B) {
	sandbox.Need(b)
	const ports = 8
	for _, hosts := range []int{32, 200} {
		b.Run(fmt.Sprint(hosts, "x", ports), func(b *testing.B) {
			s := grid(b, hosts, ports)
			// The kernel takes namespaces apart in the background, under the lock that a build needs.
			rest := time.Duration(hosts) * 40 * time.Millisecond
			var script time.Duration
			for b.Loop() {
				lab, err := Build(b.Context(), s, Options{})
				if err != nil {
					b.Fatal(err)
				}
				b.StopTimer()
				_ = lab.Close()
				time.Sleep(rest)
				if hosts*ports < 1024 { // the script has one bridge
					script += timeIPScript(b, hosts, ports)
					time.Sleep(rest)
				}
				b.StartTimer()
			}
			if script > 0 {
				b.ReportMetric(script.Seconds()/float64(b.N), "ip-s/op")
				b.ReportMetric(float64(script)/float64(b.Elapsed()), "x-ip")
			}
		})
	}
}
