package unwrap

import (
	"bytes"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/arpflux/arpflux/internal/testlab"
	tf "github.com/arpflux/arpflux/internal/testlab/testframe"
	"github.com/arpflux/arpflux/internal/wire"
	"github.com/arpflux/arpflux/internal/wire/observe"
)

// peeler keeps the last packet that it found.
type peeler struct {
	Unwrapper
	packet observe.Packet
}

func (u *peeler) peel(link wire.LinkType, frame []byte, cut bool) wire.Kind {
	return u.Peel(link, frame, cut, &u.packet)
}

// describe words what the outer headers of the last frame told.
func describe(u *peeler) string {
	p := &u.packet
	text := p.Src.String() + ">" + p.Dst.String()
	add := func(when bool, words string) {
		if when {
			text += " " + words
		}
	}
	add(p.Broadcast, "group")
	add(p.Direction != 0, fmt.Sprint("way ", p.Direction))
	add(u.Index() != 0, fmt.Sprint("index ", u.Index()))
	add(p.SrcLID != 0, fmt.Sprintf("lids %d>%d", p.SrcLID, p.DstLID))
	add(p.Path != "", p.Path)
	return text
}

// heard counts the ARP, ND and CM messages that a listener finds in the last packet.
func heard(u *peeler) int {
	l := observe.NewListener("")
	l.Add(&u.packet)
	c := l.Evidence().Coverage
	return c.ARP + c.ND + c.CM
}

func TestPeel(t *testing.T) {
	var u peeler // One for all shows anything that is left over from a frame.
	for _, s := range samples() {
		kind := u.peel(s.linkType(), s.frame, false)
		if kind != s.kind {
			t.Errorf("%s: kind %d, want %d", s.name, kind, s.kind)
		} else if kind.IsMessage() && (describe(&u) != s.want || heard(&u) != 1) {
			t.Errorf("%s: %d messages in %q, want one in %q", s.name, heard(&u), describe(&u), s.want)
		}
	}
}

func TestNoSnapLengthHidesAMessage(t *testing.T) {
	var u peeler
	for _, s := range samples() {
		if !s.kind.IsMessage() {
			continue
		}
		for n := range s.frame {
			kind := u.peel(s.linkType(), s.frame[:n], true)
			if kind != wire.KindCut && (kind != s.kind || heard(&u) != 1) {
				t.Errorf("%s cut to %d bytes: kind %d", s.name, n, kind)
			}
		}
	}
}

func TestIsPlainDataAgreesWithPeel(t *testing.T) {
	var u peeler
	plain := tf.RoCE(1, 2, tf.Transport(0x11, 1, make([]byte, 4)))
	for _, frame := range [][]byte{plain, ethernet("8100 600c", plain[12:])} {
		if !IsPlainData(frame) {
			t.Fatalf("no short cut for %x", frame)
		}
		for change := range 256 * len(frame) {
			b := slices.Clone(frame)
			b[change/256] = byte(change)
			if IsPlainData(b) && u.peel(wire.LinkEthernet, b, false) != wire.KindRDMA {
				t.Fatalf("they disagree on %x", b)
			}
		}
	}
}

func TestSamplesAgreeWithTshark(t *testing.T) {
	tshark := testlab.Tool(t, "tshark")
	file := tf.Section()
	var names, filters []string
	for _, s := range samples() {
		if s.tshark != "" {
			file = slices.Concat(file, tf.Interface(s.linkType()), tf.Packet(uint32(len(names)), 0, s.frame))
			names = append(names, s.name)
			filters = append(filters, fmt.Sprintf("(frame.number==%d && %s)", len(names), s.tshark))
		}
	}
	cmd := exec.Command(tshark, "-nr", "-", "-Y", strings.Join(filters, " || "), "-T", "fields", "-e", "frame.number")
	var stderr bytes.Buffer
	cmd.Stdin = bytes.NewReader(file)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %s", err, &stderr)
	}
	for i, name := range names {
		if !slices.Contains(strings.Fields(string(out)), fmt.Sprint(i+1)) {
			t.Errorf("%s does not match %s", name, filters[i])
		}
	}
}

func FuzzPeel(f *testing.F) {
	earlier := samples()
	for _, s := range earlier {
		f.Add(uint16(s.linkType()), s.frame, false)
	}
	f.Fuzz(func(t *testing.T, link uint16, frame []byte, cut bool) {
		var fresh, used peeler
		s := earlier[len(frame)%len(earlier)]
		used.peel(s.linkType(), s.frame, !cut)
		kind := fresh.peel(wire.LinkType(link), slices.Clip(frame), cut)
		again := used.peel(wire.LinkType(link), frame, cut)
		if again != kind || (kind.IsMessage() && describe(&fresh) != describe(&used)) {
			t.Fatalf("the result depends on the frame before, %s", s.name)
		}
		if IsPlainData(frame) && used.peel(wire.LinkEthernet, frame, cut) != wire.KindRDMA {
			t.Fatal("the short cut disagrees")
		}
		if kind.IsMessage() && heard(&fresh) > 1 {
			t.Fatal("one packet held several messages")
		}
	})
}
