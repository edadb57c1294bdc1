package report

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/evidence"
)

const (
	maxBlocks  = 6
	maxRows    = 16
	maxHealthy = 8
)

// block is addresses that belong together, as heard alike on one or more local ports.
type block struct {
	vias []string
	rows []diagnose.Answer
}

func answerAddress(a diagnose.Answer) netip.Addr  { return a.Address }
func portOf(r diagnose.Responder) evidence.HWAddr { return r.HWAddr.Port() }

func (b block) from() string { return "from " + names(b.vias, maxNames) }

func (p *page) matrix(r diagnose.Report) {
	blamed := map[netip.Addr]bool{}
	for _, f := range r.Findings {
		blamed[f.Address] = blamed[f.Address] || f.Severity == diagnose.SeverityFault
	}
	suspect := func(a diagnose.Answer) bool {
		return blamed[a.Address] || len(a.Responders) > 1 || marker(a) != ""
	}
	var odd, single, silent []block
	for _, view := range groupBy(r.Answers, func(a diagnose.Answer) string { return a.Via }) {
		via := []string{view[0].Via}
		var answered, unanswered, healthy []diagnose.Answer
		for _, a := range view {
			if len(a.Responders) == 0 {
				unanswered = append(unanswered, a)
			} else {
				answered = append(answered, a)
			}
		}
		for _, rows := range sharingResponders(answered) {
			if slices.ContainsFunc(rows, suspect) {
				odd = append(odd, block{via, rows})
			} else {
				healthy = append(healthy, rows...)
			}
		}
		single, silent = append(single, block{via, healthy}), append(silent, block{via, unanswered})
	}
	p.blocks(odd, p.grid)
	p.blocks(single, p.healthy)
	p.blocks(silent, func(b block) {
		p.wrap(plain, "  ", fmt.Sprintf("%s: no reply for %s", b.from(), ranges(distinct(b.rows, answerAddress))))
	})
}

func (p *page) blocks(all []block, show func(block)) {
	all = slices.DeleteFunc(all, func(b block) bool { return len(b.rows) == 0 })
	groups := groupBy(all, block.key)
	for i, same := range groups {
		p.blank()
		if i == maxBlocks {
			p.line(plain, "  ", fmt.Sprintf("and %d more such blocks (--json has all)", len(groups)-i))
			return
		}
		show(merge(same))
	}
}

// key leaves out who answered first, a race that each local port sees differently.
func (b block) key() string {
	var lines []string
	for _, a := range b.rows {
		lines = append(lines, a.Address.String())
		for _, r := range a.Responders {
			lines = append(lines, fmt.Sprint(a.Address, a.Requests, portOf(r), r.Replies, r.CM, r.Role))
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

func merge(same []block) block {
	type pair struct {
		address netip.Addr
		port    evidence.HWAddr
	}
	first := map[pair]int{}
	merged := block{rows: slices.Clone(same[0].rows)}
	for _, b := range same {
		merged.vias = append(merged.vias, b.vias...)
		for _, a := range b.rows {
			for _, r := range a.Responders {
				first[pair{a.Address, portOf(r)}] += r.First
			}
		}
	}
	for i, a := range merged.rows {
		merged.rows[i].Responders = slices.Clone(a.Responders)
		for j, r := range a.Responders {
			merged.rows[i].Responders[j].First = first[pair{a.Address, portOf(r)}]
		}
	}
	return merged
}

// sharingResponders groups addresses that are linked through a port that answered for both.
func sharingResponders(answers []diagnose.Answer) [][]diagnose.Answer {
	parent := map[evidence.HWAddr]evidence.HWAddr{}
	root := func(r diagnose.Responder) evidence.HWAddr {
		h := portOf(r)
		for next, ok := parent[h]; ok; next, ok = parent[h] {
			h = next
		}
		return h
	}
	for _, a := range answers {
		for _, r := range a.Responders[1:] {
			if x, y := root(a.Responders[0]), root(r); x != y {
				parent[y] = x
			}
		}
	}
	return groupBy(answers, func(a diagnose.Answer) evidence.HWAddr { return root(a.Responders[0]) })
}

// healthy prints addresses that one port answers for, with nothing against it.
func (p *page) healthy(b block) {
	if len(b.rows) > maxHealthy {
		p.wrap(plain, "  ", fmt.Sprintf("%s: one port answers for each of %s (%d proven by CM): %s",
			b.from(), addresses(len(b.rows)), tally(b.rows).proven, ranges(distinct(b.rows, answerAddress))))
		return
	}
	var rows [][]string
	for _, a := range b.rows {
		r := a.Responders[0]
		if r.Host == "" {
			r.Host = a.Host
		}
		rows = append(rows, []string{a.Address.String(), portName(r, true), cell(a, r)})
	}
	lines, fits := align(rows, columnGap)
	if !fits {
		p.rowPerResponder(b)
		return
	}
	p.wrap(plain, "  ", b.from())
	for _, line := range lines {
		p.line(plain, "", line)
	}
}
