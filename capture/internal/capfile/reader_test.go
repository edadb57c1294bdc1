package capfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/go-cmp/cmp"

	tf "github.com/arpflux/arpflux/internal/testlab/testframe"
	"github.com/arpflux/arpflux/internal/wire"
	"github.com/arpflux/arpflux/internal/wire/pcapng"
)

// seen is a frame, in a form that can be compared.
type seen struct {
	Link   wire.LinkType
	Time   time.Time
	Data   string
	Length int
}

func readAll(src io.Reader) ([]seen, *Reader) {
	var all []seen
	r := NewReader(src)
	r.OnSection = func([]string) {}
	r.OnComment = func([]byte) {}
	for f := r.Next(); f != nil; f = r.Next() {
		all = append(all, seen{f.Interface.Link, f.Time(), string(f.Data), int(f.Length)})
	}
	return all, r
}

func words(order binary.AppendByteOrder, values ...uint32) (b []byte) {
	for _, v := range values {
		b = order.AppendUint32(b, v)
	}
	return b
}

const abcd = 0x61626364

// variant is a file in one form of the formats, and its frames.
type variant struct {
	name string
	file []byte
	want []seen
}

func variants() []variant {
	be := binary.BigEndian
	data := []byte("abcd")
	one := func(link wire.LinkType, nanos int64, length int) []seen {
		return []seen{{link, time.Unix(5, nanos), "abcd", length}}
	}
	pcap := tf.AppendRecord(tf.PcapHeader(276), time.Unix(5, 7000), []byte("abcdef"), 4)
	bigPcap := words(be, magicNano, 0x0002_0004, 0, 0, 65535, 1, 5, 7, 4, 4, abcd)
	ng := func(ticks uint64, options ...[]byte) []byte {
		return slices.Concat(tf.Section(), tf.Interface(113, options...), tf.Block(0xbad, data), tf.Packet(0, ticks, data))
	}
	bigNg := words(be, pcapng.BlockSection, 28, pcapng.ByteOrderMagic, 1<<16, 0, 0, 28,
		1, 20, 1<<16, 0, 20, 6, 36, 0, 0, 5_000_007, 4, 4, abcd, 36)
	huge := bytes.Repeat(data, 3*readSize/4)
	modified := words(be, magicModified, 0x0002_0004, 0, 0, 65535, 0x2400_0001, 5, 7, 4, 4, 0, 0, abcd)
	return []variant{
		{"pcap", pcap, one(276, 7000, 6)},
		{"big-endian nanosecond pcap", bigPcap, one(1, 7, 4)},
		{"modified pcap with an FCS", modified, one(1, 7000, 4)},
		{"pcaps joined", slices.Concat(pcap, bigPcap), slices.Concat(one(276, 7000, 6), one(1, 7, 4))},
		{"pcapng", ng(5_000_007), one(113, 7000, 4)},
		{"picoseconds", ng(5_000_000_007_000, tf.Option(pcapng.OptResolution, []byte{12})), one(113, 7, 4)},
		{"binary resolution", ng(5<<10|512, tf.Option(pcapng.OptResolution, []byte{0x8a})), one(113, 5e8, 4)},
		{"time offset", ng(2_000_000, tf.Option(pcapng.OptOffset, words(le, 3, 0))), one(113, 0, 4)},
		{
			"sections of both orders",
			slices.Concat(ng(5_000_007), bigNg),
			slices.Concat(one(113, 7000, 4), one(1, 7000, 4)),
		},
		{
			"old and simple blocks",
			slices.Concat(tf.Section(), tf.Block(1, words(le, 1, 4)),
				tf.Block(2, words(le, 9<<16, 0, 5_000_007, 4, 6), data), tf.Block(3, words(le, 6), data)),
			slices.Concat(one(1, 7000, 6), one(1, 7000, 6)),
		},
		{
			"a frame above the buffer",
			slices.Concat(tf.Section(), tf.Interface(1), tf.Packet(0, 0, huge)),
			[]seen{{1, time.Unix(0, 0), string(huge), len(huge)}},
		},
	}
}

func TestVariants(t *testing.T) {
	for _, v := range variants() {
		for _, src := range []io.Reader{
			bytes.NewReader(v.file),
			iotest.OneByteReader(bytes.NewReader(v.file)),
			iotest.DataErrReader(bytes.NewReader(v.file)),
		} {
			got, r := readAll(src)
			if diff := cmp.Diff(v.want, got); diff != "" || r.Err() != nil || r.Offset() != int64(len(v.file)) {
				t.Errorf("%s: error %v at byte %d of %d\n%.500s", v.name, r.Err(), r.Offset(), len(v.file), diff)
			}
		}
	}
}

func TestCutAnywhere(t *testing.T) {
	frame := tf.Reply(1, 2)
	record := tf.AppendRecord(nil, tf.Epoch, frame, len(frame))
	for _, parts := range [][][]byte{
		{nil, tf.PcapHeader(1), record, record},
		{tf.Section(), tf.Interface(1), tf.Packet(0, 0, frame), tf.Packet(0, 0, frame)},
	} {
		file := slices.Concat(parts...)
		start := 0
		for i, part := range parts {
			for n := range part {
				got, r := readAll(bytes.NewReader(file[:start+n]))
				if len(got) != max(i-2, 0) || r.Offset() != int64(start) || errors.Is(r.Err(), ErrCut) != (n > 0) {
					t.Fatalf("cut at %d: %d frames, then %v at byte %d", start+n, len(got), r.Err(), r.Offset())
				}
			}
			start += len(part)
		}
	}
}

func TestDamage(t *testing.T) {
	pcap := tf.Pcap(1, []byte("abcd"))
	ng := slices.Concat(tf.Section(), tf.Interface(1), tf.Packet(0, 0, []byte("abcd")))
	for want, c := range map[string]struct{ sound, damage []byte }{
		"claims 4294967295 bytes": {pcap, words(le, 1, 1, 1<<32-1, 1<<32-1)},
		"zeros":                   {pcap, make([]byte, 64)},
		"pcap version 3":          {pcap, words(le, magicMicro, 3, 0, 0, 0, 1)},
		"claims 0 bytes":          {ng, make([]byte, 64)},
		"claims 2147483648 bytes": {ng, words(le, 6, 1<<31, 0)},
		"two ends":                {ng, words(le, 9, 12, 16)},
		"interface 1":             {ng, tf.Packet(1, 0, nil)},
		"more than its block":     {ng, tf.Block(6, words(le, 0, 0, 0, 1, 1))},
		"packet block is too":     {ng, tf.Block(6)},
		"type 0x1 is too short":   {ng, tf.Block(1)},
		"byte-order":              {ng, words(le, pcapng.BlockSection, 28, 0)},
		"time resolution":         {ng, tf.Interface(1, tf.Option(pcapng.OptResolution, []byte{0xff}))},
		"65536 interfaces":        {slices.Concat(ng, bytes.Repeat(tf.Interface(1), MaxInterfaces-1)), tf.Interface(1)},
		"65536 sections":          {slices.Concat(ng, bytes.Repeat(tf.Section(), MaxSections-1)), tf.Section()},
	} {
		got, r := readAll(bytes.NewReader(slices.Concat(c.sound, c.damage)))
		explained := r.Err() != nil && strings.Contains(r.Err().Error(), want)
		if len(got) != 1 || !explained || r.Offset() != int64(len(c.sound)) || r.Next() != nil {
			t.Errorf("%s: %d frames, then %v at byte %d", want, len(got), r.Err(), r.Offset())
		}
	}
}

func skipByLength(b []byte) bool { return len(b)%8 != 1 }

// checkSkip wants Skip to pass just the skippable Ethernet frames that Next would give, and returns how many.
func checkSkip(t *testing.T, file []byte, r *Reader, skippable Filter) (skipped int) {
	want, plain := readAll(bytes.NewReader(file))
	at := 0
	for f := r.Next(); f != nil; f = r.Next() {
		if string(f.Data) != want[at].Data {
			t.Fatalf("frame %d differs", at+1)
		}
		for range r.Skip(skippable) {
			at++
			skipped++
			if !skippable([]byte(want[at].Data)) || want[at].Link != wire.LinkEthernet {
				t.Fatalf("frame %d was skipped", at+1)
			}
		}
		at++
		if !f.Time().Equal(want[at-1].Time) {
			t.Fatalf("the time of frame %d differs", at)
		}
	}
	if at != len(want) || r.Offset() != plain.Offset() || (r.Err() == nil) != (plain.Err() == nil) {
		t.Fatalf("%d frames in %d bytes, want %d in %d", at, r.Offset(), len(want), plain.Offset())
	}
	return skipped
}

func TestSkip(t *testing.T) {
	for i, file := range written(t, 1000, 2000) {
		isEthernet := i > 0
		n := checkSkip(t, file, NewReader(bytes.NewReader(file)), skipByLength)
		if (n > 800) != isEthernet {
			t.Errorf("file %d: %d skipped", i, n)
		}
	}
}

// FuzzReader wants the same frames however the bytes arrive, and the same again from the part
// that the reader called sound.
func FuzzReader(f *testing.F) {
	for _, v := range variants() {
		f.Add(v.file[:min(len(v.file), 500)])
	}
	for _, file := range written(f, 3, 20) {
		f.Add(file)
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		checkSkip(t, file, NewReader(bytes.NewReader(file)), skipByLength)
		jumping, _ := readingAhead(t, file, 100)
		checkSkip(t, file, jumping, skipByLength)
		want, r := readAll(bytes.NewReader(file))
		got, again := readAll(iotest.OneByteReader(bytes.NewReader(file[:r.Offset()])))
		if !slices.Equal(want, got) || again.Err() != nil || (r.Err() == nil) != (r.Offset() == int64(len(file))) {
			t.Fatalf("%v, then %v\n%s", r.Err(), again.Err(), cmp.Diff(want, got))
		}
	})
}
