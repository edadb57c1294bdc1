package report

import (
	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/internal/explain"
)

// kind words one finding ID.
type kind struct {
	title   string
	state   string // completes "2 addresses are ..."
	meaning string // for RDMA
}

func kindOf(id diagnose.ID) kind {
	if e, ok := explain.Finding(string(id)); ok {
		return kind{e.Title, e.State, e.Impact}
	}
	return kind{title: string(id), state: "affected"}
}
