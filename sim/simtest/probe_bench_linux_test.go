package simtest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/internal/testlab"
	"github.com/arpflux/arpflux/probe"
	"github.com/arpflux/arpflux/sim"
)

// BenchmarkProbe has 8 ports ask for the addresses of 31 hosts with 8 ports, one of which has flux.
func BenchmarkProbe(b *testing.B) {
	testlab.Need(b, denied == nil, "%v", denied)
	binary := filepath.Join(b.TempDir(), "arpflux")
	if out, err := exec.Command("go", "build", "-o", binary, testlab.Root(b)+"/cmd/arpflux").CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, out)
	}
	for _, each := range []int{1, 10} {
		l := newProbeLab(b, binary, each)
		const window = 500 * time.Millisecond
		arp := time.Duration(len(l.targets)) * time.Second / probe.DefaultRate
		b.Run(fmt.Sprint(len(l.targets), " targets/ARP"), func(b *testing.B) {
			var peers []time.Duration
			for range 3 {
				peers = append(peers, l.arpScan(b, window))
			}
			peer := slices.Sorted(slices.Values(peers))[1]
			l.measure(b, "-c", "1", "--window", window.String(), "--cm", "off")
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(peer), "x-arp-scan")
		})
		b.Run(fmt.Sprint(len(l.targets), " targets/CM"), func(b *testing.B) {
			sent := l.measure(b, "-c", "1", "--window", window.String())
			dictated := arp + time.Duration(sent)*time.Second/probe.DefaultRate + 2*window
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(dictated), "x-dictated")
		})
		l.Close()
	}
}

const benchPorts, benchHosts, fluxing = 8, 32, 7

type probeLab struct {
	*sim.Lab
	binary, list string
	targets      []string
	each         int // addresses on a port
}

func newProbeLab(b *testing.B, binary string, each int) *probeLab {
	l := &probeLab{binary: binary, each: each, list: filepath.Join(b.TempDir(), "targets")}
	limit, _ := os.ReadFile("/proc/sys/net/ipv4/neigh/default/gc_thresh3")
	testlab.Need(b, len(bytes.TrimSpace(limit)) != len("1024"), "the lab needs a larger neighbour table; as root: sysctl -w net.ipv4.neigh.default.gc_thresh3=16384")
	text := "schema: " + sim.Schema + "\nhosts:\n"
	for h := range benchHosts {
		if text += fmt.Sprintf("  - name: h%d\n", h); h != fluxing {
			text += "    sysctls: {arp_ignore: 1, arp_announce: 2}\n"
		}
		text += "    ports:\n"
		for p := range benchPorts {
			var addresses []string
			for i := range each {
				if a := fmt.Sprintf("10.0.%d.%d", h, 1+p*each+i); h > 0 {
					addresses, l.targets = append(addresses, a+"/16"), append(l.targets, a)
				} else if i == 0 {
					addresses = append(addresses, a+"/16")
				}
			}
			text += fmt.Sprintf("      - {name: eth%d, addresses: [%s]}\n", p, strings.Join(addresses, ", "))
		}
	}
	file := filepath.Join(b.TempDir(), "lab.yaml")
	if os.WriteFile(file, []byte(text), 0o600) != nil || os.WriteFile(l.list, []byte(strings.Join(l.targets, "\n")+"\n"), 0o600) != nil {
		b.Fatal("cannot write the lab's files")
	}
	s, err := sim.Load(file)
	if err == nil {
		l.Lab, err = sim.Build(b.Context(), s, sim.Options{})
	}
	if err != nil {
		b.Fatal(err)
	}
	return l
}

// arpScan times one arp-scan for each port, side by side at the probe's rate.
func (l *probeLab) arpScan(b *testing.B, window time.Duration) time.Duration {
	tool, start := testlab.Tool(b, "arp-scan"), time.Now()
	var all []*exec.Cmd
	err := l.Do("", func() error {
		for p := range benchPorts {
			cmd := exec.Command(tool, "-r", "1", "-t", fmt.Sprint(window.Milliseconds()), "-i", "2", "-I", fmt.Sprint("eth", p), "-f", l.list)
			if err := cmd.Start(); err != nil {
				return err
			}
			all = append(all, cmd)
		}
		return nil
	})
	for _, cmd := range all {
		if waitErr := cmd.Wait(); waitErr != nil {
			err = waitErr
		}
	}
	if err != nil {
		b.Fatal("arp-scan: ", err)
	}
	return time.Since(start)
}

// measure checks that every reply was heard and that only the one host is blamed. It returns the
// CM questions and echoes that one port had to send.
func (l *probeLab) measure(b *testing.B, flags ...string) int {
	var cmd *exec.Cmd
	var out bytes.Buffer
	for b.Loop() {
		out.Reset()
		cmd = exec.Command(l.binary, append([]string{"probe", "--json", "@" + l.list}, flags...)...)
		cmd.Stdout, cmd.Stderr = &out, os.Stderr
		_ = l.Do("", cmd.Run) // a fault is expected
	}
	var r diagnose.Report
	if err := json.Unmarshal(out.Bytes(), &r); err != nil {
		b.Fatal(err)
	}
	replies, flux := 0, 0
	for _, a := range r.Answers {
		for _, p := range a.Responders {
			replies += p.Replies
		}
	}
	for _, f := range r.Findings {
		if f.Address.As4()[2] != fluxing || f.Severity == diagnose.SeverityFault && f.ID != diagnose.ARPFlux {
			b.Errorf("wrongly found: %+v", f)
		} else if f.ID == diagnose.ARPFlux {
			flux++
		}
	}
	contested := benchPorts * l.each
	if want := benchPorts * (len(l.targets) + contested*(benchPorts-1)); replies != want || flux != contested || r.Coverage.Drops > 0 {
		b.Errorf("%d of %d replies, %d of %d addresses with flux, %d drops", replies, want, flux, contested, r.Coverage.Drops)
	}
	b.ReportMetric(float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)/1000, "MB")
	b.ReportMetric((cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(), "cpu-s")
	b.ReportMetric(cmd.ProcessState.UserTime().Seconds(), "user-s")
	if slices.Contains(flags, "off") {
		return 0
	}
	// Each holder once, each wrong port three times, and the echoes that the report's frames imply.
	cm := len(l.targets) + 3*contested*(benchPorts-1)
	return cm + (r.Coverage.Frames-r.Coverage.ARP-r.Coverage.CM)/2/benchPorts
}
