package diagnose

import (
	"slices"

	"github.com/arpflux/arpflux/diagnose/internal/facts"
	"github.com/arpflux/arpflux/internal/list"
)

// listLoss is nil if nothing was lost.
func listLoss(f *facts.Facts, saved []Loss) []Loss {
	var rows []Loss
	for _, view := range f.Loss.Views {
		row := Loss{Via: f.ViewWords(view.View), Expected: view.Expected, Lost: view.Lost}
		for _, p := range view.LossyPorts() {
			row.Responders = append(row.Responders, ResponderLoss{f.Spell(p.HWAddr), p.Expected, p.Lost})
		}
		if row.Lost > 0 {
			rows = append(rows, row)
		}
	}
	return append(rows, saved...)
}

// addLoss keeps a node's loss under its name.
func (f *Fleet) addLoss(r nodeReport) {
	for _, row := range r.Loss {
		if r.Node != "" {
			row.Via = r.node + " " + row.Via
		}
		f.loss = append(f.loss, row)
	}
}

// foldRechecks scales an answer down to the rounds that were asked for, if the rechecks only bore those out.
func foldRechecks(a Answer, f *facts.Facts, q *facts.Query) Answer {
	missedSome := func(r Responder) bool { return r.Replies < a.Requests }
	if q.Rechecks == 0 || f.Loss.Lossy() || slices.ContainsFunc(a.Responders, missedSome) {
		return a
	}
	a.Rechecks = q.Rechecks
	a.Requests -= q.Rechecks
	scale := func(count int) int { return (count*a.Requests + q.Requests - 1) / q.Requests }
	a.Responders = list.Map(a.Responders, func(r Responder) Responder {
		r.Replies = scale(r.Replies)
		r.First = scale(r.First)
		// A slow reply is timed from a later request than its own, except at the end.
		r.Heard = r.Heard[max(0, len(r.Heard)-r.Replies):]
		return r
	})
	return a
}
