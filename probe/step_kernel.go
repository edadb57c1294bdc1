package probe

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/host/rdma"
	"github.com/arpflux/arpflux/internal/wire/observe"
)

const (
	// resolveWait lets the kernel send its three requests, a second apart.
	resolveWait = 2500 * time.Millisecond
	// coldStart is how late a CM answer can be when the target must first resolve our address.
	coldStart = 1100 * time.Millisecond
)

// askKernel has the RDMA stack put the CM question for the ports that go by that method. It
// also lets the route choose the port, as most applications do, where that port has no RDMA.
// It takes either the targets that need a voucher, or all the others.
func (s *session) askKernel(ctx context.Context, sys *system, vouched bool) {
	if sys.cm == nil {
		return
	}
	var questions []rdma.Question
	var askers []*port
	var safe func(*port, netip.Addr) bool
	if vouched {
		safe = s.kernelGate(sys)
	}
	for _, p := range s.ports {
		for _, a := range p.asks {
			q := rdma.Question{Source: a.Source, Target: a.Target, Index: p.index}
			switch {
			case needsVoucher(a.Target, p.hw) != vouched:
				continue
			case p.method == evidence.MethodKernel:
				if vouched && !safe(p, a.Target) {
					continue
				}
			case !p.rdma && s.wantsRDMA(a.Target) && sys.route(a.Target) == p.index:
				q.Source, q.ResolveOnly = netip.Addr{}, true
			default:
				continue
			}
			questions, askers = append(questions, q), append(askers, p)
			s.guard.touch(p, a.Target, true)
		}
	}
	if len(questions) == 0 {
		return
	}
	results, err := sys.cm.Ask(ctx, questions, rdma.Timing{
		Interval: time.Second / time.Duration(s.cfg.Rate), Resolve: resolveWait,
		Wait: s.cfg.Window + coldStart, Tries: max(s.cfg.Rounds, minTries),
	})
	var after map[neighborKey]neighbor
	if err == nil {
		after, err = sys.neighbors.list()
	}
	if err != nil {
		s.journal.Untested = append(s.journal.Untested, fmt.Sprintf("CM through the kernel: %v", err))
		s.journal.Unseen = len(sys.links) == 0
		return
	}
	for i, r := range results {
		key := neighborKey{askers[i].index, questions[i].Target}
		s.noteKernelResult(askers[i], questions[i], r, s.guard.before[key].hw, after[key].hw)
	}
}

func (s *session) wantsRDMA(target netip.Addr) bool {
	return s.cfg.CM == CMKernel || slices.ContainsFunc(s.ports, func(p *port) bool { return p.rdma && p.sources[target].IsValid() })
}

// noteKernelResult takes the neighbour entry from before and after the question, since the
// kernel does not say where it sent it.
func (s *session) noteKernelResult(p *port, q rdma.Question, r rdma.Result, before, after evidence.HWAddr) {
	j := &s.journal
	skip := func(why string) {
		j.Untested = append(j.Untested, fmt.Sprintf("CM from %s to %s: %s", p.name, q.Target, why))
		j.Unseen = j.Unseen || p.link == nil
	}
	switch {
	case q.ResolveOnly:
		if r.Outcome == rdma.NoDevice {
			j.Symptoms = append(j.Symptoms, evidence.Symptom{Kind: evidence.SymptomNoDevice, Address: q.Target, Port: p.name, Detail: r.Detail})
		}
	case r.Outcome == rdma.Unfinished:
	case r.Outcome == rdma.NoNeighbor:
		j.Unresolved = append(j.Unresolved, observe.Unresolved{Port: p.name, Address: q.Target})
	case r.Outcome != rdma.Answered && r.Outcome != rdma.Silent:
		skip(r.Detail)
	case after.IsZero() || (!before.IsZero() && before.Port() != after.Port()):
		skip("the neighbour entry changed while the kernel asked")
	default:
		t := evidence.Test{
			View: evidence.View{Port: p.name}, Address: q.Target, HWAddr: after, Question: evidence.QuestionCM,
			Method: evidence.MethodKernel, Sent: r.Sent, Reaction: evidence.ReactionNone, Complete: true,
		}
		if r.Outcome == rdma.Answered {
			t.Reaction = evidence.ReactionAnswer
		}
		j.Tests = append(j.Tests, t)
	}
}

// keepRDMAPeers drops complaints about the route to a target that has shown no RDMA, unless the
// user asked for the kernel's view.
func (s *session) keepRDMAPeers(j *observe.Journal) {
	if s.cfg.CM == CMKernel || len(j.Symptoms) == 0 {
		return
	}
	peers := map[netip.Addr]bool{}
	for _, t := range s.sofar().Tests {
		peers[t.Address] = peers[t.Address] || t.Question == evidence.QuestionCM && t.Reaction == evidence.ReactionAnswer
	}
	j.Symptoms = slices.DeleteFunc(j.Symptoms, func(sy evidence.Symptom) bool { return !peers[sy.Address] })
}
