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
	bothRefuse := gotErr != nil && wantErr != nil
	bothAgree := gotErr == nil && wantErr == nil && reflect.DeepEqual(got, want)
	if !bothRefuse && !bothAgree {
		t.Errorf("%q:\n got: %+v, %v\nwant: %+v, %v", text, got, gotErr, want, wantErr)
	}
}

func TestErrorsNameTheLineAndTheField(t *testing.T) {
	for text, want := range map[string]string{
		`{"ports": [{"mtu": "1"}]}`:           `line 2: "ports.mtu" cannot be this string`,
		`{"ports": [{}, {"mtu": 1e3}]}`:       `line 2: "ports.mtu" cannot be this number 1e3`,
		`{"ports": {}}`:                       `line 2: "ports" cannot be this object`,
		`{"all": {"arp_ignore": true}}`:       `line 2: "all.arp_ignore" cannot be this bool`,
		`{"neighbors": [{"address": 1}]}`:     `line 2: "neighbors.address" cannot be this number`,
		`{"neighbors": [{"address": "1.2"}]}`: `line 2: ParseAddr("1.2"): IPv4 address too short`,
		"{\"name\":\n[]}":                     `line 3: "name" cannot be this array`,
		`{"ports": [`:                         `line 2: unexpected EOF`,
	} {
		var h evidence.Host
		if got := Unmarshal([]byte("\n"+text), &h); fmt.Sprint(got) != want {
			t.Errorf("%s:\n got: %v\nwant: %s", text, got, want)
		}
	}
}
