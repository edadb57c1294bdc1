package capture_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/binary"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/arpflux/arpflux/capture"
	"github.com/arpflux/arpflux/capture/roce"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/testlab"
	tf "github.com/arpflux/arpflux/internal/testlab/testframe"
	"github.com/arpflux/arpflux/internal/wire"
	"github.com/arpflux/arpflux/internal/wire/observe"
	"github.com/arpflux/arpflux/internal/wire/pcapng"
)

var (
	arpRequest, arpReply = tf.Request(1, 2), tf.Reply(2, 1)
	cmRequest            = tf.RoCE(1, 2, tf.CM(roce.AttrREQ, 1, 1, 2))
	rdmaWrite            = tf.RoCE(1, 2, tf.Transport(0x0a, 17, make([]byte, 300)))
	exchange             = slices.Clip(tf.Pcap(wire.LinkEthernet, arpRequest, arpReply))
)

func gathered(t *testing.T, file []byte) evidence.Evidence {
	t.Helper()
	ev, err := capture.Read(t.Context(), bytes.NewReader(file), capture.Options{Name: "x.pcap"})
	if err != nil {
		t.Fatal(err)
	}
	return ev
}

func ngExchange(iface uint32) []byte {
	return append(tf.Packet(iface, 1, arpRequest), tf.Packet(iface, 2, arpReply)...)
}

func probeFile(comment, journal string) []byte {
	var file bytes.Buffer
	w := pcapng.NewWriter(&file, "arpflux", comment)
	w.Interface("eth0", uint16(wire.LinkEthernet))
	w.Packet(0, tf.Epoch, true, arpRequest, len(arpRequest))
	w.Packet(0, tf.Epoch, false, arpReply, len(arpReply))
	w.Comment(tf.Epoch, []byte(journal))
	_ = w.Flush()
	return file.Bytes()
}

func TestGapsAreExplainedFirst(t *testing.T) {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write(exchange)
	_ = w.Flush()
	deep := slices.Concat(arpReply[:12], bytes.Repeat([]byte{0x81, 0, 0, 1}, 9), arpReply[12:])
	for want, file := range map[string][]byte{
		"after frame 2, at byte 140: it ends in the middle":       append(exchange, 1),
		"at byte 140 (decompressed): the gzip data is cut short":  packed.Bytes(),
		"as few as 96 bytes by the snap length (first: frame 3)":  tf.AppendRecord(exchange, tf.Epoch, cmRequest, 96),
		"as few as 40 bytes by the snap length":                   tf.AppendRecord(exchange, tf.Epoch, arpReply, 40),
		"1 frame of x.pcap nested beyond the limit of 8":          tf.AppendRecord(exchange, tf.Epoch, deep, 999),
		"2 frames of x.pcap with the unsupported link type 7 (AR": slices.Concat(tf.Section(), tf.Interface(1), tf.Interface(7), ngExchange(0), ngExchange(1)),
		"closing record is missing":                               probeFile(observe.JournalSchema, ""),
		"closing record is damaged":                               probeFile(observe.JournalSchema, `{"queries_complete":true,`),
		"another version of arpflux":                              probeFile("arpflux.probe/999", "{}"),
	} {
		ev := gathered(t, file)
		if c := ev.Coverage; !c.Partial || c.ARP != 2 || len(ev.Queries) != 1 || ev.Queries[0].Complete || !strings.Contains(c.Untested[0], want) {
			t.Errorf("want %q in %+v", want, c)
		}
	}
}

func TestHarmlessOddities(t *testing.T) {
	file := tf.AppendRecord(tf.AppendRecord(exchange, tf.Epoch, rdmaWrite, 64), tf.Epoch, arpReply[:20], 999)
	file = tf.AppendRecord(file, tf.Epoch, append(slices.Clip(arpReply), make([]byte, 18)...), len(arpReply))
	if c := gathered(t, file).Coverage; c.Partial || c.Frames != 5 || c.ARP != 3 ||
		!slices.Equal(c.Notes, []string{"Skipped 1 frame of x.pcap as malformed (first: frame 4)."}) {
		t.Errorf("%+v", c)
	}
}

func TestBypassAdvice(t *testing.T) {
	long := wire.ARP{SenderHW: evidence.HWAddrFrom([]byte("an IPoIB address, 20")), Sender: tf.Addr(1), Target: tf.Addr(2)}
	for want, file := range map[string][]byte{
		"Hardware RoCE bypasses":   exchange,
		"InfiniBand RDMA bypasses": tf.Pcap(wire.LinkIPoIB, wire.IPoIB(long.SenderHW, wire.TypeARP, long.Marshal())),
		"":                         tf.AppendRecord(exchange, tf.Epoch, rdmaWrite, 999),
	} {
		c := gathered(t, file).Coverage
		if text := strings.Join(c.Untested, "\n"); c.Partial || !strings.Contains(text, want) || strings.Contains(text, "bypasses") != (want != "") {
			t.Errorf("want %q in %+v", want, c)
		}
	}
}

func TestInterfacesStayApart(t *testing.T) {
	eth0 := tf.Interface(1, tf.Option(pcapng.OptName, []byte("eth0")))
	file := slices.Concat(tf.Section(), eth0, tf.Interface(1), ngExchange(0), ngExchange(1), tf.Section(), eth0, ngExchange(0))
	var ports []string
	for _, q := range gathered(t, file).Queries {
		ports = append(ports, q.View.Port)
	}
	if want := []string{"eth0", "interface 1", "eth0 (interface 2)"}; !slices.Equal(ports, want) {
		t.Errorf("got %q, want %q", ports, want)
	}
}

func TestDrops(t *testing.T) {
	count := func(code uint16, n uint64) []byte { return tf.Option(code, binary.LittleEndian.AppendUint64(nil, n)) }
	statistics := func(n uint64) []byte {
		return tf.Block(pcapng.BlockStatistics, make([]byte, 12), count(pcapng.OptInterfaceDrops, n), count(pcapng.OptSystemDrops, 1))
	}
	file := slices.Concat(tf.Section(), tf.Interface(1), tf.Interface(1), statistics(3), statistics(5),
		tf.Packet(1, 0, arpReply, count(pcapng.OptDropCount, 10)))
	if drops := gathered(t, file).Coverage.Drops; drops != 5+1+10 {
		t.Errorf("%d drops", drops)
	}
}

func TestProbeSectionKeepsTheFilesFrameNumbers(t *testing.T) {
	j := observe.Journal{Schema: observe.JournalSchema, QueriesComplete: true, TestsComplete: true, Notes: []string{strings.Repeat("é", 30000)}}
	own := probeFile(observe.JournalSchema, string(j.Marshal()))
	ev := gathered(t, slices.Concat(tf.Section(), tf.Interface(1), tf.Packet(0, 0, rdmaWrite), own))
	if c := ev.Coverage; c.Partial || c.Frames != 3 || !slices.Equal(c.Notes, j.Notes) || len(ev.Queries) != 1 {
		t.Fatalf("%.500v", ev)
	}
	if q := ev.Queries[0]; !q.Complete || q.Responders[0].Replies[0].Ref != (evidence.Ref{Source: "x.pcap", Frame: 3}) {
		t.Errorf("%+v", q)
	}
}

func TestNoCapture(t *testing.T) {
	for want, file := range map[string][]byte{"empty": nil, "not a pcap": []byte("some text"), "header cannot be read": exchange[:10]} {
		if _, err := capture.Read(t.Context(), bytes.NewReader(file), capture.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestInterruptedPipe(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		r, w := io.Pipe()
		defer r.Close()
		go func() {
			_, _ = w.Write(append(exchange, 1, 2, 3))
			synctest.Wait()
			cancel()
		}()
		ev, err := capture.Read(ctx, r, capture.Options{})
		if c := ev.Coverage; err != nil || c.Partial || c.ARP != 2 || len(c.Notes) != 1 || !strings.Contains(c.Notes[0], "interrupted after 2 frames") {
			t.Errorf("%+v, %v", c, err)
		}
	})
}

func TestInterruptedFile(t *testing.T) {
	file := tf.Pcap(wire.LinkEthernet, slices.Repeat([][]byte{rdmaWrite}, 20000)...)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var read int64
	ev, err := capture.Read(ctx, bytes.NewReader(file), capture.Options{Progress: func(n int64) { read = n; cancel() }})
	c, perFrame := ev.Coverage, int64(16+len(rdmaWrite))
	if err != nil || !c.Partial || c.Frames == 20000 || int64(c.Frames) != (read-24)/perFrame || !strings.Contains(c.Untested[0], "interrupted") {
		t.Errorf("%+v, %v after %d bytes", c, err, read)
	}
}

func FuzzRead(f *testing.F) {
	seeds, _ := filepath.Glob(filepath.Join(testlab.Root(f), "testdata", "captures", "rxe", "*.pcap"))
	for _, path := range append(seeds, filepath.Join(testlab.Root(f), "testdata", "frozen", "probe-1.pcapng")) {
		file, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(file)
	}
	f.Add(tf.Pcap(wire.LinkEthernet, arpRequest, arpReply, cmRequest, rdmaWrite))
	f.Add(slices.Concat(tf.Section(), tf.Interface(1), ngExchange(0), probeFile(observe.JournalSchema, `{"schema":"arpflux.probe/1"}`)))
	f.Fuzz(func(t *testing.T, file []byte) {
		ev, err := capture.Read(t.Context(), bytes.NewReader(file), capture.Options{})
		again, _ := capture.Read(t.Context(), bytes.NewBuffer(file), capture.Options{}) // as a pipe
		if c := ev.Coverage; err == nil && (c.ARP+c.ND+c.CM > c.Frames || !reflect.DeepEqual(ev, again)) {
			t.Fatalf("from a file: %+v\nfrom a pipe: %+v", ev, again)
		}
	})
}
