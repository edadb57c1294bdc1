package input_test

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/arpflux/arpflux/internal/testlab"
)

// BenchmarkFleet runs the binary on a snapshot and a probe's report from each node, some or all of
// which have flux, beside jq merely parsing the same files.
func BenchmarkFleet(b *testing.B) {
	binary := testlab.Binary(b)
	for _, c := range []cluster{{1024, 64}, {4096, 64}, {4096, 1}} {
		b.Run(c.String(), func(b *testing.B) {
			dir := b.TempDir()
			c.saveSnapshots(b, dir)
			c.saveProbes(b, dir)
			benchmarkFolder(b, binary, dir)
		})
	}
}

// BenchmarkSnapshots is for the memory that a very large fleet takes.
func BenchmarkSnapshots(b *testing.B) {
	binary := testlab.Binary(b)
	for _, c := range []cluster{{20000, 64}, {20000, 1}} {
		b.Run(c.String(), func(b *testing.B) {
			dir := b.TempDir()
			c.saveSnapshots(b, dir)
			benchmarkFolder(b, binary, dir)
		})
	}
}

// BenchmarkLog runs the binary on 100 MB of unrelated log lines that end with one error of rping,
// beside grep looking for a few keywords.
func BenchmarkLog(b *testing.B) {
	binary := testlab.Binary(b)
	grep := testlab.Tool(b, "grep")
	path := filepath.Join(b.TempDir(), "messages")
	saveLog(b, path, 100e6)

	peer := run(b, 0, grep, "-cE", "inet |lladdr|arp_ignore|who-has|RDMA_CM_EVENT", path)
	benchmarkAnalyze(b, binary, path).reportBeside(b, "grep", peer)
}

// saveLog never holds the whole log, because Linux starts a child's peak memory at its parent's.
func saveLog(b *testing.B, path string, size int) {
	const unrelated = "Mar  3 10:%02d:%02d gpu07 trainer[%d]: step %d finished, loss=0.%04d, wrote /data/run/part-%d\n"
	f, err := os.Create(path)
	if err != nil {
		b.Fatal(err)
	}
	defer f.Close()

	w := bufio.NewWriter(f) // It keeps its first error for Flush.
	for i := 0; size > 0; i++ {
		n, _ := fmt.Fprintf(w, unrelated, i/60%60, i%60, i%9973, i, i%9999, i)
		size -= max(n, 1)
	}
	fmt.Fprintln(w, "cma event RDMA_CM_EVENT_REJECTED, error 8")
	if err := w.Flush(); err != nil {
		b.Fatal(err)
	}
}

// cluster is some nodes, of which each one whose number is a multiple of faultyEvery has flux.
type cluster struct{ size, faultyEvery int }

func (c cluster) String() string {
	return fmt.Sprintf("%d-nodes-%d-faulty", c.size, c.size/c.faultyEvery)
}

func (c cluster) isFaulty(n int) bool { return n%c.faultyEvery == 0 }

func (c cluster) saveSnapshots(b *testing.B, dir string) {
	for n := 1; n <= c.size; n++ {
		h := healthyNode(n)
		if c.isFaulty(n) {
			h = faultyNode(n)
		}
		writeFile(b, filepath.Join(dir, nameOf(n)+".json"), snapshotOf(b, h))
	}
}

// saveProbes has each node probe the next 32.
func (c cluster) saveProbes(b *testing.B, dir string) {
	for n := 1; n <= c.size; n++ {
		targets := responders{}
		for k := range 32 {
			target := (n+k)%c.size + 1
			targets[target] = 1
			if c.isFaulty(target) {
				targets[target] = 2
			}
		}
		writeFile(b, filepath.Join(dir, nameOf(n)+".report.json"), jsonOf(b, probeBy(n, targets)))
	}
}

func benchmarkFolder(b *testing.B, binary, dir string) {
	paths, err := filepath.Glob(filepath.Join(dir, "*"))
	if err != nil {
		b.Fatal(err)
	}
	peer := run(b, 0, testlab.Tool(b, "jq"), append([]string{"empty"}, paths...)...)
	benchmarkAnalyze(b, binary, dir).reportBeside(b, "jq", peer)
}

// benchmarkAnalyze gives the mean cost of finding a fault in path, and the highest peak of memory.
func benchmarkAnalyze(b *testing.B, binary, path string) cost {
	const exitFault = 1
	var sum cost
	for b.Loop() {
		c := run(b, exitFault, binary, "analyze", path)
		sum.wall += c.wall
		sum.cpu += c.cpu
		sum.peakMB = max(sum.peakMB, c.peakMB)
	}
	runs := time.Duration(b.N)
	return cost{wall: sum.wall / runs, cpu: sum.cpu / runs, peakMB: sum.peakMB}
}

// cost is what a run of a program took.
type cost struct {
	wall, cpu time.Duration
	peakMB    float64
}

func run(b *testing.B, wantCode int, program string, args ...string) cost {
	cmd := exec.Command(program, args...)
	// With its output on /dev/null, grep would stop at the first match.
	cmd.Stdout = new(strings.Builder)
	start := time.Now()
	err := cmd.Run()
	wall := time.Since(start)

	state := cmd.ProcessState
	if state.ExitCode() != wantCode {
		b.Fatalf("%s did not exit with %d: %v", program, wantCode, err)
	}
	peakKB := state.SysUsage().(*syscall.Rusage).Maxrss
	return cost{wall: wall, cpu: state.UserTime() + state.SystemTime(), peakMB: float64(peakKB) / 1000}
}

func (c cost) reportBeside(b *testing.B, peerName string, peer cost) {
	b.ReportMetric(c.wall.Seconds()/peer.wall.Seconds(), "x-"+peerName)
	b.ReportMetric(c.cpu.Seconds()/peer.cpu.Seconds(), "cpu-x-"+peerName)
	b.ReportMetric(c.cpu.Seconds(), "cpu-s")
	b.ReportMetric(c.peakMB, "MB")
}
