package wire_test

import (
	"bytes"
	"cmp"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/arpflux/arpflux/internal/testlab"
	"github.com/arpflux/arpflux/internal/wire"
)

// tsharkCM returns the CM messages that tshark finds, by frame number.
func tsharkCM(t *testing.T, file string) map[int]wire.CM {
	fields := strings.Fields(`mad.attributeid mad.transactionid cm.req cm.req.serviceid
		cm.rep cm.rep.remotecommid cm.rtu.localcommid cm.rtu.remotecommid
		cm.rej.localcommid cm.rej.remotecommid cm.rej.reason
		cm.dreq.localcommid cm.dreq.remotecommid cm.drsp.localcommid cm.drsp.remotecommid`)
	args := []string{"-n", "-r", file, "-Y", "infiniband.mad.mgmtclass == 7 && !icmp", "-T", "fields", "-e", "frame.number"}
	for _, field := range fields {
		args = append(args, "-e", "infiniband."+field)
	}
	out, err := exec.Command(testlab.Tool(t, "tshark"), args...).Output()
	if err != nil {
		t.Fatal(err)
	}
	messages := map[int]wire.CM{}
	for line := range strings.Lines(string(out)) {
		columns := strings.Split(strings.TrimRight(line, "\r\n"), "\t")
		v := map[string]uint64{}
		for i, field := range append([]string{"frame"}, fields...) {
			if v[field], err = strconv.ParseUint(cmp.Or(columns[i], "0"), 0, 64); err != nil {
				t.Fatal(err)
			}
		}
		messages[int(v["frame"])] = wire.CM{
			Attr: wire.Attr(v["mad.attributeid"]), TID: v["mad.transactionid"],
			ServiceID: v["cm.req.serviceid"], Status: uint16(v["cm.rej.reason"]),
			LocalID: uint32(cmp.Or(v["cm.req"], v["cm.rep"], v["cm.rtu.localcommid"],
				v["cm.rej.localcommid"], v["cm.dreq.localcommid"], v["cm.drsp.localcommid"])),
			RemoteID: uint32(cmp.Or(v["cm.rep.remotecommid"], v["cm.rtu.remotecommid"],
				v["cm.rej.remotecommid"], v["cm.dreq.remotecommid"], v["cm.drsp.remotecommid"])),
		}
	}
	return messages
}

func TestCMFieldsEqualTsharks(t *testing.T) {
	forEachCapture(t, func(t *testing.T, file string) {
		t.Parallel()
		want := tsharkCM(t, file)
		for _, f := range readFrames(t, file) {
			var got wire.CM
			if _, transport, ok := f.roce(); ok {
				got, _ = wire.ParseCM(transport)
			}
			if got.Attr == wire.AttrSIDRReq || got.Attr == wire.AttrSIDRRep || got.Attr == wire.AttrMRA {
				got = wire.CM{Attr: got.Attr, TID: got.TID} // tshark does not dissect these bodies
			}
			if got != want[f.number] {
				t.Errorf("frame %d: got %+v, tshark has %+v", f.number, got, want[f.number])
			}
		}
	})
}

func TestSIDRReplyEqualsTheKernels(t *testing.T) {
	requests := map[uint64]wire.CM{}
	compared := 0
	for _, f := range readFrames(t, filepath.Join(rxeDir(t), "raw-cm-matrix.pcap")) {
		kernels, transport, _ := f.roce()
		cm, _ := wire.ParseCM(transport)
		if cm.Attr == wire.AttrSIDRReq {
			requests[cm.TID] = cm
		}
		if cm.Attr != wire.AttrSIDRRep {
			continue
		}
		compared++
		ip, _ := parseCM(t, kernels)
		ours := wire.SIDRReply(ip.Src, ip.Dst, requests[cm.TID])
		if len(ours) != len(kernels) {
			t.Fatalf("frame %d: ours has %d bytes and the kernel's %d", f.number, len(ours), len(kernels))
		}
		// A sender is free in these: IP ID, TTL and checksum, source port, the BTH's solicited
		// and migration bits, ack request and sequence number, and so the ICRC.
		for _, span := range [][2]int{{4, 6}, {8, 9}, {10, 12}, {20, 22}, {29, 30}, {36, 40}, {len(ours) - 4, len(ours)}} {
			copy(ours[span[0]:span[1]], kernels[span[0]:span[1]])
		}
		if !bytes.Equal(ours, kernels) {
			t.Errorf("frame %d:\nours     %x\nkernel's %x", f.number, ours, kernels)
		}
	}
	if compared != 2 {
		t.Errorf("compared %d replies, want one from each port", compared)
	}
}

func TestParseCMRefusesOtherPackets(t *testing.T) {
	const udpEnd = 28
	good := wire.SIDRRequest(someAddr, someAddr.Next(), 1)[udpEnd:]
	for name, at := range map[string]int{"opcode": 0, "queue pair": 7, "base version": 20, "class": 21, "attribute": 36} {
		b := bytes.Clone(good)
		b[at]++
		if cm, ok := wire.ParseCM(b); ok {
			t.Errorf("with another %s: parsed as %+v", name, cm)
		}
	}
	if _, ok := wire.ParseCM(good[:len(good)-5]); ok {
		t.Error("parsed a message that was cut short")
	}
}
