package kernel_test

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/arpflux/arpflux/internal/kernel/kerneltest"
	"github.com/arpflux/arpflux/internal/testlab/lab"
)

// BenchmarkManyAddresses runs the built command on a host with many addresses in one subnet, on two
// ports. It reports the time for 200 and for 2,000, and their ratio, which linear growth keeps under 10.
func BenchmarkManyAddresses(b *testing.B) {
	lab.Need(b)
	binary := lab.Binary(b)
	for _, kind := range []string{"flux", "fixed"} {
		b.Run(kind, func(b *testing.B) {
			small := newCrowdedHost(b, binary, 200, kind == "fixed")
			large := newCrowdedHost(b, binary, 2000, kind == "fixed")
			for _, command := range []string{"check", "analyze", "fix", "fix --egress"} {
				b.Run(command, func(b *testing.B) {
					var smallTime, largeTime time.Duration
					for b.Loop() {
						smallTime += small.time(b, command)
						largeTime += large.time(b, command)
					}
					b.ReportMetric(0, "ns/op")
					b.ReportMetric(smallTime.Seconds()*1000/float64(b.N), "ms/200")
					b.ReportMetric(largeTime.Seconds()*1000/float64(b.N), "ms/2000")
					b.ReportMetric(float64(largeTime)/float64(smallTime), "ratio")
				})
			}
		})
	}
}

// crowdedHost is a host of the benchmark.
type crowdedHost struct {
	*kerneltest.Subject
	binary   string
	snapshot string // the path of its file
	fixed    bool   // it has the usual sysctls, and a source rule for each address
}

func newCrowdedHost(b *testing.B, binary string, addresses int, fixed bool) crowdedHost {
	b.Helper()
	config := kerneltest.Config{Ports: []kerneltest.Port{{Name: "eth0"}, {Name: "eth1"}}}
	if fixed {
		config.All = map[string]int{"arp_ignore": 1, "arp_announce": 2}
		config.Routing = []string{"route add 10.0.0.0/16 dev eth0 table 100", "route add 10.0.0.0/16 dev eth1 table 101"}
	}
	for i := range addresses {
		port := &config.Ports[i%2]
		port.Addresses = append(port.Addresses, netip.PrefixFrom(railAddress(i), 16).String())
		if fixed {
			rule := fmt.Sprintf("rule add from %s table %d priority %d", railAddress(i), 100+i%2, 1000+i)
			config.Routing = append(config.Routing, rule)
		}
	}
	subject := kerneltest.Build(b, config)

	snapshot := filepath.Join(b.TempDir(), "snapshot.json")
	if err := os.WriteFile(snapshot, []byte(subject.Start(binary, "snapshot").Output()), 0o600); err != nil {
		b.Fatal(err)
	}
	return crowdedHost{Subject: subject, binary: binary, snapshot: snapshot, fixed: fixed}
}

// time runs a command inside the host. It does without 'ip netns exec', whose own time would flatter the ratio.
func (h crowdedHost) time(b *testing.B, command string) time.Duration {
	b.Helper()
	args := strings.Fields(command)
	if command == "analyze" {
		args = append(args, h.snapshot)
	}
	wantStatus := 0
	if !h.fixed && args[0] != "fix" {
		wantStatus = 1
	}

	var elapsed time.Duration
	h.For(b).DoWithSysfs(func() error {
		cmd := exec.CommandContext(b.Context(), h.binary, args...)
		start := time.Now()
		err := cmd.Run()
		elapsed = time.Since(start)
		if status := cmd.ProcessState.ExitCode(); status != wantStatus {
			return errors.Join(fmt.Errorf("%s ended with status %d, not %d", command, status, wantStatus), err)
		}
		return nil
	})
	return elapsed
}
