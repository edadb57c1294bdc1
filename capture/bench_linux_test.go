package capture_test

import (
	"bufio"
	"context"
	"encoding/json"
	"iter"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/arpflux/arpflux/capture"
	"github.com/arpflux/arpflux/capture/roce"
	"github.com/arpflux/arpflux/internal/testlab"
	tf "github.com/arpflux/arpflux/internal/testlab/testframe"
	"github.com/arpflux/arpflux/internal/wire"
)

const benchPorts = 512

// pair draws two different ports.
func pair(random *rand.Rand) (a, b int) {
	a = random.IntN(benchPorts)
	return 1 + a, 1 + (a+1+random.IntN(benchPorts-1))%benchPorts
}

// dataFrames is RDMA writes of 1 KiB and their acknowledgements in random order, with one ARP
// exchange in each 1,000 frames.
func dataFrames(yield func([]byte) bool) {
	random := rand.New(rand.NewPCG(1, 2))
	write := tf.Transport(0x0a, 17, make([]byte, 16+1024))
	ack := tf.Transport(0x11, 17, make([]byte, 4))
	for {
		a, b := pair(random)
		if !yield(tf.Request(a, b)) || !yield(tf.Reply(b, a)) {
			return
		}
		for range 998 {
			transport := ack
			if random.IntN(1000) < 528 {
				transport = write
			}
			from, to := pair(random)
			if !yield(tf.RoCE(from, to, transport)) {
				return
			}
		}
	}
}

// controlFrames is whole connections: an ARP exchange, then REQ, REP, RTU, DREQ and DREP.
func controlFrames(yield func([]byte) bool) {
	random := rand.New(rand.NewPCG(1, 2))
	for id := uint32(1); ; id++ {
		c, s := pair(random)
		for _, frame := range [][]byte{
			tf.Request(c, s), tf.Reply(s, c),
			tf.RoCE(c, s, tf.CM(roce.AttrREQ, id, c, s)), tf.RoCE(s, c, tf.CM(roce.AttrREP, id, c, s)),
			tf.RoCE(c, s, tf.CM(roce.AttrRTU, id, c, s)),
			tf.RoCE(c, s, tf.CM(roce.AttrDREQ, id, c, s)), tf.RoCE(s, c, tf.CM(roce.AttrDREP, id, c, s)),
		} {
			if !yield(frame) {
				return
			}
		}
	}
}

// benchFile is a capture to generate, and how many rounds to time it for.
type benchFile struct {
	name   string
	frames iter.Seq[[]byte]
	count  int
	pcapng bool
	rounds int
}

var benchFiles = []benchFile{
	{"data-pcap-2M", dataFrames, 2_000_000, false, 9},
	{"data-pcapng-2M", dataFrames, 2_000_000, true, 9},
	{"data-pcap-500k", dataFrames, 500_000, false, 9},
	{"control-pcap-2M", controlFrames, 2_000_000, false, 3},
	{"control-pcap-500k", controlFrames, 500_000, false, 3},
}

// write returns the file's path.
func (f benchFile) write(b testing.TB) string {
	file, err := os.Create(filepath.Join(b.TempDir(), f.name))
	must(b, err)
	w := bufio.NewWriterSize(file, 1<<20)
	record := tf.PcapHeader(wire.LinkEthernet)
	if f.pcapng {
		record = append(tf.Section(), tf.Interface(wire.LinkEthernet)...)
	}
	_, _ = w.Write(record) // Flush returns the error.
	written := 0
	for frame := range f.frames {
		at := tf.Epoch.Add(time.Duration(written) * 10 * time.Microsecond)
		if f.pcapng {
			record = tf.Packet(0, uint64(at.UnixMicro()), frame)
		} else {
			record = tf.AppendRecord(record[:0], at, frame, len(frame))
		}
		_, _ = w.Write(record)
		written++
		if written == f.count {
			break
		}
	}
	must(b, w.Flush())
	must(b, file.Sync()) // Otherwise writeback would compete with the runs.
	must(b, file.Close())
	return file.Name()
}

// timing is one program's runs.
type timing struct {
	wall, cpu []float64
	peakMB    float64
}

func (t *timing) run(b *testing.B, args ...string) {
	cmd := exec.Command(args[0], args[1:]...)
	start := time.Now()
	must(b, cmd.Run())
	s := cmd.ProcessState
	t.wall = append(t.wall, time.Since(start).Seconds())
	t.cpu = append(t.cpu, (s.UserTime() + s.SystemTime()).Seconds())
	// An upper bound: Linux starts a child's figure at its parent's size.
	t.peakMB = max(t.peakMB, float64(s.SysUsage().(*syscall.Rusage).Maxrss)*1024/1e6)
}

func median(v []float64) float64 { return slices.Sorted(slices.Values(v))[len(v)/2] }

// BenchmarkAnalyze runs the built binary and its peers in turn on a warm file, and gives medians.
func BenchmarkAnalyze(b *testing.B) {
	tcpdump := testlab.Tool(b, "tcpdump")
	binary := testlab.Binary(b)
	for _, f := range benchFiles {
		b.Run(f.name, func(b *testing.B) {
			path := f.write(b)
			var ours, cat, filter timing
			for b.Loop() {
				for range f.rounds {
					cat.run(b, "cat", path)
					ours.run(b, binary, "analyze", path)
					filter.run(b, tcpdump, "-nr", path, "arp")
				}
			}
			var report struct{ Coverage struct{ Frames, ARP int } }
			out, err := exec.Command(binary, "analyze", "--json", path).Output()
			must(b, err)
			must(b, json.Unmarshal(out, &report))
			if c := report.Coverage; c.Frames != f.count || c.ARP < f.count/500 {
				b.Fatalf("analyze saw %+v of %d frames", c, f.count)
			}
			for unit, value := range map[string]float64{
				"ns/op":        median(ours.wall) * 1e9,
				"cpu-s":        median(ours.cpu),
				"peak-MB":      ours.peakMB,
				"cat-s":        median(cat.wall),
				"tcpdump-s":    median(filter.wall),
				"time/cat":     median(ours.wall) / median(cat.wall),
				"cpu/cat":      median(ours.cpu) / median(cat.cpu),
				"tcpdump/time": median(filter.wall) / median(ours.wall),
				"tcpdump/cpu":  median(filter.cpu) / median(ours.cpu),
			} {
				b.ReportMetric(value, unit)
			}
		})
	}
}

// BenchmarkRead is the part to profile, with -cpuprofile.
func BenchmarkRead(b *testing.B) {
	for _, f := range []benchFile{benchFiles[2], benchFiles[4]} {
		b.Run(f.name, func(b *testing.B) {
			path := f.write(b)
			for b.Loop() {
				file, err := os.Open(path)
				must(b, err)
				ev, err := capture.Read(context.Background(), file, capture.Options{})
				must(b, err)
				must(b, file.Close())
				if ev.Coverage.Frames != f.count || ev.Coverage.Partial {
					b.Fatalf("%+v", ev.Coverage)
				}
			}
		})
	}
}
