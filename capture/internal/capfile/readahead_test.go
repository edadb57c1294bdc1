package capfile

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	tf "github.com/arpflux/arpflux/internal/testlab/testframe"
	"github.com/arpflux/arpflux/internal/wire"
)

// memoryFile counts the bytes that are discarded, or else refuses to discard any.
type memoryFile struct {
	*bytes.Reader
	discarded int64
	refusal   error
}

func (f *memoryFile) Discard(n int64) error {
	if f.refusal != nil {
		return f.refusal
	}
	f.discarded += n
	_, err := f.Seek(n, io.SeekCurrent)
	return err
}

func readingAhead(t *testing.T, file []byte, chunk int64) (*Reader, *memoryFile) {
	source := &memoryFile{Reader: bytes.NewReader(file)}
	r := NewReader(source)
	r.ahead = newReadAhead(source, 2, chunk)
	t.Cleanup(r.Close)
	return r, source
}

// mostlySkippable gives one capture as pcap and as pcapng. Its frames hold what payload gives.
func mostlySkippable(frames int, link wire.LinkType, payload []byte) (pcap, ng []byte) {
	random := rand.New(rand.NewPCG(uint64(frames), 1))
	pcap = tf.PcapHeader(link)
	ng = slices.Concat(tf.Section(), tf.Interface(link))
	for i := range frames {
		frame := payload[:8*(1+random.IntN(len(payload)/8-1))]
		if random.IntN(200) == 0 {
			frame = payload[:41]
		}
		at := tf.Epoch.Add(time.Duration(i) * time.Millisecond)
		pcap = tf.AppendRecord(pcap, at, frame, len(frame))
		ng = append(ng, tf.Packet(0, uint64(at.UnixMicro()), frame)...)
	}
	return pcap, ng
}

var filler = append([]byte("skip"), bytes.Repeat([]byte{0xee}, 1020)...)

// skipFiller is seldom true by chance, unlike skipByLength, which leads workers astray.
func skipFiller(b []byte) bool { return skipByLength(b) && bytes.HasPrefix(b, filler[:4]) }

func TestReadingAheadSparesTheReaderMostOfAFile(t *testing.T) {
	pcap, ng := mostlySkippable(4000, wire.LinkEthernet, filler)
	for _, file := range [][]byte{pcap, ng} {
		r, source := readingAhead(t, file, 100_001)
		checkSkip(t, file, r, skipFiller)
		if source.discarded < int64(len(file))*3/4 {
			t.Errorf("only %d of %d bytes were jumped over", source.discarded, len(file))
		}
	}
}

func TestReadingAheadChangesNothing(t *testing.T) {
	pcap, ng := mostlySkippable(300, wire.LinkEthernet, filler)
	cookedPcap, cookedNg := mostlySkippable(100, 113, filler)
	innerPcap, innerNg := mostlySkippable(100, wire.LinkEthernet, filler[:64])
	nestedPcap, _ := mostlySkippable(300, wire.LinkEthernet, innerPcap)
	_, nestedNg := mostlySkippable(300, wire.LinkEthernet, innerNg)
	nanos := slices.Concat(words(le, magicNano), pcap[4:])
	for name, file := range map[string][]byte{
		"a pcap in the frames":          nestedPcap,
		"a pcapng in the frames":        nestedNg,
		"pcaps of other links":          slices.Concat(pcap, cookedPcap, pcap),
		"pcaps of other resolutions":    slices.Concat(pcap, nanos, pcap),
		"sections of other links":       slices.Concat(ng, cookedNg, ng),
		"a cut pcap":                    pcap[:len(pcap)-3],
		"a cut pcapng":                  ng[:len(ng)-3],
		"sound records after a hole":    slices.Concat(pcap, make([]byte, 64), pcap[fileHeaderLen:]),
		"a pcap with a byte left out":   slices.Delete(slices.Clone(pcap), len(pcap)/2, len(pcap)/2+1),
		"a pcapng with a byte left out": slices.Delete(slices.Clone(ng), len(ng)/2, len(ng)/2+1),
	} {
		t.Run(name, func(t *testing.T) {
			for _, chunk := range []int64{700, 4096, 30_001, 100_000} {
				r, _ := readingAhead(t, file, chunk)
				checkSkip(t, file, r, skipByLength)
			}
		})
	}
}

func TestAFailedJumpEndsTheReading(t *testing.T) {
	file, _ := mostlySkippable(4000, wire.LinkEthernet, filler)
	r, source := readingAhead(t, file, 50_000)
	source.refusal = errors.New("interrupted")
	frames := 0
	for r.Next() != nil {
		frames += 1 + r.Skip(skipFiller)
	}
	sound, plain := readAll(bytes.NewReader(file[:r.Offset()]))
	if !errors.Is(r.Err(), source.refusal) || plain.Err() != nil || frames != len(sound) {
		t.Errorf("%d frames of the %d before byte %d, then %v", frames, len(sound), r.Offset(), r.Err())
	}
}
