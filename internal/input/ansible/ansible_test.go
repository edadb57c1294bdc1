package ansible

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// recorder keeps the results of a text. Package input tests what becomes of them, with real runs.
type recorder struct{ results []Result }

func (r *recorder) Result(result Result) { r.results = append(r.results, result) }
func (*recorder) Recap(Recap)            {}
func (*recorder) Other(int, string)      {}

func results(t *testing.T, text string) []Result {
	var r recorder
	if _, err := Read(t.Context(), strings.NewReader(text), &r); err != nil {
		t.Fatal(err)
	}
	return r.results
}

// These are model-written, after other versions and callbacks than those of the real runs.
func TestEachWayToShowAnOutput(t *testing.T) {
	for _, text := range []string{
		"n1 | success | rc=0 >>\na\nb\n",
		"n1 | CHANGED | rc=0 | (stdout) a\\nb (stderr) c\n",
		"n1 | SUCCESS => {\n\"stdout_lines\": [\n\"a\",\n\"b\"\n]\n}\n",
		"ok: [n1] => {\n    \"out\": {\n[WARNING]: late\n        \"stdout\": \"a\\nb\"\n    }\n}\n",
		"changed: [n1] => changed=true \n  stdout: |-\n    a\n    b\n  stdout_lines: <omitted>\n",
		"ok: [n1] => (item={'x': '(y)'}) => {\"item\": \"c\", \"msg\": \"a\\nb\"}\n",
		"changed: [head -> n1(192.0.2.1)] => {\"cmd\": [\"ip\"], \"stdout\": \"a\\nb\"}\n",
		"ok: [n1] => {}\n\nMSG:\na\nb\n",
		"ok: [n1]\nok: [head] => (item=n1) => {\"msg\": \"a\\nb\"}\n",
	} {
		all := results(t, text)
		last := all[len(all)-1]
		if last.Host != "n1" || last.Damaged || len(last.Outputs) != 1 || last.Outputs[0].Stdout != "a\nb" {
			t.Errorf("%q gives %+v", text, last)
		}
	}
}

func TestOneLineKeepsTheEscapesOfJSON(t *testing.T) {
	if got := restoreNewlines(`{\n  "a": "b\n\"\\"\n}`); got != "{\n  "+`"a": "b\n\"\\"`+"\n}" {
		t.Error(got)
	}
}

func TestAliasesAreBounded(t *testing.T) {
	text := "ok: [n1] =>\n  a: &a [1, 1]\n"
	for name := 'b'; name <= 'z'; name++ {
		text += strings.NewReplacer("X", string(name), "Y", string(name-1)).Replace("  X: &X [*Y, *Y, *Y]\n")
	}
	if !results(t, text)[0].Damaged {
		t.Error("the result counts as whole")
	}
}

func TestAWideMappingIsRefused(t *testing.T) {
	mapping := strings.Repeat("  a: 1\n", 5000)
	list := strings.Repeat("  - a: 1\n    b: 2\n", 5000)
	if !hasWideMapping(mapping) || hasWideMapping(list) {
		t.Error("only the keys of one mapping should count")
	}
}

// Whatever comes before it, a host that is down is not lost.
func FuzzRead(f *testing.F) {
	paths, _ := filepath.Glob("../../../testdata/ansible/*brief*")
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(data)
	}
	f.Add([]byte(`{"plays": [{"tasks": [{"hosts": {"n1": {"rc": 1, "stdout": "a"}}}]}], "stats": {"n1": {}}}`))
	f.Fuzz(func(t *testing.T, before []byte) {
		ReadSaved(before, "n1", new(recorder))
		text := string(before) + "\nn9 | UNREACHABLE!: down\n"
		all := results(t, text)
		if !Is([]byte(text)) || len(all) == 0 || all[len(all)-1].Status != Unreachable {
			t.Errorf("%+v", all)
		}
	})
}
