package host

import (
	"fmt"
	"testing"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/testlab"
	"github.com/arpflux/arpflux/internal/testlab/lab"
)

// BenchmarkCheck sets the work of check beside the commands that only print the same facts. Sixteen of the ports share
// a subnet.
func BenchmarkCheck(b *testing.B) {
	for _, ports := range []int{16, 200, 2000} {
		b.Run(fmt.Sprint(ports), func(b *testing.B) {
			h := newHost(b)
			addRails(h, ports)
			var lines []string
			for i := range 16 {
				lines = append(lines, fmt.Sprintf("addr flush dev p%d", i))
				lines = append(lines, fmt.Sprintf("addr add 192.0.2.%d/24 dev p%d", 10+i, i))
			}
			h.IP(lines...)
			b.Run("read", func(b *testing.B) { benchmarkRead(b, h) })
			b.Run("read+judge", func(b *testing.B) { benchmarkReadAndJudge(b, h) })
			// With more ports, sysctl takes too long.
			if ports <= 200 {
				b.Run("ip+sysctl", func(b *testing.B) { benchmarkTools(b, h) })
			}
		})
	}
}

// BenchmarkReadAddresses shows that reading grows linearly with the addresses of one subnet on two ports.
func BenchmarkReadAddresses(b *testing.B) {
	for _, addresses := range []int{200, 2000} {
		b.Run(fmt.Sprint(addresses), func(b *testing.B) {
			h := newHost(b)
			addRails(h, 2)
			var lines []string
			for i := range addresses {
				lines = append(lines, fmt.Sprintf("addr add 172.16.%d.%d/16 dev p%d", 1+i/256, i%256, i%2))
			}
			h.IP(lines...)
			benchmarkRead(b, h)
		})
	}
}

func benchmarkRead(b *testing.B, h *lab.Host) {
	h = h.For(b)
	for b.Loop() {
		readHostWith(h, Options{Boot: true}, maxEntries)
	}
}

func benchmarkReadAndJudge(b *testing.B, h *lab.Host) {
	h = h.For(b)
	for b.Loop() {
		read := readHostWith(h, Options{Boot: true}, maxEntries)
		report := diagnose.Judge(evidence.Evidence{Hosts: []evidence.Host{read}})
		if len(report.Findings) == 0 {
			b.Fatal("no finding")
		}
	}
}

// benchmarkTools starts the tools from inside the host, so that they do not pay for entering it.
func benchmarkTools(b *testing.B, h *lab.Host) {
	ip := testlab.Tool(b, "ip")
	sysctl := testlab.Tool(b, "sysctl")
	h = h.For(b)
	for b.Loop() {
		h.Do(func() error {
			lab.Start(b, "addr\nroute show table all\nrule\nneigh\n", ip, "-batch", "-").Output()
			lab.Start(b, "", sysctl, "-a", "-r", `^net\.ipv4\.conf\.`).Output()
			return nil
		})
	}
}
