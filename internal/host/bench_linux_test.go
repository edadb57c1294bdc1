package host

import (
	"fmt"
	"strings"
	"testing"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/evidence"
)

// BenchmarkCheck sets the work of check beside the commands that only print the same facts.
func BenchmarkCheck(b *testing.B) {
	for _, n := range []int{16, 200, 2000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			l := newLab(b)
			l.rails(n)
			var shared strings.Builder
			for i := range 16 {
				fmt.Fprintf(&shared, "addr flush dev p%d\naddr add 192.0.2.%d/24 dev p%[1]d\n", i, 10+i)
			}
			l.ip(shared.String())
			read := func(b *testing.B) (h evidence.Host) {
				if err := l.Do(func() (err error) { h, err = Read(Options{Boot: true}); return err }); err != nil {
					b.Fatal(err)
				}
				return h
			}
			b.Run("read", func(b *testing.B) {
				for b.Loop() {
					read(b)
				}
			})
			b.Run("read+judge", func(b *testing.B) {
				for b.Loop() {
					if r := diagnose.Judge(evidence.Evidence{Hosts: []evidence.Host{read(b)}}); len(r.Findings) == 0 {
						b.Fatal("no finding")
					}
				}
			})
			if n > 200 { // sysctl takes too long
				return
			}
			b.Run("ip+sysctl", func(b *testing.B) {
				for l := (lab{b, l.Net}); b.Loop(); {
					l.ip("addr\nroute show table all\nrule\nneigh")
					l.run("", "sysctl", "-a", "-r", `^net\.ipv4\.conf\.`)
				}
			})
		})
	}
}
