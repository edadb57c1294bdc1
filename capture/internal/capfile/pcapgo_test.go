package capfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"

	"github.com/arpflux/arpflux/internal/testlab"
	"github.com/arpflux/arpflux/internal/wire"
)

// openPcapgo also returns the link type of a pcap file. In pcapng, each frame has its own.
func openPcapgo(file []byte) (gopacket.ZeroCopyPacketDataSource, layers.LinkType, error) {
	if !isPcap(le.Uint32(file)) {
		r, err := pcapgo.NewNgReader(bytes.NewReader(file), pcapgo.NgReaderOptions{WantMixedLinkType: true})
		return r, 0, err
	}
	r, err := pcapgo.NewReader(bytes.NewReader(file))
	if err != nil {
		return nil, 0, err
	}
	r.SetSnaplen(usualMaxFrame)
	return r, r.LinkType(), nil
}

// theirs reads a file with pcapgo, which panics on some damage.
func theirs(file []byte) (all []seen, err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("panic: %v", p)
		}
	}()
	src, link, err := openPcapgo(file)
	if err != nil {
		return nil, err
	}
	for {
		data, info, err := src.ZeroCopyReadPacketData()
		if errors.Is(err, io.EOF) {
			return all, nil
		}
		if err != nil {
			return all, err
		}
		if len(info.AncillaryData) > 0 {
			link = info.AncillaryData[0].(layers.LinkType)
		}
		all = append(all, seen{wire.LinkType(link), info.Timestamp, string(data), info.Length})
	}
}

// written returns the same random frames as pcapgo writes them in three files: cooked pcap in
// microseconds, Ethernet pcap in nanoseconds, and Ethernet pcapng.
func written(t testing.TB, frames, longest int) [][]byte {
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	var micro, nano, ng bytes.Buffer
	microWriter := pcapgo.NewWriter(&micro)
	must(microWriter.WriteFileHeader(65535, layers.LinkTypeLinuxSLL2))
	nanoWriter := pcapgo.NewWriterNanos(&nano)
	must(nanoWriter.WriteFileHeader(65535, layers.LinkTypeEthernet))
	ngWriter, err := pcapgo.NewNgWriter(&ng, layers.LinkTypeEthernet)
	must(err)

	source := rand.NewChaCha8([32]byte{})
	random := rand.New(source)
	for range frames {
		data := make([]byte, 1+random.IntN(longest))
		_, _ = source.Read(data)
		info := gopacket.CaptureInfo{
			Timestamp:     time.Unix(0, random.Int64N(1<<61)),
			CaptureLength: len(data),
			Length:        len(data) + random.IntN(2),
		}
		must(microWriter.WritePacket(info, data))
		must(nanoWriter.WritePacket(info, data))
		must(ngWriter.WritePacket(info, data))
	}
	must(ngWriter.Flush())
	return [][]byte{micro.Bytes(), nano.Bytes(), ng.Bytes()}
}

func TestAgreesWithPcapgo(t *testing.T) {
	for _, file := range written(t, 1000, 2000) {
		got, r := readAll(bytes.NewReader(file))
		want, err := theirs(file)
		if err != nil || r.Err() != nil || len(got) != 1000 || !cmp.Equal(want, got) {
			t.Errorf("%d frames and %v; pcapgo has %d and %v", len(got), r.Err(), len(want), err)
		}
	}
}

func TestAgreesWithPcapgoOnSharedCaptures(t *testing.T) {
	compared := 0
	err := filepath.WalkDir(testlab.Shared(t, "captures"), func(path string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		file, err := os.ReadFile(path)
		if err != nil || !Is(file) {
			return err
		}
		got, r := readAll(bytes.NewReader(file))
		if r.Err() != nil {
			t.Errorf("%s: %v", path, r.Err())
		}
		if want, err := theirs(file); err == nil {
			for i := range min(len(want), len(got)) {
				if want[i].Time.IsZero() { // a simple packet block
					want[i].Time = got[i].Time
				}
			}
			compared++
			if !cmp.Equal(want, got) {
				t.Errorf("%s:\n%.1000s", path, cmp.Diff(want, got))
			}
		}
		return nil
	})
	if err != nil || compared == 0 {
		t.Fatalf("compared %d files: %v", compared, err)
	}
}

// FuzzAgainstPcapgo compares the frames of whatever both accept. pcapgo gets only the part that
// we found sound, because it allocates whatever a length asks for.
func FuzzAgainstPcapgo(f *testing.F) {
	for _, file := range written(f, 3, 20) {
		f.Add(file)
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		got, r := readAll(bytes.NewReader(file))
		if len(got) == 0 || (len(r.Interfaces()) > 1 && isPcap(le.Uint32(file))) { // it cannot read joined files
			return
		}
		want, _ := theirs(file[:r.Offset()])
		for i := range min(len(want), len(got)) {
			want[i].Time = got[i].Time // We clamp absurd times.
			if want[i] != got[i] {
				t.Fatalf("frame %d:\n%s", i+1, cmp.Diff(want[i], got[i]))
			}
		}
	})
}

// BenchmarkReaders only steps through frames held in memory.
func BenchmarkReaders(b *testing.B) {
	files := written(b, 50_000, 1200)
	for name, file := range map[string][]byte{"pcap": files[0], "pcapng": files[2]} {
		b.Run(name+"/ours", func(b *testing.B) {
			for b.Loop() {
				for r := NewReader(bytes.NewReader(file)); r.Next() != nil; {
					continue
				}
			}
		})
		b.Run(name+"/pcapgo", func(b *testing.B) {
			for b.Loop() {
				src, _, err := openPcapgo(file)
				for err == nil {
					_, _, err = src.ZeroCopyReadPacketData()
				}
				if !errors.Is(err, io.EOF) {
					b.Fatal(err)
				}
			}
		})
	}
}
