package diagnose

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/arpflux/arpflux/diagnose/internal/facts"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/finding"
	"github.com/arpflux/arpflux/internal/list"
)

// maxCited keeps a filter short enough to paste.
const maxCited = 12

// citer finds the frames and lines that show a finding.
type citer struct {
	f *facts.Facts
	// announced has the announcements of the addresses that were announced wrongly, by port.
	announced map[announcer][]evidence.Ref
}

// announcer is a port that announced an address.
type announcer struct {
	address netip.Addr
	hw      evidence.HWAddr
}

func newCiter(found findings, f *facts.Facts) citer {
	c := citer{f, map[announcer][]evidence.Ref{}}
	for _, a := range f.Evidence.Announcements {
		if found.has(finding.WrongAnnounce, a.Address) {
			key := announcer{a.Address, f.Spell(a.HWAddr)}
			c.announced[key] = append(c.announced[key], a.Refs...)
		}
	}
	return c
}

// cite gives what the finding's rules pointed at, or else all that concerns its address. It has nothing
// for evidence that is not in a file.
func (c citer) cite(found *finding.Finding) []Citation {
	if len(found.Refs) > 0 {
		return citations(found.Refs)
	}
	var refs []evidence.Ref
	for _, hw := range found.HWAddrs {
		refs = append(refs, c.announced[announcer{found.Address, hw}]...)
	}
	for _, q := range c.f.QueriesFor(found.Address) {
		refs = append(refs, replyRefs(q)...)
	}
	if holder, ok := c.f.Hosts.Holder(found.Address); ok && holder.Port.Line > 0 {
		refs = append(refs, evidence.Ref{Source: holder.Host.Source, Line: holder.Port.Line})
	}
	return citations(refs)
}

// replyRefs lists the frames that show who answers a query.
func replyRefs(q *facts.Query) []evidence.Ref {
	refs := slices.Clone(q.Contest)
	if len(refs) == 0 {
		refs = append(refs, q.Refs[:min(1, len(q.Refs))]...)
		for _, r := range q.Responders {
			if len(r.Replies) > 0 {
				refs = append(refs, r.Replies[0].Ref)
			}
		}
	}
	for _, hw := range slices.Concat(q.Ports(), q.Hidden) {
		for _, test := range []*evidence.Test{q.CMTests[hw], q.Echoes[hw]} {
			if test != nil {
				refs = append(refs, test.Refs...)
			}
		}
	}
	return refs
}

// citations groups the first few frames and lines by their file.
func citations(refs []evidence.Ref) []Citation {
	refs = list.Filter(refs, func(ref evidence.Ref) bool { return ref.Source != "" && ref.Frame+ref.Line > 0 })
	if len(refs) == 0 {
		return nil
	}
	files := list.GroupBy(refs, func(ref evidence.Ref) string { return ref.Source })
	cited := list.Map(files[:min(len(files), maxCited)], citeFile)
	slices.SortFunc(cited, func(a, b Citation) int { return cmp.Compare(a.Source, b.Source) })
	return cited
}

func citeFile(refs []evidence.Ref) Citation {
	c := Citation{Source: refs[0].Source}
	for _, ref := range refs {
		if len(c.Frames)+len(c.Lines) == maxCited {
			break
		}
		if ref.Line > 0 {
			c.Lines = list.AppendNew(c.Lines, ref.Line)
		} else {
			c.Frames = list.AppendNew(c.Frames, ref.Frame)
		}
	}
	slices.Sort(c.Lines)
	slices.Sort(c.Frames)
	if len(c.Frames) > 0 {
		c.Filter = "frame.number in {" + numberWords(c.Frames) + "}"
	}
	return c
}

func citationWords(c Citation) string {
	if c.Filter != "" {
		return fmt.Sprintf("Wireshark filter for %s: %s", c.Source, c.Filter)
	}
	return fmt.Sprintf("see %s, line %s", c.Source, numberWords(c.Lines))
}

func numberWords(numbers []int) string { return strings.Join(list.Map(numbers, strconv.Itoa), ", ") }
