package traffic

import (
	"net/netip"
	"slices"
	"time"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/wire/moves"
)

// scanMoves follows each address through all the runs that asked for it from one port. The runs have an
// order, but no times. The zero value is ready to use.
type scanMoves map[scanned]*moves.History

// scanned is an address as one port asked for it.
type scanned struct {
	port    string
	address netip.Addr
}

func scannedBy(q *evidence.Query) scanned { return scanned{q.View.Port, q.Address} }

// add takes a reply to a query. The asker's address may be zero.
func (s *scanMoves) add(q *evidence.Query, asker netip.Addr, hw evidence.HWAddr, ref evidence.Ref) {
	if *s == nil {
		*s = scanMoves{}
	}
	h := (*s)[scannedBy(q)]
	if h == nil {
		h = &moves.History{}
		(*s)[scannedBy(q)] = h
	}
	h.Add(&moves.Claim{Claim: evidence.Claim{HWAddr: hw, Peer: asker, Ref: ref}, Kind: moves.Answer})
}

// rows lists the histories in the order of their first queries. Ports that are rivals in a run did not take
// turns there, so all their replies count as contested.
func (s *scanMoves) rows(queries []*evidence.Query) []evidence.MoveHistory {
	var rows []evidence.MoveHistory
	rowOf := map[scanned]int{}
	for _, q := range queries {
		h := (*s)[scannedBy(q)]
		if h == nil {
			continue
		}
		if _, listed := rowOf[scannedBy(q)]; !listed {
			row, _ := h.Row(time.Time{})
			row.View = evidence.View{Source: q.View.Source, Port: q.View.Port}
			row.Address = q.Address
			rowOf[scannedBy(q)] = len(rows)
			rows = append(rows, row)
		}
		if slices.ContainsFunc(q.Responders, func(r evidence.Responder) bool { return len(r.Rivals) > 0 }) {
			for _, r := range q.Responders {
				rows[rowOf[scannedBy(q)]].Contested += r.Count
			}
		}
	}
	return rows
}
