package probe

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/arpflux/arpflux/evidence"
)

// A counter says how many SIDR replies came, not whose they were. So one question at a time
// gives only a guess, which two checks must then bear out: the questions taken as unanswered,
// asked again, leave the counter still for a whole window, and the others move it by exactly
// their number. Other SIDR traffic fails the checks, and then nothing is concluded.

const (
	countPoll = time.Millisecond
	// maxGuessing bounds the time for one round of guesses beyond the first.
	maxGuessing = 30 * time.Second
)

var (
	errNoisy     = errors.New("other SIDR traffic kept the device's counter moving; try again, or use --cm kernel")
	errUncertain = errors.New("the device's counter did not move in step with the questions; try again, or use --cm kernel")
)

// countable is a CM question from a port that hears by counter.
type countable struct {
	port *port
	cell cell
}

// count asks what has not been asked by counter yet. Ports that share a counter take turns.
func (s *session) count(ctx context.Context) {
	var devices sync.WaitGroup
	for c, questions := range s.uncounted() {
		devices.Go(func() {
			answered, err := tally{s, c}.settle(ctx, questions)
			s.mu.Lock()
			defer s.mu.Unlock()
			for _, q := range questions {
				t := evidence.Test{
					View: evidence.View{Port: q.cell.port}, Address: q.cell.address, HWAddr: q.cell.hw,
					Question: evidence.QuestionCM, Method: evidence.MethodCounter, Reaction: evidence.ReactionNone, Complete: err == nil,
				}
				if answered[q.cell] {
					t.Reaction = evidence.ReactionAnswer
				}
				s.journal.Tests = append(s.journal.Tests, t)
			}
			if err != nil && ctx.Err() == nil {
				s.journal.Untested = append(s.journal.Untested, fmt.Sprintf("CM from %s: %v", questions[0].port.name, err))
			}
		})
	}
	devices.Wait()
}

func (s *session) uncounted() map[counter][]countable {
	ports := map[string]*port{}
	for _, p := range s.ports {
		if p.method == evidence.MethodCounter {
			ports[p.name] = p
		}
	}
	if len(ports) == 0 {
		return nil
	}
	ev, done := s.sofar(), map[cell]bool{}
	for _, t := range ev.Tests {
		if t.Question == evidence.QuestionCM && (t.Method == evidence.MethodCounter || t.Reaction != evidence.ReactionNone) {
			done[cell{t.View.Port, t.Address, t.HWAddr}] = true
		}
	}
	open := map[counter][]countable{}
	for _, q := range ev.Queries {
		candidates := slices.Clone(q.Hidden)
		for _, r := range q.Responders {
			candidates = append(candidates, r.HWAddr)
		}
		for _, hw := range candidates {
			if p, c := ports[q.View.Port], (cell{q.View.Port, q.Address, hw}); p != nil && !done[c] && s.vouchers.allow(c) {
				open[p.counter] = append(open[p.counter], countable{p, c})
			}
		}
	}
	return open
}

// tally asks through one counter.
type tally struct {
	s *session
	c counter
}

// settle finds the questions that are answered. A late reply is credited to the next question and
// fails the checks, so it guesses again with more patience.
func (t tally) settle(ctx context.Context, questions []countable) (map[cell]bool, error) {
	window, tries := t.s.cfg.Window, max(t.s.cfg.Rounds, minTries)
	for i, patience := range []time.Duration{gap, 8 * gap, max(window, 16*gap)} {
		if i > 0 {
			if patience*time.Duration(len(questions)) > maxGuessing {
				break
			}
			_, _ = t.ask(ctx, nil, 0, 0, patience) // for stragglers
			if n, err := t.ask(ctx, nil, 0, 1, window); err != nil || n > 0 {
				return nil, cmp.Or(err, errNoisy)
			}
		}
		var yes, no []countable
		for _, q := range questions {
			n, err := t.ask(ctx, []countable{q}, 1, 1, patience)
			switch {
			case err != nil:
				return nil, err
			case n > 0:
				yes = append(yes, q)
			default:
				no = append(no, q)
			}
		}
		stray, err := t.ask(ctx, no, tries, 1, max(window, 10*gap))
		if err != nil {
			return nil, err
		} else if stray > 0 {
			continue
		}
		want := uint64(len(yes) * tries)
		if want > 0 {
			if n, err := t.ask(ctx, yes, tries, want, window); err != nil {
				return nil, err
			} else if n != want {
				continue
			}
		}
		answered := map[cell]bool{}
		for _, q := range yes {
			answered[q.cell] = true
		}
		return answered, nil
	}
	return nil, errUncertain
}

// ask sends each question so many times, and returns how far the counter has moved once that is
// enough (if not zero) or the wait is over.
func (t tally) ask(ctx context.Context, questions []countable, times int, enough uint64, wait time.Duration) (uint64, error) {
	before, sentBefore, err := t.c.Read()
	if err != nil {
		return 0, err
	}
	frames := batch{}
	for range times {
		for _, q := range questions {
			frames[q.port] = append(frames[q.port], t.s.serials.build(q.port, question{q.cell, evidence.QuestionCM}))
		}
	}
	t.s.send(ctx, frames)
	for end := time.Now().Add(wait); sleepUntil(ctx, time.Now().Add(countPoll)); {
		now, sent, err := t.c.Read()
		switch {
		case err != nil:
			return 0, err
		case sent != sentBefore: // ours bypass the stack, so an application is asking
			return 0, errNoisy
		case enough > 0 && now-before >= enough, !time.Now().Before(end):
			return now - before, nil
		}
	}
	return 0, ctx.Err()
}
