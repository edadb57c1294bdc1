package hosts

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/arpflux/arpflux/internal/input/paste/listing"
	"github.com/arpflux/arpflux/internal/input/paste/word"
)

// candidate is a listing that is yet to be given to a machine, with the keys by which it is looked up.
type candidate struct {
	*listing.Listing
	identifiers []identifier
	content     string
}

// whose gives the listing's machine, which may be a new one. The name is that of its prompt, prefix or
// header, and is empty if it has none.
func (f *fleet) whose(c candidate, name string) *machine {
	if name == "" && c.LabelIsHost {
		name = c.Label
	}
	if name != "" {
		if m := f.whoseByName(c, name); m != nil {
			return m
		}
	}
	return f.whoseByContext(c)
}

// stockNames are those that unrelated machines often share.
var stockNames = word.NewSet(`localhost ubuntu debian linux fedora centos host server node client master worker
	head compute vm pc test`)

// whoseByName is nil if the listing only comes after that host's output, and does not fit it.
func (f *fleet) whoseByName(c candidate, name string) *machine {
	isStock := stockNames.Has(strings.TrimRight(name, "0123456789-_"))
	if own := f.byAuthorName[authorName{c.Author, name}]; own != nil {
		f.byName[name] = own
	}
	m := f.whoseByAddresses(c, func(m *machine) bool {
		if m.name == name {
			return !isStock || !f.isStrangers(m, c)
		}
		return m.name == "" && f.byName[name] == nil && !f.isStrangers(m, c)
	})
	if m != nil {
		m.name = name
		f.byName[name] = m
		return m
	}

	m = f.byName[name]
	switch {
	case m == nil, isStock && f.isStrangers(m, c):
	case !c.Certain && !f.goesOnWith(m, c.Listing):
		return nil
	case f.isNamesake(m, c.Listing):
		f.note("two machines seem to be called %s (lines %d and %d); they are kept apart, "+
			"and each prompt is taken for the one shown last.", name, m.id.line, c.First)
	default:
		return m
	}
	f.byName[name] = f.newMachine(name, c.First)
	return f.byName[name]
}

// goesOnWith reports whether a listing that merely comes after the machine's name can be of it.
func (f *fleet) goesOnWith(m *machine, l *listing.Listing) bool {
	leftHeading := l.Hosts == nil && m.isLeftBy(l)
	return f.fits(m, l) && !m.hasOtherValues(l) && !leftHeading
}

// isNamesake reports whether a listing under the machine's name must be of another. Other addresses
// alone are a change, unless the name is one such as localhost.
func (f *fleet) isNamesake(m *machine, l *listing.Listing) bool {
	hw := m.compareHardware(l)
	return hw == otherHardware || (hw == unknownHardware && stockNames.Has(m.name) && f.hasOtherAddresses(m, l))
}

// whoseByContext places a listing that has no name, trying the surest signs first.
func (f *fleet) whoseByContext(c candidate) *machine {
	l := c.Listing
	label := labelKey(l)
	current := f.post.current
	m := f.whoseByAddresses(c, func(m *machine) bool {
		hasOtherLabel := label != "" && m.label != "" && m.label != l.Label && m.labelPost == l.Post
		return !hasOtherLabel && !f.isStrangers(m, c)
	})
	if m == nil && current != nil && current.hasNextPort(l) && f.fits(current, l) {
		return current // whatever the prose between them
	}
	if labelled := f.byName[label]; m == nil && labelled != nil {
		if labelled.isLeftBy(l) {
			label = ""
		} else if f.fits(labelled, l) {
			m = labelled
		}
	}
	// A heading may give the name that a prompt has.
	if named := f.byName[l.Label]; m == nil && label != "" && named != nil {
		if named.compareHardware(l) != otherHardware {
			m = named
		}
	}
	if m == nil {
		m = f.whoseByPosition(c, label != "")
	}
	if m == nil {
		m = f.newMachine("", l.First)
		hasOwnLabel := label != "" && f.byName[label] == nil
		m.doubted = len(f.machines) > 1 && !hasOwnLabel
	}

	if label != "" {
		f.byName[label] = m
		if m.label == "" {
			m.label = l.Label
			m.labelPost = l.Post
		}
	}
	return m
}

// labelKey is the listing's label as a key of fleet.byName, or empty. Each writer has a "server" of
// their own.
func labelKey(l *listing.Listing) string {
	if l.Label == "" || l.LabelIsHost {
		return ""
	}
	return l.Label + " " + cmp.Or(l.Author, fmt.Sprint(l.Post))
}

// whoseByAddresses finds the eligible machine that has most of the listing's addresses, or nil.
func (f *fleet) whoseByAddresses(c candidate, eligible func(*machine) bool) *machine {
	var best *machine
	votes := map[*machine]int{}
	for _, id := range c.identifiers {
		for _, m := range f.byIdentifier[id] {
			if !eligible(m) {
				continue
			}
			votes[m]++
			winsTie := votes[m] == votes[best] && m == f.post.current
			if votes[m] > votes[best] || winsTie {
				best = m
			}
		}
	}
	// One address in common, among others that differ, is a duplicate or a floating address.
	if best == nil || (best.compareHardware(c.Listing) != sameHardware && !f.fits(best, c.Listing)) {
		return nil
	}
	return best
}

// whoseByPosition gives the machine just before the listing, or one that showed the same before, or nil.
func (f *fleet) whoseByPosition(c candidate, labelled bool) *machine {
	current := f.post.current
	switch {
	case current != nil && current.isFollowedByNextHost(c.Listing):
		return nil
	case !labelled && f.canOnlyBeCurrent(c.Listing):
		return current
	case !labelled, c.Depth > 0:
		return f.byContent[c.content]
	}
	return nil
}

// canOnlyBeCurrent reports whether no machine but that of the listing before could be meant.
func (f *fleet) canOnlyBeCurrent(l *listing.Listing) bool {
	m := f.post.current
	if m == nil || l.OfOtherHost || !f.fits(m, l) {
		return false
	}
	isAlone := len(f.post.machines) == 1
	switch {
	case l.Changes():
		return isAlone || !l.AfterProse
	case m.settingsWritten && !l.AfterProse: // it shows the result, so its values may differ
		return true
	case m.hasOtherValues(l), m.isSeenByPeer(l):
		return false
	case l.Kind == listing.Ports:
		completes := isAlone && (!m.hasAddresses || !l.HasAddresses())
		return !l.AfterProse || completes || m.mayHaveNextPort(l)
	case isAlone:
		return true
	}
	// After the ports of two hosts, a listing may be the first one's.
	mayBeMeant := func(o *machine) bool { return o != m && !o.kinds[l.Kind] && !o.endsBefore(m) }
	return len(f.post.machines) <= few && !slices.ContainsFunc(f.post.machines, mayBeMeant)
}

// isStrangers reports whether the machine is another author's, and nothing proves the listing to be of
// it. Private addresses and names like node1 are alike everywhere.
func (f *fleet) isStrangers(m *machine, c candidate) bool {
	if m.author == "" || c.Author == "" || m.author == c.Author {
		return false
	}
	return m.compareHardware(c.Listing) != sameHardware && f.byContent[c.content] != m
}
