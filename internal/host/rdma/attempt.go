package rdma

import (
	"errors"
	"fmt"
	"syscall"
	"time"
)

// attempt is one ID on its way through address, route and request. An ID can send only once, and
// the kernel's own repeat comes after 4 s or more.
type attempt struct {
	of   *inquiry
	uid  uint64
	id   id
	live bool
}

func (a *asker) start(q *inquiry) {
	a.lastUID++
	at := &attempt{of: q, uid: a.lastUID}
	q.attempts, q.resolving = append(q.attempts, at), at
	if why := q.invalid(); why != "" {
		a.fail(at, Failed, why)
		return
	}
	var err error
	if at.id, err = a.kernel.create(at.uid); err != nil {
		a.refused(at, "create an ID", err)
		return
	}
	at.live, a.attempts[at.uid] = true, at
	err = a.kernel.resolve(at.id, q.Question, a.timing.Resolve)
	now := time.Now()
	q.source.free, q.due = now.Add(a.timing.Interval), now.Add(a.timing.Resolve+grace)
	if err != nil {
		a.refused(at, "resolve the address", err)
	}
}

// invalid says what is wrong with q. The kernel would take an unspecified target as this host.
func (q Question) invalid() string {
	switch target := q.Target.Unmap(); {
	case !target.IsValid() || target.IsUnspecified() || target.IsMulticast():
		return "the target is not a unicast address"
	case q.Source.IsValid() && q.Source.Unmap().Is4() != target.Is4():
		return "the source and the target are of different IP versions"
	case target.Is6() && target.IsLinkLocalUnicast() && q.Index == 0:
		return "a link-local target needs an interface"
	}
	return ""
}

func (a *asker) handle(at *attempt, e event) {
	q, detail := at.of, e.kind.String()+": "+Explain(e.kind, e.status)
	switch {
	case e.kind == EventAddrResolved:
		a.resolved(at)
	case e.kind == EventRouteResolved:
		a.send(at)
	case e.kind == EventEstablished, e.kind == EventUnreachable && e.status > 0:
		a.settle(q, Answered, detail)
	case e.kind == EventUnreachable && e.status == -errTimedOut:
		a.release(at) // a Wait longer than the kernel's patience
	case e.kind == EventAddrError && at == q.resolving:
		a.fail(at, addressOutcome(-e.status), detail)
	case e.kind == EventRouteError:
		a.fail(at, Failed, detail)
	default:
		// The device or its address went away, so silence would mean nothing.
		a.settle(q, Failed, detail)
	}
}

func addressOutcome(errno int32) Outcome {
	switch errno {
	case errNoDevice:
		return NoDevice
	case errTimedOut, errNoData, errHostDown:
		return NoNeighbor
	}
	return Failed
}

func (a *asker) resolved(at *attempt) {
	q := at.of
	remote, err := a.kernel.remote(at.id)
	if err != nil {
		a.refused(at, "query the route", err)
		return
	}
	if q.Sent > 0 && remote != q.Remote {
		// The neighbour entry moved to another InfiniBand port, whose answer is not Remote's.
		a.fail(at, Failed, "")
		return
	}
	q.Remote = remote
	if q.ResolveOnly {
		a.settle(q, Resolved, EventAddrResolved.String()+": "+Explain(EventAddrResolved, 0))
		return
	}
	q.due = time.Now().Add(a.timing.Resolve + grace)
	if err := a.kernel.route(at.id, a.timing.Resolve); err != nil {
		a.refused(at, "resolve the route", err)
	}
}

func (a *asker) send(at *attempt) {
	if err := a.kernel.connect(at.id); err != nil {
		a.refused(at, "send the request", err)
		return
	}
	q := at.of
	if q.Sent++; q.Sent == 1 {
		q.first = time.Now()
	}
	a.schedule(q)
}

// schedule spreads the repeats over the first half of Wait. The last always gets the other half,
// however long pacing held it up.
func (a *asker) schedule(q *inquiry) {
	t := a.timing
	q.resolving = nil
	if made := len(q.attempts); made < t.Tries {
		q.due = q.first.Add(t.Wait / 2 / time.Duration(t.Tries) * time.Duration(made))
		return
	}
	q.due = q.first.Add(t.Wait)
	if least := time.Now().Add(t.Wait / 2); q.due.Before(least) {
		q.due = least
	}
}

// refused is fail for a command that returned an error.
func (a *asker) refused(at *attempt, step string, err error) {
	var errno syscall.Errno
	if !errors.As(err, &errno) {
		a.fail(at, Failed, fmt.Sprintf("%s: %v", step, err))
		return
	}
	outcome := Failed
	if errno == errNoDevice && at.of.Remote == [16]byte{} {
		outcome = NoDevice
	}
	a.fail(at, outcome, step+": "+explainErrno(EventAddrError, int64(errno)))
}

// fail ends an attempt that sent nothing. That settles the question unless an earlier one did send.
func (a *asker) fail(at *attempt, outcome Outcome, detail string) {
	if at.of.Sent == 0 {
		a.settle(at.of, outcome, detail)
		return
	}
	a.release(at)
	a.schedule(at.of)
}

func (a *asker) settle(q *inquiry, outcome Outcome, detail string) {
	q.Outcome, q.Detail = outcome, detail
	for _, at := range q.attempts {
		a.release(at)
	}
}

// release also cancels the kernel's repeats and discards the ID's unread events.
func (a *asker) release(at *attempt) {
	if !at.live {
		return
	}
	at.live = false
	delete(a.attempts, at.uid)
	if err := a.kernel.destroy(at.id); err != nil && a.err == nil {
		a.err = fmt.Errorf("destroy an RDMA CM ID: %w", err)
	}
}
