package hosts

import (
	"cmp"
	"fmt"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/input/paste/listing"
)

// recordOrigin is called for each listing, before the machine counts it among its kinds.
func (m *machine) recordOrigin(l *listing.Listing) {
	switch {
	case len(m.kinds) == 0, l.Kind == listing.Ports && !l.Changes():
		m.origin = l.Origin
		m.outdated = false
	case l.Kind == listing.Ports:
		m.outdated = l.Period != m.origin.Period
	}
}

// showing tells the judge how far the machine can be held against the others.
func (f *fleet) showing(m *machine) evidence.Showing {
	s := evidence.Showing{
		Writer:   cmp.Or(m.author, fmt.Sprint("post ", m.origin.Post)),
		Period:   m.origin.Period,
		Naming:   evidence.Alias,
		Replaced: m.outdated || (m.name != "" && f.byName[m.name] != m),
	}
	switch {
	case m.name == "" && m.label == "":
		s.Naming = evidence.Unnamed
	case m.origin.Hosts != nil && !m.origin.Aliased:
		s.Naming = evidence.OwnName
	}
	return s
}
