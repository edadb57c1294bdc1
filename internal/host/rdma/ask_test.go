package rdma

import (
	"context"
	"errors"
	"slices"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

// peer scripts one try at a target. The zero value resolves at once and stays silent.
type peer struct {
	refuse      error
	mute        bool  // address resolution never ends
	addr, route int32 // error statuses
	gid         byte
	reply       *event
	after       time.Duration
}

// fakeID is an ID of a fakeDevice.
type fakeID struct {
	peer
	uid uint64
}

// timedEvent is an event that can be read from a time on.
type timedEvent struct {
	event
	at time.Time
}

// fakeDevice covers the timings and faults that the VM tests cannot arrange.
type fakeDevice struct {
	script func(try int) peer
	ids    map[cmID]*fakeID
	events []timedEvent
	starts []time.Time
	most   int   // IDs held at once
	broken error // what wait returns
}

func (d *fakeDevice) post(id cmID, kind Event, status int32, after time.Duration) {
	d.events = append(d.events, timedEvent{event{d.ids[id].uid, kind, status}, time.Now().Add(after)})
}

func (d *fakeDevice) create(uid uint64) (id cmID, _ error) {
	for d.ids[id] != nil {
		id++
	}
	d.ids[id] = &fakeID{d.script(len(d.starts)), uid}
	d.starts = append(d.starts, time.Now())
	d.most = max(d.most, len(d.ids))
	return id, nil
}

func (d *fakeDevice) destroy(id cmID) error {
	if d.ids[id] == nil {
		return syscall.ENOENT
	}
	delete(d.ids, id)
	return nil
}

func (d *fakeDevice) resolve(id cmID, _ Question, _ time.Duration) error {
	p := d.ids[id]
	switch {
	case p.refuse != nil || p.mute:
		return p.refuse
	case p.addr != 0:
		d.post(id, EventAddrError, p.addr, 0)
	default:
		d.post(id, EventAddrResolved, 0, 0)
	}
	return nil
}

func (d *fakeDevice) route(id cmID, _ time.Duration) error {
	if status := d.ids[id].route; status != 0 {
		d.post(id, EventRouteError, status, 0)
	} else {
		d.post(id, EventRouteResolved, 0, 0)
	}
	return nil
}

func (d *fakeDevice) remote(id cmID) ([16]byte, error) { return [16]byte{d.ids[id].gid}, nil }

func (d *fakeDevice) connect(id cmID) error {
	if p := d.ids[id]; p.reply != nil {
		d.post(id, p.reply.kind, p.reply.status, p.after)
	}
	return nil
}

func (d *fakeDevice) next() (event, bool, error) {
	i := slices.IndexFunc(d.events, func(e timedEvent) bool { return !e.at.After(time.Now()) })
	if i < 0 {
		return event{}, false, nil
	}
	e := d.events[i].event
	d.events = slices.Delete(d.events, i, i+1)
	return e, true, nil
}

func (d *fakeDevice) wait(limit time.Duration) error {
	for _, e := range d.events {
		limit = min(limit, time.Until(e.at))
	}
	time.Sleep(limit)
	return d.broken
}

func askFake(t *testing.T, d *fakeDevice, qs []Question, timing Timing) ([]Result, time.Duration) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	d.ids = map[cmID]*fakeID{}
	began := time.Now()
	results, err := ask(ctx, d, qs, timing)
	if !errors.Is(err, d.broken) || len(d.ids) != 0 {
		t.Errorf("error %v, and %d IDs left", err, len(d.ids))
	}
	return results, time.Since(began)
}

func TestAskOne(t *testing.T) {
	const ms = time.Millisecond
	answer := &event{kind: EventUnreachable, status: 1}
	for _, c := range []struct {
		name  string
		tries [3]peer
		want  Outcome
		sent  int
		took  time.Duration
	}{
		{"answered", [3]peer{{reply: answer, after: 5 * ms}}, Answered, 1, 5 * ms},
		{"silent", [3]peer{}, Silent, 3, 600 * ms},
		{"two lost", [3]peer{2: {reply: answer}}, Answered, 3, 200 * ms},
		{"late answer to the first", [3]peer{{reply: answer, after: 590 * ms}}, Answered, 3, 590 * ms},
		{"the kernel gives up on one", [3]peer{{reply: &event{kind: EventUnreachable, status: -110}}}, Silent, 3, 600 * ms},
		{"a repeat fails", [3]peer{1: {addr: -110}, 2: {reply: answer}}, Answered, 2, 200 * ms},
		{"a repeat would reach another port", [3]peer{1: {gid: 2, reply: answer}}, Silent, 2, 600 * ms},
		{"device removed", [3]peer{{reply: &event{kind: EventDeviceRemoval}}}, Failed, 1, 0},
		{"no neighbour", [3]peer{{addr: -110}}, NoNeighbor, 0, 0},
		{"no device by event", [3]peer{{addr: -19}}, NoDevice, 0, 0},
		{"no device by command", [3]peer{{refuse: syscall.Errno(19)}}, NoDevice, 0, 0},
		{"no subnet manager", [3]peer{{route: -110}}, Failed, 0, 0},
		{"no event", [3]peer{{mute: true}}, Failed, 0, time.Second + resolveSlack},
	} {
		synctest.Test(t, func(t *testing.T) {
			d := &fakeDevice{script: func(try int) peer { return c.tries[try] }}
			got, took := askFake(t, d, []Question{question("", "192.0.2.1")}, Timing{Wait: 600 * ms, Tries: 3})
			if r := got[0]; r.Outcome != c.want || r.Sent != c.sent || r.Detail == "" || took != c.took {
				t.Errorf("%s: got %+v after %v; want %v, %d sent, after %v", c.name, r, took, c.want, c.sent, c.took)
			}
		})
	}
}

func TestAskIsPacedAndBounded(t *testing.T) {
	for _, interval := range []time.Duration{0, 7 * time.Millisecond} {
		synctest.Test(t, func(t *testing.T) {
			d := &fakeDevice{script: func(int) peer { return peer{} }}
			qs := slices.Repeat([]Question{question("192.0.2.1", "192.0.2.2")}, 600)
			got, _ := askFake(t, d, qs, Timing{Interval: interval, Tries: 2})
			if i := slices.IndexFunc(got, func(r Result) bool { return r.Outcome != Silent || r.Sent != 2 }); i >= 0 {
				t.Errorf("question %d: %+v", i, got[i])
			}
			for i := 1; i < len(d.starts); i++ {
				if gap := d.starts[i].Sub(d.starts[i-1]); gap < interval {
					t.Fatalf("start %d came after %v", i, gap)
				}
			}
			if d.most > 2*maxInFlight {
				t.Errorf("%d IDs at once", d.most)
			}
		})
	}
}

func TestAskKeepsResultsWhenItEndsEarly(t *testing.T) {
	qs := []Question{
		question("192.0.2.1", "192.0.2.9"), question("192.0.2.1", "192.0.2.8"), question("192.0.2.2", "192.0.2.9"),
		question("192.0.2.3", "0.0.0.0"), question("192.0.2.4", "2001:db8::1"), question("", "fe80::1"),
	}
	for broken, sent := range map[error]int{nil: 1, syscall.EIO: 0} {
		synctest.Test(t, func(t *testing.T) {
			d := &fakeDevice{script: func(int) peer { return peer{} }, broken: broken}
			got, took := askFake(t, d, qs, Timing{Interval: time.Hour, Wait: time.Hour})
			want := []Result{{Sent: sent}, {}, {Sent: sent}, {Outcome: Failed}, {Outcome: Failed}, {Outcome: Failed}}
			alike := func(x, y Result) bool { return x.Outcome == y.Outcome && x.Sent == y.Sent }
			if !slices.EqualFunc(got, want, alike) || took > time.Minute+maxPause {
				t.Errorf("got %+v after %v", got, took)
			}
		})
	}
}
