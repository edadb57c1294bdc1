package input_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"
)

func tarball(t *testing.T, content files) string {
	var b bytes.Buffer
	compressed := gzip.NewWriter(&b)
	archive := tar.NewWriter(compressed)
	for _, name := range slices.Sorted(maps.Keys(content)) {
		if err := archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(content[name]))}); err != nil {
			t.Fatal(err)
		}
		if _, err := archive.Write([]byte(content[name])); err != nil {
			t.Fatal(err)
		}
	}
	if err := errors.Join(archive.Close(), compressed.Close()); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

// compact puts a document on one line, as jq -c does, but with no newline.
func compact(t *testing.T, document string) string {
	var b bytes.Buffer
	if err := json.Compact(&b, []byte(document)); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

// halves cuts a snapshot between two lines.
func halves(snapshot string) (top, bottom string) {
	middle := strings.Index(snapshot, `  "all"`)
	return snapshot[:middle], snapshot[middle:]
}

func TestBannersNeitherHideNorInventANode(t *testing.T) {
	one, _, three := threeNodes(t)
	top, bottom := halves(three)
	noisy := top + "2026-01-01 audit: login\n[sudo] password for ops:\n-bash: warning: setlocale\n" + bottom
	const framedWord = "--------------------\nWelcome\n--------------------\n"

	checkCases(t, []fleetCase{{
		name: "words with colons",
		stdin: "Password: \nwarning: x\nslurmstepd-gpu01: task/cgroup\n" +
			prefixed("gpu01: ", one) + prefixed("gpu03: ", three),
		want: thirdIsBlamed,
	}, {
		name: "under a heading",
		stdin: heading("gpu01") + "Usage: see the wiki\n" + framedWord + one +
			heading("gpu03") + "Hello\nstty: not a terminal\n" + three,
		want: thirdIsBlamed,
	}, {
		name:  "numbered lines",
		stdin: heading("gpu01") + "eth0: 10.0.0.1\n1: read the wiki\n" + one + heading("gpu03") + three,
		want:  thirdIsBlamed,
	}, {
		name:  "no last newline",
		stdin: prefixed("gpu01: ", one) + prefixed("gpu03: ", "Loading... "+three),
		want:  thirdIsBlamed,
	}, {
		name:  "braces",
		stdin: prefixed("gpu01: ", "{\"motd\": 1}\n"+one) + prefixed("gpu03: ", "{ welcome\n"+three),
		want:  thirdIsBlamed,
	}, {
		name:  "errors inside a document",
		stdin: prefixed("gpu01: ", one) + prefixed("gpu03: ", noisy),
		want:  thirdIsBlamed,
	}, {
		name:  "the same in files",
		files: files{"gpu01": one + "logout\n", "gpu03": noisy},
		want:  thirdIsBlamed,
	}, {
		name:  "the last words of ssh -t",
		stdin: three + "Connection to gpu03 closed.\r\n",
		want:  "fault arp-flux:gpu03 of gpu03",
	}, {
		name:  "colour",
		stdin: prefixed("\x1b[94mn3: \x1b[0m", three),
		want:  "fault arp-flux:n3 of n3",
	}})
}

func TestDocumentsSavedInOtherWays(t *testing.T) {
	one, two, three := threeNodes(t)
	probe := savedProbe(t, 1, "gpu01", responders{3: 2})

	checkCases(t, []fleetCase{{
		name:  "a list",
		stdin: "[\n" + strings.TrimSpace(three) + ",\n" + two + "]\n",
		want:  "fault arp-flux:gpu03 of gpu[02-03]",
	}, {
		name:  "a list on one line",
		stdin: "[" + compact(t, one) + "," + compact(t, three) + "]",
		want:  thirdIsBlamed,
	}, {
		name:  "no newline between",
		stdin: compact(t, one) + compact(t, three),
		want:  thirdIsBlamed,
	}, {
		name:  "a report in UTF-16",
		files: files{"a.json": inUTF16(t, probe), "b.json": snapshotOf(t, healthyNode(3))},
		want:  thirdIsBlamed,
	}})
}

func TestDamagedDocuments(t *testing.T) {
	one, two, three := threeNodes(t)
	top, bottom := halves(three)
	seesFlux := savedProbe(t, 1, "gpu01", responders{3: 2})
	seesNone := savedProbe(t, 1, "gpu01", responders{2: 1})
	badField := strings.Replace(three, `"arp_filter": 0,`, `"arp_filter": x,`, 1)

	// pdsh does not end the last line of a node that is cut off.
	cutInALine := two[:strings.Index(two, `"ports": [`)+4]
	cutTwo := strings.TrimSuffix(prefixed("gpu02: ", cutInALine), "\n")

	checkCases(t, []fleetCase{{
		name:  "whole ones after a cut one",
		stdin: one[:900] + "\n" + three + two,
		want:  "fault arp-flux:gpu03 of gpu[02-03]",
	}, {
		name:  "a whole one on the line of a cut one",
		stdin: one[:900] + three,
		want:  "fault arp-flux:gpu03 of gpu03",
	}, {
		name:  "a cut report beside a whole one",
		files: files{"a.txt": prefixed("gpu01: ", seesNone), "b.txt": prefixed("gpu01: ", seesFlux[:300])},
		want:  "inconclusive of gpu01",
	}, {
		name:  "a damaged field is not passed over",
		files: files{"gpu01": one, "gpu02": two, "gpu03": badField},
		want:  thirdIsMissing,
	}, {
		name:  "pdsh joins a first line to a cut one",
		stdin: cutTwo + prefixed("gpu03: ", three),
		want:  "fault arp-flux:gpu03 missing[gpu02] of gpu03",
	}, {
		name:  "or any other",
		stdin: prefixed("gpu03: ", top) + cutTwo + prefixed("gpu03: ", bottom),
		want:  "fault arp-flux:gpu03 missing[gpu02] of gpu03",
	}, {
		name:  "a cut line",
		stdin: "gpu01: " + compact(t, one) + "\ngpu02: " + compact(t, two) + "\ngpu03: " + compact(t, three)[:900],
		want:  thirdIsMissing,
		note:  "cut short",
	}})
}

func TestANodeThatFailedIsMissing(t *testing.T) {
	one, two, three := threeNodes(t)
	top, _ := halves(three)
	underHeadings := heading("gpu01") + one + heading("gpu02") + two
	underSrun := prefixed("0: ", one) + prefixed("1: ", two)

	checkCases(t, []fleetCase{{
		name:  "every node fails",
		stdin: "n1: bash: arpflux: command not found\nclush: n[1-2] (2): exited with exit code 127\n",
		want:  "inconclusive missing[n1 n2]",
	}, {
		name:  "only ssh spoke",
		stdin: "n1: ssh: connect to host n1 port 22: Connection refused\n",
		want:  "inconclusive missing[n1]",
	}, {
		name:  "no --json",
		stdin: prefixed("n1: ", "OK  one port answers\n\nNot tested:\n"),
		want:  "inconclusive missing[n1]",
		note:  "--json",
	}, {
		name:  "every probe failed",
		files: files{"gpu01.json": one, "p.txt": "gpu01: sudo: a password is required\n"},
		want:  "inconclusive of gpu01",
		note:  "gpu01: sudo: a password",
	}, {
		name:  "an unknown error before the headings",
		stdin: "gpu03: Illegal instruction\n" + underHeadings,
		want:  thirdIsMissing,
	}, {
		name:  "dshbak's block for pdsh",
		stdin: underHeadings + heading("pdsh@head1") + "gpu03: ssh exited with exit code 255\n",
		want:  thirdIsMissing,
	}, {
		name:  "a loop over ssh",
		stdin: one + "ssh: connect to host gpu03 port 22: No route to host\n" + two,
		want:  thirdIsMissing,
		note:  "gpu03: ssh: connect to host NODE",
	}, {
		name: "a failed task counts once",
		stdin: underSrun + "2: slurmstepd: error: execve(): arpflux: No such file\n" +
			"srun: error: gpu03: task 2: Exited with exit code 2\n",
		want: thirdIsMissing,
		note: "execve",
	}, {
		name:  "a cut task counts once",
		stdin: underSrun + prefixed("2: ", top),
		nodes: []string{"gpu03"},
		want:  thirdIsMissing,
	}, {
		name:  "but a task that exits 1 has reported",
		stdin: "0: FAULT arp-flux\nsrun: error: gpu03: task 0: Exited with exit code 1\n",
		want:  "fault arp-flux: of gpu03",
	}})
}
