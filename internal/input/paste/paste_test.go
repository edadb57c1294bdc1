package paste

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/internal/input/paste/clean"
	"github.com/arpflux/arpflux/internal/input/text"
	"github.com/arpflux/arpflux/internal/testlab"
)

func TestBinaryDataIsRefused(t *testing.T) {
	junk := make([]byte, 8192)
	_, _ = rand.NewChaCha8([32]byte{}).Read(junk)
	if _, err := ReadThread(t.Context(), "t", bytes.NewReader(junk)); !errors.Is(err, text.ErrBinary) {
		t.Errorf("got %v", err)
	}
}

func TestProseAloneSaysWhatToPaste(t *testing.T) {
	ev := mustRead(t, "It does not work.\n")
	if len(ev.Hosts) > 0 || !strings.Contains(ev.Coverage.Untested[0], whatToPaste) {
		t.Errorf("got %+v", ev)
	}
}

func TestWhatCameBeforeAReadErrorIsKept(t *testing.T) {
	start := strings.NewReader(twoPorts + strings.Repeat("More words.\n", 1000))
	thread, err := ReadThread(t.Context(), "t", io.MultiReader(start, iotest.ErrReader(io.ErrUnexpectedEOF)))
	ev := thread.Latest
	if err != nil || len(ev.Hosts) != 1 || !ev.Coverage.Partial {
		t.Errorf("got %+v, %v", ev, err)
	}
}

func TestCheckSize(t *testing.T) {
	if CheckSize(clean.MaxBytes) != nil || !errors.Is(CheckSize(clean.MaxBytes+1), clean.ErrTooLong) {
		t.Error("the limit is not at clean.MaxBytes")
	}
}

// addSeeds gives a fuzz target the short fixtures, and the formats that they lack.
func addSeeds(f *testing.F) {
	const longest = 4096 // a longer seed stalls the fuzzer
	for _, row := range testlab.Table(f, fixtures+"expected.tsv") {
		if text := fixture(f, row["file"]); len(text) < longest {
			f.Add(text)
		}
	}
	f.Add("From: A\nSubject: [PATCH]\nOn n1:\n| 10.0.0.2 0x1 0x2 02:00:00:00:00:01 * e0\n" +
		"Infiniband device 'a' port 1 status:\nstate: 4: ACTIVE\nPermalink\n")
	f.Add(`[{"ifindex":2,"ifname":"e0","flags":["BROADCAST"],` +
		`"addr_info":[{"family":"inet","local":"10.x.0.1","prefixlen":24}]},{"dst":"default","dev":"e0"}]`)
	f.Add(`[{"user":{"login":"a"},"body":"> a# ip -br a\n> e0 UP 10.0.0.1/24<br>Post by B\nrun rping -a 10.0.0.1"}]`)
	f.Add("a# show_gids\nn_gids_found=0\na# rdma link\nlink a/1 state UP\n" +
		"---\nn[1-2]\n---\nnet.ipv4.conf.all.rp_filter = 1\n")
}

func FuzzRead(f *testing.F) {
	addSeeds(f)
	f.Fuzz(func(t *testing.T, text string) {
		thread, err := ReadThread(t.Context(), "t", strings.NewReader(text))
		if err != nil {
			return
		}
		for _, h := range thread.Latest.Hosts {
			for _, p := range h.Ports {
				for _, a := range p.Addresses {
					if !a.Prefix.IsValid() {
						t.Fatalf("invalid address: %+v", p)
					}
				}
			}
		}
		diagnose.Judge(thread.Latest)
	})
}
