package input_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/internal/input"
	"github.com/arpflux/arpflux/internal/words/nodeset"
)

func prefixed(prefix, text string) string {
	return prefix + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n"+prefix) + "\n"
}

func judged(t *testing.T, stdin string, files map[string]string, nodes ...string) diagnose.Report {
	t.Helper()
	path := "-"
	if files != nil {
		path = folder(t, files)
	}
	r, err := input.Reader{Stdin: strings.NewReader(stdin)}.Judge(t.Context(), []string{path}, nodes)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func tarball(t *testing.T, files map[string]string) string {
	var b bytes.Buffer
	packed := gzip.NewWriter(&b)
	w := tar.NewWriter(packed)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := w.WriteHeader(&tar.Header{Name: name, Size: int64(len(files[name]))}); err != nil {
			t.Fatal(err)
		}
		if _, err := w.Write([]byte(files[name])); err != nil {
			t.Fatal(err)
		}
	}
	if w.Close() != nil || packed.Close() != nil {
		t.Fatal("cannot close the archive")
	}
	return b.String()
}

func TestNoiseNeitherHidesNorInventsANode(t *testing.T) {
	one, two, bad := snapshotOf(t, node(1, true)), snapshotOf(t, node(2, true)), snapshotOf(t, node(3, false))
	sees, calm := signed(probeOf(t, 1, map[int]int{3: 2}), 1, "gpu01"), signed(probeOf(t, 1, map[int]int{2: 1}), 1, "gpu01")
	compact := func(text string) string {
		var b bytes.Buffer
		if err := json.Compact(&b, []byte(text)); err != nil {
			t.Fatal(err)
		}
		return b.String()
	}
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sees)
	if err != nil {
		t.Fatal(err)
	}
	middle := strings.Index(bad, `  "all"`)
	top, bottom := bad[:middle], bad[middle:]
	noisy := top + "2026-01-01 audit: login\n[sudo] password for ops:\n-bash: warning: setlocale\n" + bottom
	cutTwo := strings.TrimSuffix(prefixed("gpu02: ", two[:strings.Index(two, `"ports": [`)+4]), "\n")
	head := func(name string) string { return "---------------\n" + name + "\n---------------\n" }
	both := prefixed("gpu01: ", one) + prefixed("gpu03: ", bad)
	ranks := prefixed("0: ", one) + prefixed("1: ", two)
	const found, lost = "fault arp-flux:gpu03 missing[] of gpu[01,03]", "inconclusive missing[gpu03] of gpu[01-02]"

	for _, c := range []struct {
		name, stdin string
		files       map[string]string
		nodes       []string
		want, note  string
	}{
		{name: "words with colons", stdin: "Password: \nwarning: x\nslurmstepd-gpu01: task/cgroup\n" + both, want: found},
		{name: "a banner under a heading", stdin: head("gpu01") + "Usage: see the wiki\n--------------------\nWelcome\n--------------------\n" + one +
			head("gpu03") + "Hello\nstty: not a terminal\n" + bad, want: found},
		{name: "a banner's numbered lines", stdin: head("gpu01") + "eth0: 10.0.0.1\n1: read the wiki\n" + one + head("gpu03") + bad, want: found},
		{name: "a cut report beside a whole one", files: map[string]string{"a.txt": prefixed("gpu01: ", calm), "b.txt": prefixed("gpu01: ", sees[:300])},
			want: "inconclusive missing[] of gpu01"},
		{name: "every probe failed", files: map[string]string{"gpu01.json": one, "p.txt": "gpu01: sudo: a password is required\n"},
			want: "inconclusive missing[] of gpu01", note: "gpu01: sudo: a password"},
		{name: "an unknown error before the headings", stdin: "gpu03: Illegal instruction\n" + head("gpu01") + one + head("gpu02") + two, want: lost},
		{name: "dshbak's block for pdsh", stdin: head("gpu01") + one + head("gpu02") + two + head("pdsh@head1") + "gpu03: ssh exited with exit code 255\n", want: lost},
		{name: "a banner with no last newline", stdin: prefixed("gpu01: ", one) + prefixed("gpu03: ", "Loading... "+bad), want: found},
		{name: "braces in a banner", stdin: prefixed("gpu01: ", "{\"motd\": 1}\n"+one) + prefixed("gpu03: ", "{ welcome\n"+bad), want: found},
		{name: "errors inside a document", stdin: prefixed("gpu01: ", one) + prefixed("gpu03: ", noisy), want: found},
		{name: "the same in files", files: map[string]string{"gpu01": one + "logout\n", "gpu03": noisy}, want: found},
		{name: "a damaged field is not passed over", files: map[string]string{"gpu01": one, "gpu02": two, "gpu03": strings.Replace(bad, `"arp_filter": 0,`, `"arp_filter": x,`, 1)}, want: lost},
		{name: "pdsh glues a first line to a cut one", stdin: cutTwo + prefixed("gpu03: ", bad), want: "fault arp-flux:gpu03 missing[gpu02] of gpu03"},
		{name: "or any other", stdin: prefixed("gpu03: ", top) + cutTwo + prefixed("gpu03: ", bottom), want: "fault arp-flux:gpu03 missing[gpu02] of gpu03"},
		{name: "a list on one line", stdin: "[" + compact(one) + "," + compact(bad) + "]", want: found},
		{name: "no newline between", stdin: compact(one) + compact(bad), want: found},
		{name: "a cut line", stdin: "gpu01: " + compact(one) + "\ngpu02: " + compact(two) + "\ngpu03: " + compact(bad)[:900], want: lost, note: "cut short"},
		{name: "a user's name", stdin: prefixed("root@gpu01: ", one) + prefixed("root@gpu03: ", bad), nodes: []string{"gpu01", "gpu03"}, want: found},
		{name: "an IPv6 address", stdin: prefixed("2001:db8::3: ", bad), want: "fault arp-flux:2001:db8::3 missing[] of 2001:db8::3"},
		{name: "a loop over ssh", stdin: one + "ssh: connect to host gpu03 port 22: No route to host\n" + two, want: lost, note: "gpu03: ssh: connect to host NODE"},
		{name: "a failed task counts once", stdin: ranks + "2: slurmstepd: error: execve(): arpflux: No such file\nsrun: error: gpu03: task 2: Exited with exit code 2\n",
			want: lost, note: "execve"},
		{name: "a cut task counts once", stdin: ranks + prefixed("2: ", top), nodes: []string{"gpu03"}, want: lost},
		{name: "a task that exits 1 has reported", stdin: "0: FAULT arp-flux\nsrun: error: gpu03: task 0: Exited with exit code 1\n", want: "fault arp-flux: missing[] of gpu03"},
		{name: "only ssh spoke", stdin: "n1: ssh: connect to host n1 port 22: Connection refused\n", want: "inconclusive missing[n1] of "},
		{name: "no --json", stdin: prefixed("n1: ", "OK  one port answers\n\nNot tested:\n"), want: "inconclusive missing[n1] of ", note: "--json"},
		{name: "a report in UTF-16", files: map[string]string{"a.json": wide, "b.json": snapshotOf(t, node(3, true))}, want: found},
		{name: "a banner alone", files: map[string]string{"gpu01": one, "gpu02": two, "gpu03": "Your account has expired\n", "README": "Taken on Monday\n"}, want: lost, note: "expired"},
		{name: "a broken gzip", files: map[string]string{"gpu01.gz": one, "gpu02.gz": two, "gpu03.gz": "\x1f\x8b\x08\x00"}, want: lost},
		{name: "more than the node in a file's name", files: map[string]string{"s-gpu01.json": one, "s-gpu02.json": two, "s-gpu03.json": ""}, want: lost},
		{name: "a probe that left an empty file", files: map[string]string{"gpu01.json": one, "gpu02.json": two, "gpu01.peers.json": calm, "gpu02.peers.json": ""},
			want: "inconclusive missing[gpu02] of gpu01"},
		{name: "files by the names expected", files: map[string]string{"m1": one, "m3": bad}, nodes: []string{"m1", "m3"}, want: "fault arp-flux:m3 missing[] of m[1,3]"},
		{name: "a snapshot and a report by two names", files: map[string]string{"gpu01.json": one, "all.txt": prefixed("m1: ", calm)}, nodes: []string{"gpu01"}, want: "ok missing[] of m1"},
		{name: "an archive", stdin: tarball(t, map[string]string{"./d/gpu01.json": one, "./d/gpu02.json": two, "./d/gpu03.json": "", "./d/._gpu01.json": "\x00\x05"}), want: lost},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := judged(t, c.stdin, c.files, c.nodes...)
			if got := gist(r) + " of " + nodeset.Fold(r.Nodes.Reported); got != c.want || !strings.Contains(strings.Join(r.Notes, "\n"), c.note) {
				t.Errorf("\n got: %s\nwant: %s\n%q\n%q", got, c.want, r.Notes, r.Coverage.Untested)
			}
		})
	}
}
