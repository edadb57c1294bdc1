package capture_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/arpflux/arpflux/internal/testlab"
	tf "github.com/arpflux/arpflux/internal/testlab/testframe"
	"github.com/arpflux/arpflux/internal/wire"
	"github.com/arpflux/arpflux/internal/wire/pcapng"
)

func TestAFilterHoldsAmongBlocksThatAreNoPackets(t *testing.T) {
	tshark := testlab.Tool(t, "tshark")
	path := filepath.Join(t.TempDir(), "x.pcapng")
	rival := slices.Clone(arpReply)
	rival[11] = 9 // the last byte of the source MAC
	rival[27] = 9 // and of ARP's copy of it
	file := slices.Concat(tf.Section(), tf.Interface(wire.LinkEthernet),
		tf.Block(pcapng.BlockCustom, []byte("pen.data")), tf.Block(0x80000001, []byte("mine")),
		tf.Block(pcapng.BlockJournal, []byte("__REALTIME_TIMESTAMP=1\nMESSAGE=hello!\n\n\n")),
		ngExchange(0), tf.Block(pcapng.BlockCustomNoCopy, []byte("pen.data")), tf.Packet(0, 3, rival))
	if err := os.WriteFile(path, file, 0o600); err != nil {
		t.Fatal(err)
	}
	r := judgeFiles(t, path)
	if len(r.Findings) != 1 || r.Coverage.Frames != 3 {
		t.Fatalf("%+v", r)
	}
	filter := r.Findings[0].Citations[0].Filter
	out, err := exec.Command(tshark, "-r", path, "-Y", filter, "-T", "fields", "-e", "arp.opcode").Output()
	if err != nil || string(out) != "1\n2\n2\n" {
		t.Errorf("the filter shows %q: %v", out, err)
	}
}
