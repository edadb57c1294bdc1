package twin

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/fix"
	"github.com/arpflux/arpflux/internal/kernel"
	"github.com/arpflux/arpflux/internal/list"
	"github.com/arpflux/arpflux/sim"
)

// Trial is a script to try, with the plan that it is meant to carry out. It survives JSON.
type Trial struct {
	Plan    fix.Plan
	Options fix.Options
	Script  string
}

// Verify builds a twin of the plan's host, probes it, runs the script there, and probes again. It
// needs the privilege to build a lab. An error means that the trial could not be held.
func Verify(ctx context.Context, trial Trial) (_ Proof, err error) {
	h := trial.Plan.Host
	proof := Proof{Schema: Schema, Host: h.Name, Egress: trial.Options.Egress, Script: trial.Script, Notes: []string{}}
	if trial.Plan.Unsure || trial.Plan.Status() == fix.Unknown {
		return proof.end(Unproven, "what decides who answers was not all read; take a snapshot with 'arpflux snapshot'"), nil
	}
	// JSON, by which a snapshot or a Trial comes, puts this character in place of bytes that are not UTF-8.
	if slices.ContainsFunc(trial.Plan.Settings, func(s fix.Setting) bool { return strings.ContainsRune(s.Port, utf8.RuneError) }) {
		return proof.end(Unproven, "a port's name is not UTF-8, so no twin can have it"), nil
	}
	t, err := New([]evidence.Host{*h}, trial.Options.Wiring)
	if errors.Is(err, errNothing) {
		return proof.end(Unproven, "no port that is up has a subnet with room for a peer, so nothing can be probed"), nil
	} else if err != nil {
		return proof, err
	}
	r := t.hosts[0]
	proof.Host, proof.Notes = r.name, slices.Concat(proof.Notes, trial.Plan.Manual, trial.Plan.Cautions, t.Notes)
	lab, err := sim.Build(ctx, t.Scenario, sim.Options{})
	if err != nil {
		return proof, fmt.Errorf("cannot build the twin: %w", err)
	}
	defer func() { err = errors.Join(ctx.Err(), err, lab.Close()) }()

	inventory, err := r.snapshot(lab)
	if err != nil {
		return proof, err
	}
	if differing := differences(h, &inventory, trial.Options.Wiring); len(differing) > 0 {
		return proof.end(Unproven, "the twin would not behave like the host for "+few(differing)+"; the notes say what it lacks"), nil
	}
	if proof.Before, err = t.observe(ctx, lab, proof.Egress); err != nil {
		return proof, err
	}
	if !trial.Plan.Empty() {
		var status int
		if status, proof.Output, err = t.apply(ctx, lab, trial); err != nil {
			return proof, err
		} else if status != 0 {
			return proof.end(NotHealed, fmt.Sprintf("the script failed in the twin, with status %d", status)), nil
		}
		if proof.After, err = t.observe(ctx, lab, proof.Egress); err != nil {
			return proof, err
		}
	}
	return proof.conclude(trial.Plan), nil
}

func (p Proof) end(outcome Outcome, summary string) Proof {
	p.Outcome, p.Summary = outcome, summary
	return p
}

func (p Proof) conclude(plan fix.Plan) Proof {
	names := func(all []netip.Addr) string { return few(list.Map(all, netip.Addr.String)) }
	last := p.After
	if last == nil {
		last = p.Before
	}
	was, is := p.Before.faulty(), last.faulty()
	cured := without(was, is)
	unseen := without(plan.Flush, was)
	unprobed := slices.ContainsFunc(unseen, func(a netip.Addr) bool {
		return !slices.ContainsFunc(last.Rows, func(row Row) bool { return row.Address == a })
	})
	if len(unseen) > 0 {
		p.Notes = append(p.Notes, "predicted, but not seen in the twin: a fault of "+names(unseen))
	}
	switch {
	case len(is) > 0 && plan.Empty() && len(plan.Manual) > 0:
		return p.end(NotHealed, "no setting heals the fault at "+names(is)+"; the notes say what to change by hand")
	case len(is) > 0 && len(cured) > 0 && len(without(is, plan.Remains)) == 0 && !last.worseThan(p.Before):
		return p.end(Partly, "the script heals the twin at "+names(cured)+"; the notes say what to change by hand for "+names(is))
	case len(is) > 0:
		return p.end(NotHealed, "the twin still has a fault at "+names(is))
	case unprobed, len(was) == 0 && (!plan.Empty() || len(plan.Manual) > 0):
		return p.end(Unproven, "the twin did not show the predicted fault")
	case len(was) == 0:
		return p.end(NoFault, "in the twin, each address is answered by its own port alone; there is nothing to change")
	case len(plan.Manual) > 0:
		return p.end(Partly, "the script heals the twin at "+names(was)+", but the notes name a fault that needs a change by hand")
	case p.Egress:
		return p.end(Healed, "the twin had a fault at "+names(was)+"; after the script, each address answers, announces and leaves by its own port alone")
	}
	return p.end(Healed, "the twin had a fault at "+names(was)+"; after the script, no wrong port answers or announces")
}

func without(all, some []netip.Addr) []netip.Addr {
	return slices.DeleteFunc(slices.Clone(all), func(a netip.Addr) bool { return slices.Contains(some, a) })
}

// snapshot reads the twin. Its RDMA devices are emulated, so only their names are filled in.
func (r *replica) snapshot(lab *sim.Lab) (evidence.Host, error) {
	h, err := lab.Snapshot(r.name)
	if err != nil {
		return h, fmt.Errorf("cannot read the twin: %w", err)
	}
	h.RDMA, h.Read.RDMA = nil, false
	for i := range h.Ports {
		if p := r.port(h.Ports[i].Name); p != nil {
			h.Ports[i].RDMA = p.RDMA
		}
	}
	return h, nil
}

// differences lists the addresses of which the model predicts one thing for a and another for b.
func differences(a, b *evidence.Host, wiring kernel.Wiring) []string {
	type holding struct {
		port    string
		address netip.Addr
	}
	gist := func(h *evidence.Host) map[holding]string {
		all := map[holding]string{}
		for _, p := range kernel.New(h).Survey(wiring).Predict() {
			others := list.Map(slices.Concat(p.Rivals, p.Strays), func(p *evidence.Port) string { return p.Name })
			slices.Sort(others)
			via := ""
			if p.Via != nil && p.Misannounced {
				via = p.Via.Name
			}
			own := p.Own
			if own == kernel.Unknown && p.Sharer == nil { // no fault is predicted of a port that is alone
				own = kernel.Answers
			}
			all[holding{p.Port.Name, p.Address}] = fmt.Sprintf("%v %q %d %q", own, others, len(p.Unsure), via)
		}
		return all
	}
	var differing []string
	theirs := gist(b)
	for key, ours := range gist(a) {
		if theirs[key] != ours {
			differing = append(differing, key.address.String())
		}
	}
	slices.Sort(differing)
	return differing
}
