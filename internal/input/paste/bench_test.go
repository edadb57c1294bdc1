package paste

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/arpflux/arpflux/internal/testlab"
)

// BenchmarkLog reads 100 MB of unrelated lines with a thread at their end, and has grep search them too.
func BenchmarkLog(b *testing.B) {
	const form = "Mar  3 10:%02d:%02d gpu07 trainer[%d]: step %d finished, loss=0.%04d, wrote /data/run/part-%d\n"
	var log bytes.Buffer
	for i := 0; log.Len() < 100e6; i++ {
		fmt.Fprintf(&log, form, i/60%60, i%60, i%9973, i, i%9999, i)
	}
	log.WriteString(fixture(b, "long-thread.txt"))
	path := filepath.Join(b.TempDir(), "log")
	if err := os.WriteFile(path, log.Bytes(), 0o600); err != nil {
		b.Fatal(err)
	}
	grep := testlab.Tool(b, "grep")

	var grepTime time.Duration
	b.SetBytes(int64(log.Len()))
	for b.Loop() {
		thread, err := ReadThread(b.Context(), "t", bytes.NewReader(log.Bytes()), allReaders()...)
		if err != nil || len(thread.Latest.Hosts) != 3 {
			b.Fatal(len(thread.Latest.Hosts), err)
		}

		b.StopTimer()
		search := exec.Command(grep, "-cE", "inet |lladdr|arp_ignore|who-has|RDMA_CM_EVENT", path)
		start := time.Now()
		if _, err := search.Output(); err != nil {
			b.Fatal(err)
		}
		grepTime += time.Since(start)
		b.StartTimer()
	}
	b.ReportMetric(float64(b.Elapsed())/float64(grepTime), "x-grep")
}
