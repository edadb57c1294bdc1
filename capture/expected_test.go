package capture_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/arpflux/arpflux/capture"
	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/internal/testlab"
)

func judgeFiles(t *testing.T, paths ...string) diagnose.Report {
	t.Helper()
	var series capture.Series
	for _, path := range paths {
		f, err := os.Open(path)
		if err != nil {
			t.Fatal(err)
		}
		err = series.Read(t.Context(), f, capture.Options{Name: filepath.Base(path)})
		if f.Close(); err != nil {
			t.Fatal(err)
		}
	}
	return diagnose.Judge(series.Evidence())
}

func TestOwnCaptures(t *testing.T) {
	checkTable(t, filepath.Join(testlab.Root(t), "testdata", "captures", "expected.tsv"))
}

func gist(r diagnose.Report) []string {
	words := []string{string(r.Verdict)}
	for _, f := range r.Findings {
		words = append(words, string(f.ID)+"@"+f.Address.String())
	}
	for _, c := range r.Connections {
		words = append(words, string(c.Outcome))
	}
	slices.Sort(words)
	return words
}

func TestPiecesGiveTheVerdictOfTheWhole(t *testing.T) {
	editcap, tshark := testlab.Tool(t, "editcap"), testlab.Tool(t, "tshark")
	for name, splits := range map[string][][]string{
		"rping-flux.pcap":     {{editcap, "-c", "1", "", "a.pcap"}},
		"server-any.pcap":     {{editcap, "-c", "3", "", "a.pcap"}},
		"rping-rejected.pcap": {{tshark, "-Y", "ip.src==192.0.2.11", "-w", "rx.pcap", "-r", ""}, {tshark, "-Y", "!(ip.src==192.0.2.11)", "-w", "tx.pcap", "-r", ""}},
	} {
		whole, dir := filepath.Join(testlab.Root(t), "testdata", "captures", "rxe", name), t.TempDir()
		for _, argv := range splits {
			argv[slices.Index(argv, "")] = whole
			cmd := exec.Command(argv[0], argv[1:]...)
			cmd.Dir = dir
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, out)
			}
		}
		pieces, _ := filepath.Glob(filepath.Join(dir, "*"))
		if got, want := gist(judgeFiles(t, pieces...)), gist(judgeFiles(t, whole)); len(pieces) < 2 || !slices.Equal(got, want) {
			t.Errorf("%s in %d pieces: got %v, want %v", name, len(pieces), got, want)
		}
	}
}

func TestSharedCaptures(t *testing.T) { checkTable(t, testlab.Shared(t, "captures/expected.tsv")) }

func checkTable(t *testing.T, table string) {
	for _, row := range testlab.Table(t, table) {
		t.Run(row["file"], func(t *testing.T) {
			var paths []string
			for name := range strings.SplitSeq(row["file"], "+") {
				paths = append(paths, filepath.Join(filepath.Dir(table), name))
			}
			r := judgeFiles(t, paths...)
			established := slices.DeleteFunc(slices.Clone(r.Connections), func(c diagnose.Connection) bool { return c.Outcome != diagnose.OutcomeEstablished })
			for column, got := range map[string]string{
				"frames": strconv.Itoa(r.Coverage.Frames), "arp": strconv.Itoa(r.Coverage.ARP), "cm": strconv.Itoa(r.Coverage.CM),
				"established": strconv.Itoa(len(established)), "verdict": string(r.Verdict),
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
		})
	}
}
