package simtest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/internal/list"
	"github.com/arpflux/arpflux/internal/scenario"
	"github.com/arpflux/arpflux/internal/scenario/scenariotest"
	"github.com/arpflux/arpflux/internal/testlab"
	"github.com/arpflux/arpflux/probe"
	"github.com/arpflux/arpflux/sim"
)

const (
	benchHosts  = 32 // The first is the prober.
	benchPorts  = 8  // Of each host.
	fluxingHost = 7  // The one host with default settings. The third byte of an address is its host's number.
	benchWindow = 500 * time.Millisecond
)

// BenchmarkProbe has 8 ports ask for the addresses of 31 hosts with 8 ports, one of which has flux.
func BenchmarkProbe(b *testing.B) {
	needLabs(b)
	limit, _ := os.ReadFile("/proc/sys/net/ipv4/neigh/default/gc_thresh3")
	testlab.Need(b, len(bytes.TrimSpace(limit)) != len("1024"),
		"the lab needs a larger neighbour table; as root: sysctl -w net.ipv4.neigh.default.gc_thresh3=16384")
	binary := testlab.Binary(b)
	for _, perPort := range []int{1, 10} {
		l := newProbeLab(b, binary, perPort)
		b.Run(fmt.Sprint(l.targets, " targets/ARP"), l.benchmarkARP)
		b.Run(fmt.Sprint(l.targets, " targets/CM"), l.benchmarkCM)
		l.Close()
	}
}

// probeLab is the lab of BenchmarkProbe.
type probeLab struct {
	*sim.Lab
	binary     string
	targetFile string // It lists every address of the probed hosts.
	targets    int
	contested  int // How many addresses the fluxing host has.
}

func newProbeLab(b *testing.B, binary string, perPort int) *probeLab {
	model := &scenario.Scenario{Segments: []string{"lan"}, Hosts: []scenario.Host{benchHost(0, 1, perPort)}}
	for number := 1; number < benchHosts; number++ {
		model.Hosts = append(model.Hosts, benchHost(number, perPort, perPort))
	}
	s := scenariotest.Parse(b, model.YAML(scenario.Style{}))
	l := &probeLab{
		binary:     binary,
		targetFile: filepath.Join(b.TempDir(), "targets"),
		targets:    len(s.Targets),
		contested:  benchPorts * perPort,
	}
	lines := strings.Join(list.Map(s.Targets, netip.Addr.String), "\n") + "\n"
	if err := os.WriteFile(l.targetFile, []byte(lines), 0o600); err != nil {
		b.Fatal(err)
	}
	var err error
	l.Lab, err = sim.Build(b.Context(), s, sim.Options{})
	if err != nil {
		b.Fatal(err)
	}
	return l
}

// benchHost gives a host with so many addresses on each port. The ports' first addresses are stride apart.
func benchHost(number, addresses, stride int) scenario.Host {
	h := scenario.Host{Name: fmt.Sprint("h", number)}
	if number != fluxingHost {
		h.Sysctls = map[string]int{"arp_ignore": 1, "arp_announce": 2}
	}
	for port := range benchPorts {
		var prefixes []netip.Prefix
		for i := range addresses {
			prefixes = append(prefixes, netip.MustParsePrefix(fmt.Sprintf("10.0.%d.%d/16", number, 1+port*stride+i)))
		}
		h.Ports = append(h.Ports, scenario.NewPort(fmt.Sprint("eth", port), "lan", prefixes...))
	}
	return h
}

// benchmarkARP compares a probe without CM with the median of three runs of arp-scan.
func (l *probeLab) benchmarkARP(b *testing.B) {
	scans := []time.Duration{l.timeARPScan(b), l.timeARPScan(b), l.timeARPScan(b)}
	slices.Sort(scans)
	l.measure(b, "--cm", "off")
	b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(scans[1]), "x-arp-scan")
}

// benchmarkCM compares a whole probe with the time that its rate and its two windows dictate.
func (l *probeLab) benchmarkCM(b *testing.B) {
	coverage := l.measure(b).Coverage
	// One port asks each holder once and each wrong port three times. The other frames are echoes and their replies.
	questions := l.targets + 3*l.contested*(benchPorts-1)
	echoes := (coverage.Frames - coverage.ARP - coverage.CM) / 2 / benchPorts
	frames := l.targets + questions + echoes
	dictated := time.Duration(frames)*time.Second/probe.DefaultRate + 2*benchWindow
	b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(dictated), "x-dictated")
}

// timeARPScan times one arp-scan for each port, side by side at the probe's rate.
func (l *probeLab) timeARPScan(b *testing.B) time.Duration {
	tool := testlab.Tool(b, "arp-scan")
	timeout := fmt.Sprint(benchWindow.Milliseconds())
	began := time.Now()
	var scans []*exec.Cmd
	err := l.Do("", func() error {
		for port := range benchPorts {
			name := fmt.Sprint("eth", port)
			cmd := exec.Command(tool, "-r", "1", "-t", timeout, "-i", "2", "-I", name, "-f", l.targetFile)
			if err := cmd.Start(); err != nil {
				return err
			}
			scans = append(scans, cmd)
		}
		return nil
	})
	for _, cmd := range scans {
		err = errors.Join(err, cmd.Wait())
	}
	if err != nil {
		b.Fatal("arp-scan: ", err)
	}
	return time.Since(began)
}

// measure is the benchmark's loop. It checks the last report, and returns it.
func (l *probeLab) measure(b *testing.B, flags ...string) diagnose.Report {
	args := []string{"probe", "--json", "@" + l.targetFile, "-c", "1", "--window", benchWindow.String()}
	args = append(args, flags...)
	var cmd *exec.Cmd
	var out bytes.Buffer
	for b.Loop() {
		out.Reset()
		cmd = exec.Command(l.binary, args...)
		cmd.Stdout = &out
		cmd.Stderr = os.Stderr
		_ = l.Do("", cmd.Run) // It exits with the status of a fault.
	}
	var report diagnose.Report
	if err := json.Unmarshal(out.Bytes(), &report); err != nil {
		b.Fatal(err)
	}
	l.checkReport(b, report)
	state := cmd.ProcessState
	b.ReportMetric(float64(state.SysUsage().(*syscall.Rusage).Maxrss)/1000, "MB")
	b.ReportMetric((state.UserTime() + state.SystemTime()).Seconds(), "cpu-s")
	b.ReportMetric(state.UserTime().Seconds(), "user-s")
	return report
}

// checkReport fails the benchmark unless every reply was heard, and only the fluxing host is blamed.
func (l *probeLab) checkReport(b *testing.B, report diagnose.Report) {
	var replies, flux int
	for _, answer := range report.Answers {
		for _, responder := range answer.Responders {
			replies += responder.Replies
		}
	}
	for _, f := range report.Findings {
		isOtherFault := f.Severity == diagnose.SeverityFault && f.ID != diagnose.ARPFlux
		if f.Address.As4()[2] != fluxingHost || isOtherFault {
			b.Errorf("wrongly found: %+v", f)
		} else if f.ID == diagnose.ARPFlux {
			flux++
		}
	}
	wantReplies := benchPorts * (l.targets + l.contested*(benchPorts-1))
	if replies != wantReplies || flux != l.contested || report.Coverage.Drops > 0 {
		b.Errorf("%d of %d replies, %d of %d addresses with flux, %d drops",
			replies, wantReplies, flux, l.contested, report.Coverage.Drops)
	}
}
