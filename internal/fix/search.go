package fix

import (
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/kernel"
)

// maxRemarks bounds the cautions of one kind, and the things to do by hand, so that they stay readable.
const maxRemarks = 8

// Options adjusts Search. The zero value asks for sysctls alone, and takes one subnet for one segment.
type Options struct {
	Egress bool // also make each address leave by its own port
	Wiring kernel.Wiring
}

// state is what the model predicts of a host, either before a plan or after it.
type state struct {
	model       *kernel.Model
	predictions []kernel.Prediction // for each address and each kind of peer
	detours     map[netip.Addr][]kernel.Detour
}

func newState(survey *kernel.Survey) state {
	return state{model: survey.Model, predictions: survey.PredictEach(), detours: survey.Detours()}
}

// Search finds the plan for h. It chooses the tables, then the sysctls that are still needed, and
// then compares the host before and after, to tell what remains wrong and what breaks.
func Search(h *evidence.Host, o Options) Plan {
	survey := kernel.New(h).Survey(o.Wiring)
	before := newState(survey)
	unsure := Plan{Host: h, Manual: unroutable(h, before), Unsure: true}
	blame := survey.Blame()
	if blame.Unsure || (o.Egress && !routingWasRead(h)) {
		return unsure
	}

	plan := Plan{Host: h, Manual: unsure.Manual}
	var overtaken []*evidence.Rule
	if o.Egress {
		plan.Tables, overtaken = chooseTables(h, before)
	}
	if len(plan.Tables) > 0 {
		survey = kernel.New(plan.Apply()).Survey(o.Wiring)
		blame = survey.Blame()
	}

	settings, known := chooseSettings(h, survey, blame.Ports)
	if !known {
		return unsure
	}
	plan.Settings = settings

	after := before
	if !plan.Empty() {
		after = newState(withSettings(survey, settings))
	}
	plan.Flush = mislearned(before)
	plan.addRemains(after, o.Egress)
	plan.Cautions = comparison{plan: plan, before: before, after: after, overtaken: overtaken}.cautions()
	return plan
}

// withSettings gives a survey of the same host after the settings were changed.
func withSettings(survey *kernel.Survey, settings []Setting) *kernel.Survey {
	changed := survey.Clone()
	for _, s := range settings {
		switch s.Port {
		case All:
			changed.Model.SetAll(s.Name, s.To)
		case Default: // it is for ports that do not exist yet
		default:
			changed.Model.Set(s.Port, s.Name, s.To)
		}
	}
	return changed
}

// mislearned gives the addresses for which a peer may have learned a wrong port.
func mislearned(s state) []netip.Addr {
	var addresses []netip.Addr
	listed := map[netip.Addr]bool{}
	for _, p := range s.predictions {
		wrong := !p.Right() || p.Misannounced || slices.ContainsFunc(s.detours[p.Address], isMisannounced)
		if wrong && !listed[p.Address] {
			listed[p.Address] = true
			addresses = append(addresses, p.Address)
		}
	}
	return addresses
}

func isMisannounced(d kernel.Detour) bool { return d.Misannounced }

// isReroutable reports whether the address's own port reaches the gateway of a detour, so that a table can cure it.
func isReroutable(d kernel.Detour) bool { return d.Gateway.IsValid() }
