package page

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/internal/words/nodeset"
)

const (
	maxMatrixSide = 32

	// These weigh the parts of a matrix by their size on the page. An empty cell costs 1.
	matrixCost     = 32
	filledCellCost = 8
)

// matrix is which port answers for which address of one host.
type matrix struct {
	Host      string
	State     state
	Findings  []diagnose.ID
	Ports     []column
	Rows      []matrixRow // empty if the report has none of the host's addresses
	MoreRows  int
	MorePorts int
	Predicted bool // some rows come from the settings alone
	cost      int
}

// column is a port's heading. HWAddr is empty if it is unknown, or already serves as the name.
type column struct {
	Name   string
	HWAddr string
}

// matrixRow is one address, with a cell for each column.
type matrixRow struct {
	Address string
	State   state
	Cells   []cell
}

// cell is what one port does about one address. It is empty if the port has no part in it.
type cell struct {
	State state
	Text  string // about ARP
	Sub   string // about CM, or else the port's role
}

func newMatrix(h *host) *matrix {
	addresses := worstAddresses(h)
	m := &matrix{
		Host:     h.label(),
		State:    h.state,
		Findings: h.findings,
		MoreRows: len(h.addresses) - len(addresses),
		cost:     matrixCost,
	}
	var names []string
	hwAddrs := map[string]string{}
	cells := make([]map[string]cell, len(addresses)) // by the name of the column
	for i, a := range addresses {
		if !a.observed() && len(a.predictions) > 0 {
			m.Predicted = true
		}
		cells[i] = map[string]cell{}
		for _, p := range a.ports() {
			name := columnName(h, p)
			names = append(names, name)
			cells[i][name] = newCell(a, p)
			if p.name != "" && !p.hw.IsZero() {
				hwAddrs[name] = p.hw.String()
			}
		}
	}
	columns := upTo(nodeset.Sort(names), maxMatrixSide)
	m.MorePorts = columns.More
	for _, name := range columns.Items {
		m.Ports = append(m.Ports, column{Name: name, HWAddr: hwAddrs[name]})
	}
	for i, a := range addresses {
		row := matrixRow{Address: a.String(), State: a.state}
		for _, name := range columns.Items {
			row.Cells = append(row.Cells, cells[i][name])
		}
		m.Rows = append(m.Rows, row)
		m.cost += len(row.Cells) + filledCellCost*len(cells[i])
	}
	return m
}

// worstAddresses gives all of a host's addresses if they fit a matrix, and otherwise the worst.
func worstAddresses(h *host) []*address {
	if len(h.addresses) <= maxMatrixSide {
		return h.addresses
	}
	worstFirst := slices.Clone(h.addresses)
	slices.SortStableFunc(worstFirst, func(a, b *address) int { return cmp.Compare(b.state, a.state) })
	return worstFirst[:maxMatrixSide]
}

// columnName says whose port it is, if it is not h's.
func columnName(h *host, p port) string {
	if p.name != "" && p.host != "" && p.host != h.name {
		return p.host + " " + p.name
	}
	return p.label()
}

func newCell(a *address, p port) cell {
	return cell{State: cellState(a, p), Text: replyWords(a, p), Sub: roleWords(p)}
}

func cellState(a *address, p port) state {
	switch {
	case p.mightAnswer:
		return unsure
	case p.role == diagnose.RoleProxy:
		return warning
	case p.role == diagnose.RoleWrongPort, p.cm == diagnose.CMSilent:
		return fault
	case p.replies == 0 && !p.wouldAnswer:
		return untested
	case a.duplicate:
		return fault
	case a.state.Green():
		return a.state
	case p.role != diagnose.RoleOwner, a.state < warning:
		return unsure
	// The rest is the owner of an address that has a finding. The owner itself does right.
	case p.provenByCM():
		return proven
	case p.wouldAnswer:
		return predicted
	}
	return answered
}

func roleWords(p port) string {
	switch {
	case p.role == diagnose.RoleProxy:
		return "proxy"
	case p.cm == diagnose.CMAnswered:
		return "CM ok"
	case p.cm == diagnose.CMSilent:
		return "CM silent"
	case p.role == diagnose.RoleOwner:
		return "holds it"
	case p.role == diagnose.RoleWrongPort:
		return "wrong port"
	}
	return ""
}

func replyWords(a *address, p port) string {
	switch {
	case p.wouldAnswer:
		return "answers*"
	case p.mightAnswer:
		return "unknown*"
	case p.replies > 0 && p.requests > 0:
		return fmt.Sprintf("%s %d/%d", a.protocol(), p.replies, p.requests)
	case p.replies > 0: // A capture may hold replies alone.
		return fmt.Sprintf("%s %d", a.protocol(), p.replies)
	case p.heard:
		return "cached"
	}
	return "no reply"
}
