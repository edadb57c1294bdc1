package fix

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/evidence"
)

// Lasting widens the plan, found with o, so that it also holds after a reboot. Then the ports may
// come up in another order, which changes the one that a subnet's route chooses, and every port
// starts from "default".
func (p Plan) Lasting(o Options) Plan {
	const most = 128 // each turn is a search
	if p.Empty() {
		return p
	}
	p.Settings, p.Tables, p.Cautions = slices.Clone(p.Settings), slices.Clone(p.Tables), slices.Clone(p.Cautions)
	for turn := 1; ; turn++ {
		h := p.Apply()
		if !rotate(h, turn) {
			break
		}
		if turn == most {
			p.Cautions = append(p.Cautions, fmt.Sprintf("Only the first %d ports of a subnet were tried as the one that comes up first. Run 'arpflux check' after a reboot.", most))
			break
		}
		more := Search(h, o)
		for _, c := range more.Cautions {
			if !slices.Contains(p.Cautions, c) {
				p.Cautions = append(p.Cautions, c)
			}
		}
		p.Tables = append(p.Tables, more.Tables...)
		for _, s := range more.Settings {
			if i := p.index(s.Port, s.Name); i >= 0 {
				p.Settings[i].To, p.Settings[i].Keeps = s.To, s.Keeps
			} else {
				p.Settings = append(p.Settings, s)
			}
		}
	}
	for _, s := range slices.Clone(p.Settings) {
		for _, port := range p.Host.Ports {
			if own, read := port.Settings[s.Name]; s.Port == Default && read && own < s.To && p.index(port.Name, s.Name) < 0 {
				p.Settings = append(p.Settings, Setting{Port: port.Name, Name: s.Name, From: own, To: own})
			}
		}
	}
	slices.SortStableFunc(p.Settings, func(a, b Setting) int { return slices.Index(order, a.Name) - slices.Index(order, b.Name) })
	return p
}

func (p Plan) index(port string, name evidence.Sysctl) int {
	return slices.IndexFunc(p.Settings, func(s Setting) bool { return s.Port == port && s.Name == name })
}

// rotate puts another of each set of equally good routes first. It is false once all have had a turn.
func rotate(h *evidence.Host, turn int) (changed bool) {
	type rank struct {
		table, metric uint32
		to            netip.Prefix
	}
	equals := map[rank][]int{}
	for i, r := range h.Routes {
		if k := (rank{r.Table, r.Metric, r.To}); r.Type == evidence.RouteUnicast && r.To.Addr().Is4() {
			equals[k] = append(equals[k], i)
		}
	}
	h.Routes = slices.Clone(h.Routes)
	for _, at := range equals {
		if turn < len(at) {
			h.Routes[at[0]], h.Routes[at[turn]], changed = h.Routes[at[turn]], h.Routes[at[0]], true
		}
	}
	return changed
}
