package jsondoc

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/testlab"
)

// FuzzUnmarshal holds both kinds of document against encoding/json.
func FuzzUnmarshal(f *testing.F) {
	for _, name := range []string{"snapshot-1.json", "report-1.json"} {
		data, err := os.ReadFile(filepath.Join(testlab.Root(f), "testdata", "frozen", name))
		if err != nil {
			f.Fatal(err)
		}
		f.Add(string(data))
	}
	for _, odd := range []string{
		`null`,
		`{} {}`,
		`{"NAME": "a", "Ports": [{"hw_addr": "x", "HWADDR": "02:00:00:00:00:01"}]}`,
		`{"ports": [{"name": "a", "mtu": 1}, {}], "ports": [{"name": "b"}], "all": {"a": 1}, "all": {"b": 2}}`,
		`{"name": "a", "name": null, "ports": null, "all": {"a": null}, "notes": [null], "nodes": null}`,
		`{"name": "\ud800` + "\xff" + `", "node": "\u0000"}`,
		`{"ports": [{"mtu": 1e3}, {"mtu": -0}, {"vlan": 65536}, {"vlan": -0}, {"mtu": "1"}]}`,
		`{"ports": [{"hwaddr": null, "addresses": [{"prefix": ""}, {"prefix": null}]}]}`,
		`{"ports": [{"hwaddr": 1}], "node_addresses": [{}]}`,
		`{"rules": [{"suppress_prefixlength": null}, {"suppress_prefixlength": 0}]}`,
	} {
		f.Add(odd)
	}
	f.Fuzz(func(t *testing.T, text string) {
		checkAgainstStandard[evidence.Host](t, text)
		checkAgainstStandard[diagnose.Report](t, text)
	})
}

func checkAgainstStandard[T any](t *testing.T, text string) {
	var got, want T
	gotErr := Unmarshal([]byte(text), &got)
	wantErr := json.Unmarshal([]byte(text), &want)
	if fmt.Sprint(gotErr) != fmt.Sprint(wantErr) || !reflect.DeepEqual(got, want) {
		t.Errorf("%q:\n got: %+v, %v\nwant: %+v, %v", text, got, gotErr, want, wantErr)
	}
}
