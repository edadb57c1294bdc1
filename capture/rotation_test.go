package capture_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/arpflux/arpflux/capture"
	"github.com/arpflux/arpflux/diagnose"
	tf "github.com/arpflux/arpflux/internal/testlab/testframe"
	"github.com/arpflux/arpflux/internal/wire"
)

// eachSecond writes a file of frames that are one second apart.
func eachSecond(start int64, frames ...[]byte) []byte {
	file := tf.PcapHeader(wire.LinkEthernet)
	for i, frame := range frames {
		file = tf.AppendRecord(file, time.Unix(1e9+start+int64(i), 0), frame, len(frame))
	}
	return file
}

func TestOnlyRotatedFilesShowAMirrorPortTogether(t *testing.T) {
	unanswered := tf.Request(1, 2)
	files := [][]byte{
		eachSecond(0, unanswered, unanswered, unanswered, tf.Request(1, 3), tf.Reply(3, 1)),
		eachSecond(8, tf.Request(4, 5), tf.Reply(5, 4)),
	}
	for names, want := range map[[2]string]diagnose.Verdict{
		{"gpu01.pcap", "gpu02.pcap"}:             diagnose.VerdictInconclusive,
		{"left.pcap", "right.pcap"}:              diagnose.VerdictInconclusive,
		{"eth0.pcap", "eth0.pcap1"}:              diagnose.VerdictOK,
		{"eth0-120000.pcap", "eth0-120008.pcap"}: diagnose.VerdictOK,
	} {
		var series capture.Series
		for i, file := range files {
			must(t, series.Read(t.Context(), bytes.NewReader(file), capture.Options{Name: names[i]}))
		}
		if got := diagnose.Judge(series.Evidence()).Verdict; got != want {
			t.Errorf("%s: got %s, want %s", names, got, want)
		}
	}
}
