package input_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/arpflux/arpflux/internal/testlab"
)

// BenchmarkFleet runs the binary on a snapshot and a probe's report from each node, some or all of
// which have flux, beside jq merely parsing the same files.
func BenchmarkFleet(b *testing.B) {
	binary, jq := filepath.Join(b.TempDir(), "arpflux"), testlab.Tool(b, "jq")
	if out, err := exec.Command("go", "build", "-o", binary, testlab.Root(b)+"/cmd/arpflux").CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, out)
	}
	for _, fleet := range [][2]int{{1024, 64}, {4096, 64}, {4096, 1}} {
		size, every := fleet[0], fleet[1]
		b.Run(fmt.Sprintf("%d-nodes-%d-faulty", size, size/every), func(b *testing.B) {
			dir := b.TempDir()
			var files []string
			for n := 1; n <= size; n++ {
				sample := map[int]int{}
				for k := range 32 {
					target := (n+k)%size + 1
					if sample[target] = 1; target%every == 0 {
						sample[target] = 2
					}
				}
				for ending, text := range map[string]string{".json": snapshotOf(b, node(n, n%every != 0)), ".report.json": probeOf(b, n, sample)} {
					files = append(files, filepath.Join(dir, nameOf(n)+ending))
					if err := os.WriteFile(files[len(files)-1], []byte(text), 0o600); err != nil {
						b.Fatal(err)
					}
				}
			}
			start := time.Now()
			if err := exec.Command(jq, append([]string{"empty"}, files...)...).Run(); err != nil {
				b.Fatal(err)
			}
			peer := time.Since(start)
			var cmd *exec.Cmd
			for b.Loop() {
				cmd = exec.Command(binary, "analyze", dir)
				if err := cmd.Run(); cmd.ProcessState.ExitCode() != 1 {
					b.Fatal("no fault was found: ", err)
				}
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(peer), "x-jq")
			b.ReportMetric((cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(), "cpu-s")
			b.ReportMetric(float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)/1000, "MB")
		})
	}
}
