package capture_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/gopacket/gopacket/pcapgo"

	"github.com/arpflux/arpflux/capture"
	"github.com/arpflux/arpflux/diagnose"
	tf "github.com/arpflux/arpflux/internal/testlab/testframe"
	"github.com/arpflux/arpflux/internal/wire"
)

// recorded is a frame of a capture that was taken on a client's Ethernet port.
type recorded struct {
	at   time.Time
	data []byte
	sent bool
}

func load(t *testing.T, name string) []recorded {
	file, err := os.ReadFile(tf.SoftRoCECapture(t, name))
	must(t, err)
	r, err := pcapgo.NewReader(bytes.NewReader(file))
	must(t, err)
	var frames []recorded
	for {
		data, info, err := r.ReadPacketData()
		if err != nil {
			return frames
		}
		fromClient := bytes.Equal(data[6:12], tf.MAC(0x200).Bytes())
		frames = append(frames, recorded{at: info.Timestamp, data: data, sent: fromClient})
	}
}

// vantage is the files that the same traffic would make if it were captured in another way.
type vantage func([]recorded) [][]byte

// pcap writes a file for each function, which gives the frames that one of ours becomes there.
func pcap(link wire.LinkType, files ...func(recorded) [][]byte) vantage {
	return func(frames []recorded) (out [][]byte) {
		for _, seen := range files {
			file := tf.PcapHeader(link)
			for _, f := range frames {
				for _, data := range seen(f) {
					file = tf.AppendRecord(file, f.at, data, len(data))
				}
			}
			out = append(out, file)
		}
		return out
	}
}

func only(keep func(recorded) bool) func(recorded) [][]byte {
	return func(f recorded) [][]byte {
		if !keep(f) {
			return nil
		}
		return [][]byte{f.data}
	}
}

func one(b bool) byte {
	if b {
		return 1
	}
	return 0
}

func tagged(frame []byte, vlan byte) []byte {
	return slices.Concat(frame[:12], []byte{0x81, 0, 0, vlan}, frame[12:])
}

func cooked2(f recorded, index byte) []byte {
	fields := []byte{5: index, 7: 1, 8: 4 * one(f.sent), 9: 6}
	return slices.Concat(f.data[12:14], fields, f.data[6:12], []byte{0, 0}, f.data[14:])
}

func section(frames []recorded, iface func(recorded) byte) []byte {
	file := slices.Concat(tf.Section(), tf.Interface(1), tf.Interface(1))
	for _, f := range frames {
		file = append(file, tf.Packet(uint32(iface(f)), uint64(f.at.UnixMicro()), f.data)...)
	}
	return file
}

var (
	whole    = pcap(1, only(func(recorded) bool { return true }))
	isSent   = func(f recorded) bool { return f.sent }
	isARP    = func(f recorded) bool { return f.data[13] == 6 }
	vantages = map[string]vantage{
		"any, on a bond":           pcap(276, func(f recorded) [][]byte { return [][]byte{cooked2(f, 2), cooked2(f, 3)} }),
		"every frame twice":        pcap(1, func(f recorded) [][]byte { return [][]byte{f.data, f.data} }),
		"with and without its tag": pcap(1, func(f recorded) [][]byte { return [][]byte{f.data, tagged(f.data, 7)} }),
		"tagged one way":           pcap(1, func(f recorded) [][]byte { return [][]byte{tagged(f.data, 7*one(f.sent))} }),
		"a mirror session each way": pcap(1, func(f recorded) [][]byte {
			erspan := []byte{0x10, 0, 0x88, 0xbe, 8: 0x10, 11: 1 + one(f.sent), 15: 0}
			return [][]byte{tf.IPv4(8, 9, 47, erspan, f.data)}
		}),
		"VXLAN over two uplinks": pcap(1, func(f recorded) [][]byte {
			vxlan := tf.UDP(4789, []byte{8, 6: 5, 7: 0}, f.data)
			return [][]byte{tagged(tf.IPv4(8, 9, wire.ProtoUDP, vxlan), 1+f.data[11]%2)}
		}),
		"a file each way":    pcap(1, only(isSent), only(func(f recorded) bool { return !f.sent })),
		"ARP and RoCE apart": pcap(1, only(isARP), only(func(f recorded) bool { return !isARP(f) })),
		"an interface each way": func(frames []recorded) [][]byte {
			return [][]byte{section(frames, func(f recorded) byte { return one(f.sent) })}
		},
		"sections": func(frames []recorded) [][]byte {
			first := func(recorded) byte { return 0 }
			return [][]byte{append(section(frames[:6], first), section(frames[6:], first)...)}
		},
		"rotated, in the wrong order": func(frames []recorded) [][]byte {
			return append(whole(frames[6:]), whole(frames[:6])...)
		},
		"both ends, an hour apart": func(frames []recorded) [][]byte {
			late := slices.Clone(frames)
			for i := range late {
				late[i].at = late[i].at.Add(time.Hour)
			}
			return append(whole(frames), whole(late)...)
		},
		"simple packet blocks": func(frames []recorded) [][]byte {
			file := append(tf.Section(), tf.Interface(1)...)
			for _, f := range frames {
				file = append(file, tf.Block(3, binary.LittleEndian.AppendUint32(nil, uint32(len(f.data))), f.data)...)
			}
			return [][]byte{file}
		},
	}
)

func judgeBytes(t *testing.T, files [][]byte) diagnose.Report {
	t.Helper()
	var series capture.Series
	for i, file := range files {
		must(t, series.Read(t.Context(), bytes.NewReader(file), capture.Options{Name: fmt.Sprint(i, ".pcap")}))
	}
	return diagnose.Judge(series.Evidence())
}

func TestEveryVantageGivesOneVerdict(t *testing.T) {
	for _, name := range []string{"rping-flux.pcap", "rping-fixed.pcap", "rping-rejected.pcap"} {
		frames := load(t, name)
		want := gist(judgeBytes(t, whole(frames)))
		for how, v := range vantages {
			if got := gist(judgeBytes(t, v(frames))); !slices.Equal(got, want) {
				t.Errorf("%s, %s:\n got %v\nwant %v", name, how, got, want)
			}
		}
	}
}

func TestNoPartOfAHealthyCaptureIsAFault(t *testing.T) {
	frames := load(t, "rping-fixed.pcap")
	for i := range frames {
		for how, part := range map[string][]recorded{
			"before":  frames[:i],
			"from":    frames[i:],
			"without": slices.Concat(frames[:i], frames[i+1:]),
		} {
			if r := judgeBytes(t, whole(part)); len(r.Findings) > 0 {
				t.Errorf("%s frame %d: %+v", how, i+1, r.Findings)
			}
		}
	}
}
