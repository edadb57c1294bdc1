package input_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gopacket/gopacket/pcapgo"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/internal/input"
	"github.com/arpflux/arpflux/internal/testlab"
	tf "github.com/arpflux/arpflux/internal/testlab/testframe"
	"github.com/arpflux/arpflux/internal/wire"
)

// timedFrame is an Ethernet frame of a capture.
type timedFrame struct {
	at   time.Time
	data []byte
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func softRoCEFrames(t *testing.T, name string) []timedFrame {
	file, err := os.ReadFile(tf.SoftRoCECapture(t, name))
	must(t, err)
	r, err := pcapgo.NewReader(bytes.NewReader(file))
	must(t, err)
	var frames []timedFrame
	for {
		data, info, err := r.ReadPacketData()
		if err != nil {
			return frames
		}
		frames = append(frames, timedFrame{info.Timestamp, data})
	}
}

// answersInTurn has a peer ask for one address every ten minutes. Each digit is the port that answers.
func answersInTurn(ports string) []timedFrame {
	var frames []timedFrame
	for i, port := range ports {
		at := time.Unix(1e9, 0).Add(time.Duration(i) * 10 * time.Minute)
		hw := tf.MAC(int(port))
		arp := wire.ARP{Reply: true, SenderHW: hw, Sender: tf.Addr(2), TargetHW: tf.MAC(1), Target: tf.Addr(1)}
		reply := slices.Concat(tf.MAC(1).Bytes(), hw.Bytes(), []byte{8, 6}, arp.Marshal())
		frames = append(frames, timedFrame{at, tf.Request(1, 2)}, timedFrame{at.Add(time.Millisecond), reply})
	}
	return frames
}

func pcapOf(frames []timedFrame) []byte {
	file := tf.PcapHeader(1)
	for _, f := range frames {
		file = tf.AppendRecord(file, f.at, f.data, len(f.data))
	}
	return file
}

func saveBytes(t *testing.T, path string, data []byte) string {
	must(t, os.WriteFile(path, data, 0o600))
	return path
}

func compressed(t *testing.T, data []byte) []byte {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, err := w.Write(data)
	must(t, err)
	must(t, w.Close())
	return b.Bytes()
}

func archiveOf(t *testing.T, paths []string) []byte {
	var b bytes.Buffer
	w := tar.NewWriter(&b)
	for _, path := range paths {
		data, err := os.ReadFile(path)
		must(t, err)
		must(t, w.WriteHeader(&tar.Header{Name: filepath.Base(path), Size: int64(len(data))}))
		_, err = w.Write(data)
		must(t, err)
	}
	must(t, w.Close())
	return b.Bytes()
}

// judgeCaptures words all of a report that does not name a file.
func judgeCaptures(t *testing.T, paths ...string) string {
	t.Helper()
	gathered, err := input.Reader{}.Gather(t.Context(), paths, nil)
	must(t, err)
	r := diagnose.Judge(gathered.Evidence)
	words := fmt.Sprintln(r.Verdict, r.Coverage.Frames, len(r.Notes), len(r.Coverage.Untested), r.Connections, r.Advice)
	for _, f := range r.Findings {
		words += fmt.Sprintln(f.ID, f.Summary, f.HWAddrs)
	}
	for _, a := range r.Answers {
		words += fmt.Sprintln(a.Address, a.Owner, a.Requests, a.Responders)
	}
	return words
}

func wholeCaptures(t *testing.T) [][]timedFrame {
	return [][]timedFrame{
		softRoCEFrames(t, "rping-flux.pcap"),
		softRoCEFrames(t, "rping-fixed.pcap"),
		softRoCEFrames(t, "rping-rejected.pcap"),
		answersInTurn("12121212"),
		answersInTurn("11222111"),
	}
}

// rotate cuts frames into files at random. Their numbers start anywhere, as in a ring that has wrapped.
func rotate(t *testing.T, random *rand.Rand, frames []timedFrame) []string {
	formats := []string{"cap%d", "eth0.pcap%d", "cap%d.pcap", "eth0_%05d_20260102030405.pcap"}
	format := filepath.Join(t.TempDir(), formats[random.IntN(len(formats))])
	cuts := random.Perm(len(frames) - 1)[:1+random.IntN(min(12, len(frames)-1))]
	slices.Sort(cuts)
	cuts = append(cuts, len(frames)-1)
	firstNumber := random.IntN(len(cuts))
	var paths []string
	from := 0
	for i, last := range cuts {
		path := fmt.Sprintf(format, (firstNumber+i)%len(cuts))
		file := pcapOf(frames[from : last+1])
		from = last + 1
		// A file is plain, compressed, or there in both forms.
		form := random.IntN(4)
		if form != 0 {
			paths = append(paths, saveBytes(t, path, file))
		}
		if form <= 1 {
			paths = append(paths, saveBytes(t, path+".gz", compressed(t, file)))
		}
	}
	random.Shuffle(len(paths), func(i, j int) { paths[i], paths[j] = paths[j], paths[i] })
	return paths
}

func TestRotatedFilesInAnyOrderGiveTheWholeReport(t *testing.T) {
	for n, frames := range wholeCaptures(t) {
		want := judgeCaptures(t, saveBytes(t, filepath.Join(t.TempDir(), "whole.pcap"), pcapOf(frames)))
		for seed := range uint64(30) {
			paths := rotate(t, rand.New(rand.NewPCG(seed, 0)), frames)
			switch seed % 3 {
			case 1:
				paths = []string{filepath.Dir(paths[0])}
			case 2:
				paths = []string{saveBytes(t, filepath.Join(t.TempDir(), "all.tgz"), compressed(t, archiveOf(t, paths)))}
			}
			if got := judgeCaptures(t, paths...); got != want {
				t.Fatalf("capture %d, seed %d, %v:\n got %s\nwant %s", n, seed, paths, got, want)
			}
		}
	}
}

func TestFilesThatEditcapSplitGiveTheWholeReport(t *testing.T) {
	editcap := testlab.Tool(t, "editcap")
	for n, frames := range wholeCaptures(t) {
		whole := saveBytes(t, filepath.Join(t.TempDir(), "whole.pcap"), pcapOf(frames))
		folder := t.TempDir()
		must(t, exec.CommandContext(t.Context(), editcap, "-c", "1", whole, filepath.Join(folder, "part.pcapng")).Run())
		paths := tf.Glob(t, filepath.Join(folder, "*"))
		slices.Reverse(paths)
		got := judgeCaptures(t, paths...)
		if want := judgeCaptures(t, whole); got != want {
			t.Errorf("capture %d:\n got %s\nwant %s", n, got, want)
		}
	}
}

func shifted(frames []timedFrame, d time.Duration) []timedFrame {
	frames = slices.Clone(frames)
	for i := range frames {
		frames[i].at = frames[i].at.Add(d)
	}
	return frames
}

func TestFilesThatAreNoRotation(t *testing.T) {
	type files map[string][]timedFrame
	flapping := answersInTurn("1212")
	andBack := answersInTurn("121")
	onFirst := answersInTurn("1111")
	onSecond := shifted(answersInTurn("2222"), time.Second)
	healthy := softRoCEFrames(t, "rping-fixed.pcap")
	isCM := func(f timedFrame) bool { return len(f.data) > 300 }
	request := slices.IndexFunc(healthy, isCM)
	for _, c := range []struct {
		name, want string
		files      files
	}{
		{"a port in each", "moved 3 times", files{
			"d": flapping[:2], "c": flapping[2:4], "b": flapping[4:6], "a": flapping[6:],
		}},
		{"files that overlap", "moved 3 times", files{"early": flapping[:6], "late": flapping[2:]}},
		{"both ends", "ok ", files{"client": andBack, "server": shifted(andBack, time.Second)}},
		{"both ends, with clocks a day apart", "ok ", files{"client": andBack, "server": shifted(andBack, 24*time.Hour)}},
		{"two segments, each rotated", "ok ", files{
			"eth0.pcap": onFirst[:2], "eth0.pcap1": onFirst[2:4], "eth0.pcap2": onFirst[4:],
			"eth1.pcap": onSecond[:2], "eth1.pcap1": onSecond[2:4], "eth1.pcap2": onSecond[4:],
		}},
		{"the file with the reply is missing", "incomplete", files{
			"cap1": healthy[:request+1], "cap3": shifted(healthy[:request], time.Hour),
		}},
	} {
		folder := t.TempDir()
		for name, frames := range c.files {
			saveBytes(t, filepath.Join(folder, name), pcapOf(frames))
		}
		if got := judgeCaptures(t, folder); !strings.Contains(got, c.want) {
			t.Errorf("%s: no %q in %s", c.name, c.want, got)
		}
	}
}
