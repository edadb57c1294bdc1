package roce_test

import (
	"encoding/hex"
	"fmt"
	"maps"
	"math/bits"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/gopacket/gopacket"

	"github.com/arpflux/arpflux/capture/roce"
	"github.com/arpflux/arpflux/internal/testlab"
	tf "github.com/arpflux/arpflux/internal/testlab/testframe"
	"github.com/arpflux/arpflux/internal/wire"
)

// fields holds a layer's values under the names that tshark has for them, less "infiniband.".
type fields map[string]any

func fieldsOf(layer gopacket.Layer) fields {
	switch l := layer.(type) {
	case *roce.BTH:
		return fields{
			"bth.opcode": l.Opcode, "bth.se": l.SolicitedEvent, "bth.m": l.Migrated, "bth.padcnt": l.PadCount,
			"bth.tver": l.Version, "bth.p_key": l.PKey, "bth.destqp": l.DestQP, "bth.a": l.AckRequest, "bth.psn": l.PSN,
		}
	case *roce.DETH:
		return fields{"deth.q_key": l.QKey, "deth.srcqp": l.SrcQP}
	case *roce.MAD:
		return fields{
			"mad.baseversion": l.BaseVersion, "mad.mgmtclass": l.Class, "mad.classversion": l.ClassVersion,
			"mad.method": l.Method, "mad.status": l.Status, "mad.classspecific": l.ClassSpecific,
			"mad.transactionid": l.TransactionID, "mad.attributeid": l.Attribute,
			"mad.attributemodifier": l.AttributeModifier,
		}
	case *roce.REQ:
		return requestFields(l)
	case *roce.IPCM:
		return ipFields(l)
	case *roce.REP:
		return fields{
			"cm.rep": l.LocalCommID, "cm.rep.remotecommid": l.RemoteCommID, "cm.rep.localqkey": l.LocalQKey,
			"cm.rep.localqpn": l.LocalQPN, "cm.rep.localeecn": l.LocalEECN, "cm.rep.startpsn": l.StartingPSN,
			"cm.rep.respres": l.ResponderResources, "cm.rep.initdepth": l.InitiatorDepth,
			"cm.rep.tgtackdelay": l.TargetACKDelay, "cm.rep.failoveracc": l.Failover, "cm.rep.e2eflowctrl": l.FlowControl,
			"cm.rep.rnrretrcount": l.RNRRetryCount, "cm.rep.srq": l.SRQ, "cm.rep.localcaguid": l.LocalCAGUID,
			"cm.rep.private": l.Payload,
		}
	case *roce.REJ:
		return fields{
			"cm.rej.localcommid": l.LocalCommID, "cm.rej.remotecommid": l.RemoteCommID, "cm.rej.msgrej": l.Subject,
			"cm.rej.rejinfolen": len(l.Info), "cm.rej.reason": uint16(l.Reason), "cm.rej.private": l.Payload,
		}
	case *roce.RTU:
		return fields{"cm.rtu.localcommid": l.LocalCommID, "cm.rtu.remotecommid": l.RemoteCommID, "cm.rtu.private": l.Payload}
	case *roce.DREQ:
		return fields{
			"cm.dreq.localcommid": l.LocalCommID, "cm.dreq.remotecommid": l.RemoteCommID,
			"cm.req.remoteqpneecn": l.RemoteQPN, "cm.dreq.private": l.Payload,
		}
	case *roce.DREP:
		return fields{
			"cm.drsp.localcommid": l.LocalCommID, "cm.drsp.remotecommid": l.RemoteCommID, "cm.drsp.private": l.Payload,
		}
	}
	return nil
}

func requestFields(l *roce.REQ) fields {
	all := fields{"cm.req": l.LocalCommID}
	for name, value := range (fields{
		"serviceid": l.ServiceID, "localcaguid": l.LocalCAGUID, "localqkey": l.LocalQKey, "localqpn": l.LocalQPN,
		"responderres": l.ResponderResources, "localeecn": l.LocalEECN, "initdepth": l.InitiatorDepth,
		"remoteeecn": l.RemoteEECN, "remoteresptout": l.RemoteCMTimeout, "transpsvctype": l.Transport,
		"e2eflowctrl": l.FlowControl, "startpsn": l.StartingPSN, "localresptout": l.LocalCMTimeout,
		"retrcount": l.RetryCount, "pkey": l.PKey, "pppmtu": l.PathMTU, "rdcexist": l.RDCExists,
		"rnrretrcount": l.RNRRetryCount, "maxcmretr": l.MaxCMRetries, "srq": l.SRQ, "ext_transport": l.ExtendedTransport,
		"alt_localgid": l.Alternate.LocalGID[:], "alt_remotegid": l.Alternate.RemoteGID[:],
	}) {
		all["cm.req."+name] = value
	}
	// tshark 4.0 takes the flow label and the rate from the wrong bytes, so they are left out.
	for prefix, p := range map[string]roce.Path{"cm.req.prim_": l.Primary, "cm.req.alt_": l.Alternate} {
		for name, value := range (fields{
			"locallid": p.LocalLID, "remotelid": p.RemoteLID,
			"tfcclass": p.TrafficClass, "hoplim": p.HopLimit, "sl": p.SL, "subnetlocal": p.SubnetLocal,
			"localacktout": p.ACKTimeout,
		}) {
			all[prefix+name] = value
		}
	}
	if port, isIP := l.ServiceID.Port(); isIP {
		all["cm.req.serviceid.dport"] = port
	}
	if l.Primary.RemoteGID.Addr().Is4() {
		all["cm.req.prim_localgid_ipv4"] = l.Primary.LocalGID.Addr()
		all["cm.req.prim_remotegid_ipv4"] = l.Primary.RemoteGID.Addr()
	}
	return all
}

func ipFields(l *roce.IPCM) fields {
	family := "6"
	if l.Src.Is4() {
		family = "4"
	}
	return fields{
		"cm.req.ip_cm.sport": l.SrcPort, "cm.req.ip_cm.private": l.Payload,
		"cm.req.ip_cm.sip" + family: l.Src, "cm.req.ip_cm.dip" + family: l.Dst,
	}
}

// same compares one of our values with tshark's text for it.
func same(ours any, theirs string) bool {
	switch v := ours.(type) {
	case []byte:
		return hex.EncodeToString(v) == strings.ReplaceAll(theirs, ":", "")
	case netip.Addr:
		return v.String() == theirs
	}
	// Some versions of tshark print a flag as a word.
	flags := strings.NewReplacer("true", "1", "false", "0")
	number, err := strconv.ParseUint(flags.Replace(strings.ToLower(theirs)), 0, 64)
	return err == nil && flags.Replace(fmt.Sprint(ours)) == strconv.FormatUint(number, 10)
}

// compareWithTshark checks every field that both can decode in the first frames of a file.
func compareWithTshark(t *testing.T, file string) {
	const maxFrames = 500
	ours := map[int]fields{}
	wanted := fields{}
	frames := tf.ReadCapture(t, file)
	for _, frame := range frames[:min(len(frames), maxFrames)] {
		transport := transportOf(frame)
		if transport == nil {
			continue
		}
		packet := decode(transport)
		ours[frame.Number] = fields{}
		for _, layer := range packet.Layers() {
			maps.Copy(ours[frame.Number], fieldsOf(layer))
			if layer.LayerType() == roce.LayerTypeSIDRReq { // tshark dissects neither it nor its IP CM header
				break
			}
		}
		if packet.Layer(roce.LayerTypeMAD) != nil {
			// tshark reads the ICRC with its most significant byte first.
			ours[frame.Number]["invariant.crc"] = bits.ReverseBytes32(packet.Layers()[0].(*roce.BTH).ICRC)
		}
		maps.Copy(wanted, ours[frame.Number])
	}

	names := slices.Sorted(maps.Keys(wanted))
	args := []string{"-n", "-r", file, "-c", strconv.Itoa(maxFrames), "-T", "fields", "-E", "occurrence=f"}
	for _, name := range names {
		args = append(args, "-e", "infiniband."+name)
	}
	out, err := exec.Command(testlab.Tool(t, "tshark"), args...).Output()
	if err != nil || len(ours) == 0 {
		t.Fatalf("%d RoCE frames; tshark: %v", len(ours), err)
	}
	lines := strings.Split(string(out), "\n")
	for number, values := range ours {
		columns := strings.Split(strings.TrimRight(lines[number-1], "\r"), "\t")
		for i, name := range names {
			if value, ok := values[name]; ok && !same(value, columns[i]) {
				t.Errorf("frame %d, %s: we have %v and tshark has %q", number, name, value, columns[i])
			}
		}
	}
}

func TestRealFieldsEqualTsharks(t *testing.T) {
	tf.ForEachRoCECapture(t, func(t *testing.T, file string) {
		t.Parallel()
		compareWithTshark(t, file)
	})
}

func TestRandomFieldsEqualTsharks(t *testing.T) {
	var frames [][]byte
	for _, packet := range randomPackets(t) {
		frames = append(frames, wire.Ethernet(tf.MAC(2), tf.MAC(1), wire.TypeIPv4, packet))
	}
	file := filepath.Join(t.TempDir(), "random.pcap")
	if err := os.WriteFile(file, tf.Pcap(wire.LinkEthernet, frames...), 0o600); err != nil {
		t.Fatal(err)
	}
	compareWithTshark(t, file)
}
