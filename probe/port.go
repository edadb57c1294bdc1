package probe

import (
	"net/netip"
	"sync/atomic"

	"github.com/arpflux/arpflux/evidence"
)

// port is a local port during a probe.
type port struct {
	*localPort
	number         int    // its place in the Schedule, and so in the capture
	link           link   // nil without CAP_NET_RAW
	carrierChanges uint32 // at the start of the probe
	cm             cmMethod
	pace           pacer

	asks    []Ask
	sources map[netip.Addr]netip.Addr // the source of each of asks, by target

	err atomic.Pointer[error] // why it stopped working; nil while it works
}

// setAsks replaces the addresses that the port asks for. Once the probe has started only a
// self-test may call it, because the listeners of any other probe read them.
func (p *port) setAsks(asks []Ask) {
	p.asks = asks
	p.sources = make(map[netip.Addr]netip.Addr, len(asks))
	for _, ask := range asks {
		p.sources[ask.Target] = ask.Source
	}
}

func (p *port) asksFor(target netip.Addr) bool { return p.sources[target].IsValid() }

// fail stops the port from sending. The first reason stays.
func (p *port) fail(err error) { p.err.CompareAndSwap(nil, &err) }

// failure is why the port stopped working, or nil if it works.
func (p *port) failure() error {
	if err := p.err.Load(); err != nil {
		return *err
	}
	return nil
}

// destination is where a test goes: from a local port, to one address at one remote port.
type destination struct {
	port    string
	address netip.Addr
	hw      evidence.HWAddr // zero for a broadcast
}

// portAddress is a target as seen from one local port, whichever remote ports answer for it.
type portAddress struct {
	port    string
	address netip.Addr
}

func (d destination) view() evidence.View { return evidence.View{Port: d.port} }

func (d destination) portAddress() portAddress { return portAddress{d.port, d.address} }

// answering is the destination at which a remote port would answer a query's address.
func answering(q *evidence.Query, hw evidence.HWAddr) destination {
	return destination{q.View.Port, q.Address, hw}
}

// destinationOf is where a test went.
func destinationOf(t *evidence.Test) destination {
	return destination{t.View.Port, t.Address, t.HWAddr}
}

// cmTest is the record of an unanswered CM question to d, for a method that frames do not show.
func (d destination) cmTest(method evidence.Method) evidence.Test {
	return evidence.Test{
		View:     d.view(),
		Address:  d.address,
		HWAddr:   d.hw,
		Question: evidence.QuestionCM,
		Method:   method,
		Reaction: evidence.ReactionNone,
	}
}

func isCMAnswer(t *evidence.Test) bool {
	return t.Question == evidence.QuestionCM && t.Reaction == evidence.ReactionAnswer
}

// provesOwner reports whether a test shows that its remote port holds its address. On InfiniBand
// CM is answered at the wrong port too.
func provesOwner(t *evidence.Test) bool { return isCMAnswer(t) && !t.HWAddr.IsInfiniBand() }
