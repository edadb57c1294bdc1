package capture_test

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/internal/testlab"
	tf "github.com/arpflux/arpflux/internal/testlab/testframe"
)

func TestOwnCaptures(t *testing.T) {
	checkTable(t, filepath.Join(testlab.Root(t), "testdata", "captures", "expected.tsv"))
}

func TestSharedCaptures(t *testing.T) { checkTable(t, testlab.Shared(t, "captures/expected.tsv")) }

func checkTable(t *testing.T, table string) {
	for _, row := range testlab.Table(t, table) {
		t.Run(row["file"], func(t *testing.T) {
			var paths []string
			for name := range strings.SplitSeq(row["file"], "+") {
				paths = append(paths, filepath.Join(filepath.Dir(table), name))
			}
			checkRow(t, judgeFiles(t, paths...), row)
		})
	}
}

func checkRow(t *testing.T, r diagnose.Report, row map[string]string) {
	established := 0
	for _, c := range r.Connections {
		if c.Outcome == diagnose.OutcomeEstablished {
			established++
		}
	}
	for column, got := range map[string]string{
		"frames":      strconv.Itoa(r.Coverage.Frames),
		"arp":         strconv.Itoa(r.Coverage.ARP),
		"cm":          strconv.Itoa(r.Coverage.CM),
		"established": strconv.Itoa(established),
		"verdict":     string(r.Verdict),
	} {
		if want := row[column]; want != "-" && got != want {
			t.Errorf("%s: got %s, want %s", column, got, want)
		}
	}
	var found []string
	for _, f := range r.Findings {
		found = append(found, string(f.ID)+"@"+f.Address.String())
		if f.Severity == diagnose.SeverityFault && (row["may_fault"] == "no" || len(f.Citations) == 0) {
			t.Errorf("a fault that is unexpected or cites nothing: %+v", f)
		}
	}
	testlab.CheckFindings(t, found, row["must"], row["never"])
}

func TestPiecesGiveTheVerdictOfTheWhole(t *testing.T) {
	editcap := testlab.Tool(t, "editcap")
	tshark := testlab.Tool(t, "tshark")
	// These commands split the capture WHOLE.
	for name, commands := range map[string][][]string{
		"rping-flux.pcap": {{editcap, "-c", "1", "WHOLE", "a.pcap"}},
		"server-any.pcap": {{editcap, "-c", "3", "WHOLE", "a.pcap"}},
		"rping-rejected.pcap": {
			{tshark, "-Y", "ip.src==192.0.2.11", "-w", "rx.pcap", "-r", "WHOLE"},
			{tshark, "-Y", "!(ip.src==192.0.2.11)", "-w", "tx.pcap", "-r", "WHOLE"},
		},
	} {
		whole := tf.SoftRoCECapture(t, name)
		dir := t.TempDir()
		for _, argv := range commands {
			argv[slices.Index(argv, "WHOLE")] = whole
			cmd := exec.Command(argv[0], argv[1:]...)
			cmd.Dir = dir
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, out)
			}
		}
		pieces := tf.Glob(t, filepath.Join(dir, "*"))
		got := gist(judgeFiles(t, pieces...))
		want := gist(judgeFiles(t, whole))
		if len(pieces) < 2 || !slices.Equal(got, want) {
			t.Errorf("%s in %d pieces: got %v, want %v", name, len(pieces), got, want)
		}
	}
}
