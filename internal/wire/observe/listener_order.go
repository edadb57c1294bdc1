package observe

import (
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/arpflux/arpflux/evidence"
)

// replyOrder notices replies for an address that are not in order of time. Two that answer one request
// may then be taken for answers to different ones.
type replyOrder struct {
	at    time.Time       // of the latest reply
	asker netip.Addr      // likewise
	port  evidence.HWAddr // likewise
	// wentBack means that some reply is older than the one before it.
	wentBack bool
	// orphaned means that some reply came without its request. In files that were only joined, none does.
	orphaned bool
	// tangled is the first frame that was out of order, or zero.
	tangled int
}

func (o *replyOrder) add(p *Packet, asked *request) {
	asker := p.ARP.Target
	sameAsker := asker == o.asker || o.asker == UnknownAsker
	parted := sameAsker && len(asked.replies) == 0 && p.ARP.SenderHW != o.port && near(p.Time, o.at, copyWindow)
	o.orphaned = o.orphaned || !asked.captured()
	o.wentBack = o.wentBack || (sameAsker && p.Time.Before(o.at))
	backwards := (o.wentBack && o.orphaned) || p.Time.Before(asked.at)
	if o.tangled == 0 && (backwards || parted) {
		o.tangled = p.Frame
	}
	o.at = p.Time
	o.asker = asker
	o.port = p.ARP.SenderHW
}

// explainOrder doubts the first address whose ports seem to take turns, in frames that are out of order.
func (l *Listener) explainOrder(c *evidence.Coverage) {
	alone := func(r evidence.Responder) bool { return len(r.Rivals) == 0 }
	for _, e := range l.addresses.entries {
		s := e.value
		if s.order.tangled == 0 || len(s.query.Responders) < 2 || !slices.ContainsFunc(s.query.Responders, alone) {
			continue
		}
		c.Partial = true
		c.Untested = append(c.Untested, fmt.Sprintf("whether the ports that answer for %s compete: "+
			"%s is not in order of time; sort it, as 'reordercap' does", e.key.address, l.ref(s.order.tangled).Source))
		return
	}
}
