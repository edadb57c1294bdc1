package traffic

import (
	"bytes"
	"encoding/binary"
	"flag"
	"math/rand/v2"
	"net/netip"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/internal/testlab"
	tf "github.com/arpflux/arpflux/internal/testlab/testframe"
	"github.com/arpflux/arpflux/internal/wire"
)

var seeds = flag.Int("seeds", 25, "how often to damage each capture in each form")

// frame is one record of a capture, with what gopacket makes of it.
type frame struct {
	record []byte
	at     time.Time
	place  string // the index of its interface, in a capture of all

	// These are zero unless it is ARP.
	request, reply bool
	address        netip.Addr // that is asked for, or answered for
	port           string     // the sender's hardware address
}

// sample is a real capture of a lab.
type sample struct {
	file string
	// shows reports whether some of the frames still show the fault. It is nil for a healthy lab.
	shows func([]frame) bool
	// beside is text that is given with the capture.
	beside string
}

var samples = []sample{
	{file: "lab/flux-arping.pcap", shows: rivalReplies},
	{file: "lab/flux-ping.pcap", shows: rivalReplies},
	{file: "lab/flux-probe.pcap", shows: rivalReplies},
	{file: "lab/flux-bridge-any.pcap", shows: rivalReplies},
	{file: "lab/duplicate-probe.pcap", shows: rivalReplies},
	{file: "rxe/rping-flux.pcap", shows: rivalReplies},
	{file: "lab/wrong-port-arping.pcap", shows: onePortForBoth},
	{file: "lab/wrong-port-arping-any.pcap", shows: onePortForBoth},
	{file: "lab/wrong-port-probe.pcap", shows: onePortForBoth},
	{file: "lab/silent-ping.pcap", shows: unansweredRetry},
	{file: "lab/silent-ping.pcap", shows: unansweredRetry, beside: healthyServer},
	{file: "lab/silent-ping-any.pcap", shows: unansweredRetry, beside: healthyServer},
	{file: "lab/silent-then-answered.pcap", shows: unansweredRetry},
	{file: "lab/fixed-ping.pcap"},
	{file: "lab/fixed-server-any.pcap"},
	{file: "lab/fixed-arping.pcap"},
	{file: "lab/fixed-arping.pcap", beside: healthyServer},
	{file: "lab/fixed-arping-eth0.pcap", beside: healthyServer},
	{file: "lab/fixed-arping-any.pcap"},
	{file: "lab/fixed-arping-any.pcap", beside: healthyServer},
	{file: "rxe/rping-fixed.pcap"},
}

var secondAddress = netip.MustParseAddr("192.0.2.11")

// anyPair looks at the frames that passed one interface.
func anyPair(frames []frame, match func(a, b frame) bool) bool {
	return slices.ContainsFunc(frames, func(a frame) bool {
		return slices.ContainsFunc(frames, func(b frame) bool { return a.place == b.place && match(a, b) })
	})
}

func rivalReplies(frames []frame) bool {
	return anyPair(frames, func(a, b frame) bool {
		together := a.at.Sub(b.at).Abs() < 5*time.Millisecond
		return a.reply && b.reply && a.address == b.address && a.port != b.port && together
	})
}

func onePortForBoth(frames []frame) bool {
	// A reply that has lost its own request, and follows an earlier one, is as late as a proxy's.
	seemsLate := anyPair(frames, func(request, reply frame) bool {
		own := func(f frame) bool {
			return f.request && f.address == reply.address && reply.at.Sub(f.at).Abs() < 5*time.Millisecond
		}
		delay := reply.at.Sub(request.at)
		late := request.request && reply.reply && request.address == reply.address && delay > 50*time.Millisecond
		return late && delay < 950*time.Millisecond && !slices.ContainsFunc(frames, own)
	})
	return !seemsLate && anyPair(frames, func(a, b frame) bool {
		return a.reply && b.reply && a.address != b.address && a.port == b.port
	})
}

// unansweredRetry looks for two requests for the second address, well before any reply for it.
func unansweredRetry(frames []frame) bool {
	unanswered := func(request frame) bool {
		answers := func(f frame) bool {
			return f.reply && f.address == secondAddress && f.at.Sub(request.at) < 500*time.Millisecond
		}
		return request.request && request.address == secondAddress && !slices.ContainsFunc(frames, answers)
	}
	return anyPair(frames, func(a, b frame) bool {
		return b.at.Sub(a.at) > 500*time.Millisecond && unanswered(a) && unanswered(b)
	})
}

// lostEveryAnswer reports whether the damage took all the replies for an address. What is left is then
// just what a silent port leaves.
func lostEveryAnswer(whole, kept []frame) bool {
	return slices.ContainsFunc(whole, func(f frame) bool {
		same := func(other frame) bool { return other.reply && other.address == f.address }
		return f.reply && !slices.ContainsFunc(kept, same)
	})
}

// readFrames returns a pcap file's header and its frames.
func readFrames(t *testing.T, path string) ([]byte, []frame) {
	const (
		fileHeaderLen   = 24
		recordHeaderLen = 16
	)
	file, err := os.ReadFile(path)
	must(t, err)
	word := func(b []byte, n int) int64 { return int64(binary.LittleEndian.Uint32(b[4*n:])) }
	rest := file[fileHeaderLen:]
	var frames []frame
	for _, captured := range tf.ReadCapture(t, path) {
		length := recordHeaderLen + word(rest, 2)
		f := frame{record: rest[:length], at: time.Unix(word(rest, 0), 1000*word(rest, 1))}
		rest = rest[length:]
		if word(file, 5) == int64(layers.LinkTypeLinuxSLL2) {
			f.place = string(f.record[recordHeaderLen+4:][:4])
		}

		var arp layers.ARP
		isARP := captured.Type == wire.TypeARP && arp.DecodeFromBytes(captured.Packet, gopacket.NilDecodeFeedback) == nil
		// A test for a free address, and its reply, say nothing of who answers a peer.
		isTest := bytes.Equal(arp.SourceProtAddress, make([]byte, 4)) || bytes.Equal(arp.DstProtAddress, make([]byte, 4))
		if isARP && !isTest {
			f.reply = arp.Operation == layers.ARPReply
			f.request = !f.reply
			f.port = string(arp.SourceHwAddress)
			f.address, _ = netip.AddrFromSlice(arp.DstProtAddress)
			if f.reply {
				f.address, _ = netip.AddrFromSlice(arp.SourceProtAddress)
			}
		}
		frames = append(frames, f)
	}
	return file[:fileHeaderLen], frames
}

// damage cuts, drops, reorders or repeats some of n items, and returns the indexes of what results.
func damage(random *rand.Rand, n int) []int {
	order := make([]int, n)
	for i := range order {
		order[i] = i
	}
	for range 1 + random.IntN(3) {
		if len(order) < 2 {
			break
		}
		from := random.IntN(len(order))
		to := from + 1 + random.IntN(min(len(order)-from, 6))
		block := slices.Clone(order[from:to])
		switch random.IntN(7) {
		case 0:
			order = order[:to]
		case 1:
			order = order[from:]
		case 2:
			order = slices.Delete(order, from, to)
		case 3:
			order = slices.DeleteFunc(order, func(int) bool { return random.IntN(10) < 3 })
		case 4:
			slices.Reverse(order[from:to])
		case 5:
			order = slices.Delete(order, from, to)
			order = slices.Insert(order, random.IntN(len(order)+1), block...)
		case 6:
			order = slices.Insert(order, to, block...)
		}
	}
	return order
}

func pick[T any](items []T, order []int) []T {
	picked := make([]T, len(order))
	for i, index := range order {
		picked[i] = items[index]
	}
	return picked
}

// check damages a sample again and again. Its form is a header, and a piece for each frame.
func (s sample) check(t *testing.T, frames []frame, header []byte, pieces [][]byte) {
	var paths []string
	if s.beside != "" {
		paths = append(paths, saved(t, s.beside))
	}
	if s.shows != nil && !s.shows(frames) {
		t.Fatal("the whole capture does not show the fault")
	}
	for seed := range *seeds {
		order := damage(rand.New(rand.NewPCG(uint64(seed), 1)), len(frames))
		kept := pick(frames, order)
		r := analyze(t, slices.Concat(header, slices.Concat(pick(pieces, order)...)), paths...)
		missed := s.shows != nil && s.shows(kept) && r.Verdict == diagnose.VerdictOK
		falseAlarm := s.shows == nil && r.Verdict == diagnose.VerdictFault && !lostEveryAnswer(frames, kept)
		if missed || falseAlarm {
			t.Fatalf("seed %d: frames %v, counted from 0, give %s", seed, order, outline(r))
		}
	}
}

func TestDamagedCaptures(t *testing.T) {
	for _, s := range samples {
		t.Run(s.file, func(t *testing.T) {
			header, frames := readFrames(t, capturePath(t, s.file))
			var records [][]byte
			for _, f := range frames {
				records = append(records, f.record)
			}
			s.check(t, frames, header, records)
		})
	}
}

func TestDamagedText(t *testing.T) {
	forms := [][]string{{"tcpdump", "-n"}, {"tcpdump", "-en"}, {"tshark", "-n"}}
	for _, form := range forms {
		program := testlab.Tool(t, form[0])
		for _, s := range samples {
			// tshark is slow to start, and does not print which port of `-i any` a frame passed.
			if form[0] == "tshark" && (s.beside != "" || !strings.HasSuffix(s.file, "ping.pcap")) {
				continue
			}
			t.Run(strings.Join(form, " ")+" "+s.file, func(t *testing.T) {
				path := capturePath(t, s.file)
				_, frames := readFrames(t, path)
				text, err := exec.Command(program, form[1], "-r", path).Output()
				must(t, err)
				lines := slices.Collect(bytes.Lines(text))
				if len(lines) != len(frames) {
					t.Fatalf("%d lines for %d frames", len(lines), len(frames))
				}
				s.check(t, frames, nil, lines)
			})
		}
	}
}

// A file that ends inside a record shows its cut, whatever it holds up to there.
func TestACutFileIsNeverOK(t *testing.T) {
	for _, s := range samples {
		header, frames := readFrames(t, capturePath(t, s.file))
		random := rand.New(rand.NewPCG(1, 1))
		file := header
		for i, f := range frames {
			cut := slices.Concat(file, f.record[:1+random.IntN(len(f.record)-1)])
			r := analyze(t, cut)
			if r.Verdict == diagnose.VerdictOK || (s.shows == nil && r.Verdict == diagnose.VerdictFault) {
				t.Errorf("%s, cut in frame %d, gives %s", s.file, i+1, outline(r))
			}
			file = slices.Concat(file, f.record)
		}
	}
}
