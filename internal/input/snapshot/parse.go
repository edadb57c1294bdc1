package snapshot

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/arpflux/arpflux/evidence"
)

// MaxSize is the most bytes that Parse takes.
const MaxSize = 128 << 20

// maxItems bounds memory: "{}," is three bytes in a file and hundreds in a list.
const maxItems = 1 << 20

const again = "take it again with 'arpflux snapshot'"

// ErrOther marks a file that is something else, as opposed to a damaged snapshot.
var ErrOther = errors.New("not a snapshot")

// Is reports whether a file that starts with head is meant to be a snapshot, of any version.
func Is(head []byte) bool {
	head = bytes.TrimSpace(unwrap(head))
	return bytes.HasPrefix(head, []byte("{")) && bytes.Contains(head, []byte(`"arpflux.snapshot`))
}

// Parse reads one snapshot. Fields that it does not know are ignored.
func Parse(data []byte) (evidence.Host, error) {
	if len(data) > MaxSize {
		return evidence.Host{}, fmt.Errorf("too large for a snapshot, at over %d MiB; check that it is the right file", MaxSize>>20)
	}
	data = unwrap(data)
	if countItems(data) > maxItems {
		return evidence.Host{}, cmp.Or(checkSchema(data), fmt.Errorf("the snapshot lists over %d items; %s", maxItems, again))
	}
	var doc document
	err := json.Unmarshal(data, &doc)
	if err != nil || doc.Schema != Schema {
		if err := checkSchema(data); err != nil {
			return evidence.Host{}, err
		}
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		err = fmt.Errorf("line %d: %q cannot be this %.40s", lineAt(data, wrong.Offset), strings.TrimPrefix(wrong.Field, "Host."), wrong.Value)
	}
	if err == nil {
		err = validate(doc.Host)
	}
	if err != nil {
		return evidence.Host{}, fmt.Errorf("the snapshot has a bad value: %.300s; %s", err.Error(), again)
	}
	forgetNulls(&doc.Host, data)
	return clone(doc.Host), nil
}

func checkSchema(data []byte) error {
	if len(bytes.TrimSpace(data)) == 0 {
		return errors.New("the snapshot is empty; " + again)
	}
	var head struct {
		Schema string `json:"schema"`
	}
	err := json.Unmarshal(data, &head)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok && bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) {
		switch line := lineAt(data, syntax.Offset); {
		case strings.Contains(err.Error(), "after top-level value"):
			return fmt.Errorf("more follows the snapshot, at line %d; keep each snapshot in a file of its own", line)
		case strings.Contains(err.Error(), "unexpected end"), !bytes.HasSuffix(bytes.TrimSpace(data), []byte("}")) && syntax.Offset >= int64(len(bytes.TrimSpace(data))):
			return fmt.Errorf("the snapshot is cut short at line %d; copy it again, whole", line)
		default:
			return fmt.Errorf("the snapshot is damaged at line %d: %w; %s", line, err, again)
		}
	}
	switch {
	case head.Schema == Schema:
		return nil
	case strings.HasPrefix(head.Schema, "arpflux.snapshot/"):
		return fmt.Errorf("the snapshot's format is %.40q and this arpflux reads %q; use a newer arpflux", head.Schema, Schema)
	case head.Schema != "":
		return fmt.Errorf("%w but %.40q; make one with 'arpflux snapshot'", ErrOther, head.Schema)
	}
	return fmt.Errorf("%w; make one with 'arpflux snapshot'", ErrOther)
}

func lineAt(data []byte, offset int64) int {
	return 1 + bytes.Count(data[:min(max(offset-1, 0), int64(len(data)))], []byte("\n"))
}

// preamble is a ticket's code fence, or our own warnings, which "ssh -t" mixes into the output.
var preamble = regexp.MustCompile("^(\\s*(```|arpflux: ).*\n)+")

// unwrap drops the preamble and a closing fence, keeping the numbers of the lines.
func unwrap(data []byte) []byte {
	before := preamble.Find(data)
	if before == nil {
		return data
	}
	rest := bytes.TrimSuffix(bytes.TrimRight(data[len(before):], " \t\r\n"), []byte("```"))
	return append(bytes.Repeat([]byte("\n"), bytes.Count(before, []byte("\n"))), rest...)
}

// countItems counts the items of all lists in JSON, taking an empty list for one.
func countItems(data []byte) (n int) {
	var open []byte
	quoted := false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '[':
			open, n = append(open, c), n+1
		case c == '{':
			open = append(open, c)
		case len(open) == 0: // the text is not JSON, which decoding will say
		case c == ']', c == '}':
			open = open[:len(open)-1]
		case c == ',' && open[len(open)-1] == '[':
			n++
		}
	}
	return n
}

// forgetNulls makes a setting written as null unknown; package json reads it as 0.
func forgetNulls(h *evidence.Host, data []byte) {
	type nullable map[evidence.Sysctl]*int
	var doc struct {
		All, Default nullable
		Ports        []struct{ Settings nullable }
	}
	if !bytes.Contains(data, []byte("null")) || json.Unmarshal(data, &doc) != nil {
		return
	}
	forget := func(s evidence.Settings, written nullable) {
		for name, value := range written {
			if value == nil {
				delete(s, name)
			}
		}
	}
	forget(h.All, doc.All)
	forget(h.Default, doc.Default)
	for i := range min(len(h.Ports), len(doc.Ports)) {
		forget(h.Ports[i].Settings, doc.Ports[i].Settings)
	}
}
