package explain

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/list"
	"github.com/arpflux/arpflux/internal/words/safe"
)

// sighting is one error in a text, decoded.
type sighting struct {
	*failure
	from    string     // the program or library that printed it
	what    string     // the same for every repeat
	extras  []string   // what may differ between repeats
	address netip.Addr // the one that it is about; invalid if unknown
	host    string     // empty if unknown
	line    int
}

// detail is the error in a few words, safe to print.
func (s sighting) detail() string {
	text := s.from + ": " + s.what
	if len(s.extras) > 0 {
		text += " (" + strings.Join(s.extras, ", ") + ")"
	}
	return safe.Text(text)
}

// withAddress puts the error's address, if that is known, in place of ADDRESS.
func (s sighting) withAddress(text string) string {
	if !s.address.IsValid() {
		return text
	}
	return strings.ReplaceAll(text, "ADDRESS", s.address.String())
}

// repeatKey is equal for two sightings of one error.
type repeatKey struct {
	failure    *failure
	host, what string
	address    netip.Addr
}

func (s sighting) repeatKey() repeatKey {
	key := repeatKey{failure: s.failure, host: s.host, what: s.what, address: s.address}
	// ibacm logs each of these in several ways at once.
	if s.Kind == evidence.SymptomUnknownSource || s.ID == "ibacm-timeout" {
		key.what = ""
	}
	return key
}

// maxEach bounds the sightings of each failure, so that a flood of one error cannot hide another.
const maxEach = 64

// tally keeps the first sighting of each error. The zero value is empty.
type tally struct {
	kept   []sighting
	seen   map[repeatKey]bool
	counts map[*failure]int
}

func (t *tally) add(s sighting) {
	if t.seen == nil {
		t.seen = map[repeatKey]bool{}
		t.counts = map[*failure]int{}
	}
	key := s.repeatKey()
	if t.seen[key] || t.counts[s.failure] >= maxEach {
		return
	}
	t.seen[key] = true
	t.counts[s.failure]++
	t.kept = append(t.kept, s)
}

// list is in the order of the text. It leaves out an error that is also known with its address.
func (t *tally) list() []sighting {
	lessExact := map[repeatKey]bool{}
	for _, s := range t.kept {
		if !s.address.IsValid() {
			continue
		}
		key := s.repeatKey()
		key.address = netip.Addr{}
		lessExact[key] = true
		key.host = ""
		lessExact[key] = true
	}
	all := list.Filter(t.kept, func(s sighting) bool { return !lessExact[s.repeatKey()] })
	slices.SortStableFunc(all, func(a, b sighting) int { return cmp.Compare(a.line, b.line) })
	return all
}
