package observe

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/arpflux/arpflux/evidence"
)

// JournalSchema is the version of a Journal's JSON form, which is saved inside a probe's capture.
const JournalSchema = "arpflux.probe/1"

// Journal is what a probe knows and its frames do not show.
type Journal struct {
	Schema string `json:"schema"`
	// QueriesComplete and TestsComplete say that the window after the last such frame ran out
	// with nothing lost.
	QueriesComplete bool             `json:"queries_complete"`
	TestsComplete   bool             `json:"tests_complete"`
	Frames          int              `json:"frames,omitempty"` // which shows a file that was edited
	Drops           int              `json:"drops"`
	Labels          []evidence.Label `json:"labels,omitempty"`
	Untested        []string         `json:"untested,omitempty"`
	Notes           []string         `json:"notes,omitempty"`
	// Supersedes means that the probe before it in the file saw the same hosts before a change.
	Supersedes bool `json:"supersedes,omitempty"`

	Inventory []evidence.Host `json:"inventory,omitempty"`
	// Host is the prober, if it tested itself.
	Host     *evidence.Host     `json:"host,omitempty"`
	SelfTest *evidence.SelfTest `json:"self_test,omitempty"`

	Entries []Entry `json:"entries,omitempty"`
	// Unseen means that some target could not be asked in any way.
	Unseen bool `json:"unseen,omitempty"`
	// Tests are the CM questions whose answers were heard by other means than frames.
	Tests []evidence.Test `json:"tests,omitempty"`
	// Unresolved are the addresses for which the kernel found no neighbour.
	Unresolved []Unresolved       `json:"unresolved,omitempty"`
	Symptoms   []evidence.Symptom `json:"symptoms,omitempty"`
}

// Entry is what the prober's neighbour table held for a target.
type Entry struct {
	Port    string          `json:"port"`
	Address netip.Addr      `json:"address"`
	HWAddr  evidence.HWAddr `json:"hwaddr"`
}

// Unresolved is an address that the kernel asked for in vain.
type Unresolved struct {
	Port    string     `json:"port"`
	Address netip.Addr `json:"address"`
}

// addTo joins what was heard by other means with what the frames show.
func (j Journal) addTo(ev *evidence.Evidence, source string) {
	ev.Symptoms, ev.Inventory = j.Symptoms, j.Inventory
	if j.Host != nil {
		ev.Hosts = []evidence.Host{*j.Host}
		ev.Hosts[0].Source = source
	}
	if j.SelfTest != nil {
		ev.SelfTests = []evidence.SelfTest{*j.SelfTest}
		ev.SelfTests[0].Source = source
	}
	entries := make(map[Unresolved]evidence.HWAddr, len(j.Entries))
	for _, e := range j.Entries {
		entries[Unresolved{e.Port, e.Address}] = e.HWAddr
	}
	for i, q := range ev.Queries {
		ev.Queries[i].Entry = entries[Unresolved{q.View.Port, q.Address}]
	}
	if len(j.Tests)+len(j.Unresolved) == 0 {
		return
	}
	queried := map[queryKey]bool{}
	for _, q := range ev.Queries {
		queried[queryKey{q.View, q.Address}] = true
	}
	query := func(key queryKey, complete bool) {
		if !queried[key] {
			queried[key] = true
			ev.Queries = append(ev.Queries, evidence.Query{View: key.view, Address: key.address, Complete: complete})
		}
	}
	framed := map[testKey]int{}
	for i, t := range ev.Tests {
		framed[testKey{claimKey{queryKey{t.View, t.Address}, t.HWAddr}, t.Question}] = i
	}
	for _, t := range j.Tests {
		t.View.Source, t.Complete = source, t.Complete && j.TestsComplete
		key := queryKey{t.View, t.Address}
		query(key, false)
		i, ok := framed[testKey{claimKey{key, t.HWAddr}, t.Question}]
		if !ok {
			ev.Tests = append(ev.Tests, t)
			continue
		}
		row := &ev.Tests[i]
		if row.Method = t.Method; row.Reaction == evidence.ReactionNone {
			row.Reaction, row.Complete = t.Reaction, t.Complete
		}
	}
	for _, u := range j.Unresolved {
		query(queryKey{evidence.View{Source: source, Port: u.Port}, u.Address}, true)
	}
}

// Marshal gives j as JSON in plain ASCII, which can be cut anywhere and still be valid text.
func (j Journal) Marshal() []byte {
	text, _ := json.Marshal(j) // none of its types can fail
	var out []byte
	for _, unit := range utf16.Encode([]rune(string(text))) {
		if unit < utf8.RuneSelf {
			out = append(out, byte(unit))
		} else {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return out
}
