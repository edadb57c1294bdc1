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

type fakeID struct {
	peer
	uid uint64
}

type timedEvent struct {
	event
	at time.Time
}

// fakeKernel covers the timings and faults that the VM tests cannot arrange.
type fakeKernel struct {
	script func(try int) peer
	ids    map[id]*fakeID
	events []timedEvent
	starts []time.Time
	most   int
	broken error
}

func (k *fakeKernel) post(i id, kind Event, status int32, after time.Duration) {
	k.events = append(k.events, timedEvent{event{k.ids[i].uid, kind, status}, time.Now().Add(after)})
}

func (k *fakeKernel) create(uid uint64) (i id, _ error) {
	for k.ids[i] != nil {
		i++
	}
	k.ids[i] = &fakeID{k.script(len(k.starts)), uid}
	k.starts, k.most = append(k.starts, time.Now()), max(k.most, len(k.ids))
	return i, nil
}

func (k *fakeKernel) destroy(i id) error {
	if k.ids[i] == nil {
		return syscall.ENOENT
	}
	delete(k.ids, i)
	return nil
}

func (k *fakeKernel) resolve(i id, _ Question, _ time.Duration) error {
	switch p := k.ids[i]; {
	case p.refuse != nil || p.mute:
		return p.refuse
	case p.addr != 0:
		k.post(i, EventAddrError, p.addr, 0)
	default:
		k.post(i, EventAddrResolved, 0, 0)
	}
	return nil
}

func (k *fakeKernel) route(i id, _ time.Duration) error {
	if status := k.ids[i].route; status != 0 {
		k.post(i, EventRouteError, status, 0)
	} else {
		k.post(i, EventRouteResolved, 0, 0)
	}
	return nil
}

func (k *fakeKernel) remote(i id) ([16]byte, error) { return [16]byte{k.ids[i].gid}, nil }

func (k *fakeKernel) connect(i id) error {
	if p := k.ids[i]; p.reply != nil {
		k.post(i, p.reply.kind, p.reply.status, p.after)
	}
	return nil
}

func (k *fakeKernel) next() (event, bool, error) {
	i := slices.IndexFunc(k.events, func(e timedEvent) bool { return !e.at.After(time.Now()) })
	if i < 0 {
		return event{}, false, nil
	}
	e := k.events[i].event
	k.events = slices.Delete(k.events, i, i+1)
	return e, true, nil
}

func (k *fakeKernel) wait(limit time.Duration) error {
	for _, e := range k.events {
		limit = min(limit, time.Until(e.at))
	}
	time.Sleep(limit)
	return k.broken
}

func askFake(t *testing.T, k *fakeKernel, qs []Question, timing Timing) ([]Result, time.Duration) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	k.ids = map[id]*fakeID{}
	began := time.Now()
	results, err := ask(ctx, k, qs, timing)
	if !errors.Is(err, k.broken) || len(k.ids) != 0 {
		t.Errorf("error %v, and %d IDs left", err, len(k.ids))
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
		{"no event", [3]peer{{mute: true}}, Failed, 0, time.Second + grace},
	} {
		synctest.Test(t, func(t *testing.T) {
			k := &fakeKernel{script: func(try int) peer { return c.tries[try] }}
			got, took := askFake(t, k, []Question{question("", "192.0.2.1")}, Timing{Wait: 600 * ms, Tries: 3})
			if r := got[0]; r.Outcome != c.want || r.Sent != c.sent || r.Detail == "" || took != c.took {
				t.Errorf("%s: got %+v after %v; want %v, %d sent, after %v", c.name, r, took, c.want, c.sent, c.took)
			}
		})
	}
}

func TestAskIsPacedAndBounded(t *testing.T) {
	for _, interval := range []time.Duration{0, 7 * time.Millisecond} {
		synctest.Test(t, func(t *testing.T) {
			k := &fakeKernel{script: func(int) peer { return peer{} }}
			qs := slices.Repeat([]Question{question("192.0.2.1", "192.0.2.2")}, 600)
			got, _ := askFake(t, k, qs, Timing{Interval: interval, Tries: 2})
			if i := slices.IndexFunc(got, func(r Result) bool { return r.Outcome != Silent || r.Sent != 2 }); i >= 0 {
				t.Errorf("question %d: %+v", i, got[i])
			}
			for i := 1; i < len(k.starts); i++ {
				if gap := k.starts[i].Sub(k.starts[i-1]); gap < interval {
					t.Fatalf("start %d came after %v", i, gap)
				}
			}
			if k.most > 2*maxInFlight {
				t.Errorf("%d IDs at once", k.most)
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
			k := &fakeKernel{script: func(int) peer { return peer{} }, broken: broken}
			got, took := askFake(t, k, qs, Timing{Interval: time.Hour, Wait: time.Hour})
			want := []Result{{Sent: sent}, {}, {Sent: sent}, {Outcome: Failed}, {Outcome: Failed}, {Outcome: Failed}}
			if !slices.EqualFunc(got, want, func(x, y Result) bool { return x.Outcome == y.Outcome && x.Sent == y.Sent }) || took > time.Minute+tick {
				t.Errorf("got %+v after %v", got, took)
			}
		})
	}
}
