package explain

import (
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/evidence"
)

// maxEach bounds the sightings of each entry, so that a flood of one error cannot hide another.
const maxEach = 64

// tally keeps the first of each error.
type tally struct {
	kept  []sighting
	seen  map[repeat]bool
	count map[*failure]int
}

type repeat struct {
	failure    *failure
	host, what string
	address    netip.Addr
}

func (s sighting) repeat() repeat {
	key := repeat{s.failure, s.host, s.what, s.address}
	if s.Kind == evidence.SymptomUnknownSource || s.ID == "ibacm-timeout" { // logged in several ways at once
		key.what = ""
	}
	return key
}

func (t *tally) add(s sighting) {
	if t.seen == nil {
		t.seen, t.count = map[repeat]bool{}, map[*failure]int{}
	}
	if key := s.repeat(); !t.seen[key] && t.count[s.failure] < maxEach {
		t.seen[key] = true
		t.count[s.failure]++
		t.kept = append(t.kept, s)
	}
}

// list is in the order of the text. It leaves out an error that is also known with its address.
func (t *tally) list() []sighting {
	addressed := map[repeat]bool{}
	for _, s := range t.kept {
		if key := s.repeat(); s.address.IsValid() {
			key.address = netip.Addr{}
			addressed[key] = true
			key.host = ""
			addressed[key] = true
		}
	}
	list := slices.DeleteFunc(slices.Clone(t.kept), func(s sighting) bool { return addressed[s.repeat()] })
	slices.SortStableFunc(list, func(a, b sighting) int { return a.line - b.line })
	return list
}
