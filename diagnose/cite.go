package diagnose

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/list"
)

// maxCited keeps a filter short enough to paste.
const maxCited = 12

func (f *facts) frame(r evidence.Ref) string {
	words := fmt.Sprintf("frame %d", r.Frame)
	if r.Line > 0 {
		words = fmt.Sprintf("line %d", r.Line)
	}
	if f.sources > 1 {
		words += " of " + r.Source
	}
	return words
}

// cite gives each finding the frames that show it, if they are in a file.
func (t *trial) cite() {
	announced := map[claim][]evidence.Ref{}
	for _, a := range t.ev.Announcements {
		key := claim{a.Address, t.spell(a.HWAddr)}
		if _, wrong := t.index[findingKey{WrongAnnounce, a.Address}]; wrong {
			announced[key] = append(announced[key], a.Refs...)
		}
	}
	for i := range t.findings {
		f := &t.findings[i]
		refs := t.refs[findingKey{f.ID, f.Address}]
		if len(refs) == 0 {
			for _, hw := range f.HWAddrs {
				refs = append(refs, announced[claim{f.Address, hw}]...)
			}
			for _, q := range t.byAddress[f.Address] {
				refs = append(refs, q.refs()...)
			}
			if holder, ok := t.known.holder(f.Address); ok {
				refs = append(refs, evidence.Ref{Source: holder.host.Source, Line: holder.port.Line})
			}
		}
		for _, c := range citations(refs) {
			f.Citations = append(f.Citations, c)
			if c.Filter != "" {
				f.Evidence = append(f.Evidence, fmt.Sprintf("Wireshark filter for %s: %s", c.Source, c.Filter))
			} else {
				f.Evidence = append(f.Evidence, fmt.Sprintf("see %s, line %s", c.Source, numbers(c.Lines)))
			}
		}
	}
}

func numbers(ns []int) string { return strings.Join(list.Map(ns, strconv.Itoa), ", ") }

func citations(refs []evidence.Ref) []Citation {
	bySource := map[string]*Citation{}
	for _, r := range refs {
		if r.Source == "" || r.Frame+r.Line == 0 {
			continue
		}
		if bySource[r.Source] == nil && len(bySource) < maxCited {
			bySource[r.Source] = &Citation{Source: r.Source}
		}
		switch c := bySource[r.Source]; {
		case c == nil || len(c.Frames)+len(c.Lines) == maxCited:
		case r.Line > 0:
			c.Lines = merge(c.Lines, r.Line)
		default:
			c.Frames = merge(c.Frames, r.Frame)
		}
	}
	return list.Map(slices.Sorted(maps.Keys(bySource)), func(source string) Citation {
		c := bySource[source]
		slices.Sort(c.Lines)
		if slices.Sort(c.Frames); len(c.Frames) > 0 {
			c.Filter = "frame.number in {" + numbers(c.Frames) + "}"
		}
		return *c
	})
}

// refs are the frames that show who answers.
func (q *query) refs() []evidence.Ref {
	refs := slices.Clone(q.Contest)
	if len(refs) == 0 {
		refs = append(refs, q.Refs[:min(1, len(q.Refs))]...)
		for _, r := range q.Responders {
			if len(r.Replies) > 0 {
				refs = append(refs, r.Replies[0].Ref)
			}
		}
	}
	for _, hw := range slices.Concat(q.ports(), q.Hidden) {
		for _, t := range []*evidence.Test{q.cmTests[hw], q.echoes[hw]} {
			if t != nil {
				refs = append(refs, t.Refs...)
			}
		}
	}
	return refs
}
