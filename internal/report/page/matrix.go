package page

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/internal/words/nodeset"
)

const maxMatrixSide = 32

// matrix is which port answers for which address of one host.
type matrix struct {
	Host                string
	State               state
	Findings            []diagnose.ID
	Ports               []column
	Rows                []matrixRow
	MoreRows, MorePorts int
	Predicted           bool // some rows are
	cost                int  // in proportion to its size on the page
}

type column struct{ Name, HWAddr string }

type matrixRow struct {
	Address string
	State   state
	Cells   []cell
}

type cell struct {
	State     state
	Text, Sub string
}

func newMatrix(h *host) *matrix {
	addresses := h.addresses
	if len(addresses) > maxMatrixSide {
		addresses = slices.SortedStableFunc(slices.Values(addresses), func(a, b *address) int { return cmp.Compare(b.state, a.state) })[:maxMatrixSide]
	}
	m := &matrix{Host: h.label(), State: h.state, Findings: h.findings, MoreRows: len(h.addresses) - len(addresses)}
	cells, hwAddrs := make([]map[string]cell, len(addresses)), map[string]string{}
	var names []string
	for i, a := range addresses {
		cells[i], m.Predicted = map[string]cell{}, m.Predicted || !a.observed() && len(a.predictions) > 0
		for _, p := range a.parts(a.observed()) {
			name := p.label()
			if p.name != "" && p.host != "" && p.host != h.name {
				name = p.host + " " + name
			}
			if p.name != "" && !p.hw.IsZero() {
				hwAddrs[name] = p.hw.String()
			}
			cells[i][name], names = newCell(a, p), append(names, name)
		}
	}
	names = nodeset.Sort(names)
	m.MorePorts = max(0, len(names)-maxMatrixSide)
	for _, name := range names[:len(names)-m.MorePorts] {
		m.Ports = append(m.Ports, column{name, hwAddrs[name]})
	}
	for i, a := range addresses {
		row := matrixRow{Address: a.String(), State: a.state}
		for _, port := range m.Ports {
			row.Cells = append(row.Cells, cells[i][port.Name])
		}
		m.Rows, m.cost = append(m.Rows, row), m.cost+len(m.Ports)+8*len(cells[i])
	}
	m.cost += 32
	return m
}

func newCell(a *address, p part) cell {
	c := cell{State: untested, Text: arpWords(a, p)}
	switch p.cm {
	case diagnose.CMAnswered:
		c.Sub = "CM ok"
	case diagnose.CMSilent:
		c.Sub = "CM silent"
	default:
		c.Sub = map[diagnose.Role]string{diagnose.RoleOwner: "holds it", diagnose.RoleWrongPort: "wrong port"}[p.role]
	}
	answers := p.replies > 0 || p.would
	switch {
	case p.might:
		c.State = unsure
	case p.role == diagnose.RoleProxy:
		c.State, c.Sub = warning, "proxy"
	case p.role == diagnose.RoleWrongPort || p.cm == diagnose.CMSilent:
		c.State = fault
	case !answers:
	case a.duplicate:
		c.State = fault
	case a.state.Green():
		c.State = a.state
	case p.role != diagnose.RoleOwner || a.state < warning:
		c.State = unsure
	case p.cm == diagnose.CMAnswered && !p.hw.IsInfiniBand():
		c.State = proven
	case p.would:
		c.State = foreseen
	default:
		c.State = sound
	}
	return c
}

func protocol(a *address) string {
	if a.Is6() {
		return "ND"
	}
	return "ARP"
}

func arpWords(a *address, p part) string {
	switch {
	case p.would:
		return "answers*"
	case p.might:
		return "unknown*"
	case p.replies > 0 && p.requests > 0:
		return fmt.Sprintf("%s %d/%d", protocol(a), p.replies, p.requests)
	case p.replies > 0: // a capture may hold replies alone
		return fmt.Sprintf("%s %d", protocol(a), p.replies)
	case p.heard:
		return "cached"
	}
	return "no reply"
}
