package kernel_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/host"
	"github.com/arpflux/arpflux/internal/host/ns"
	"github.com/arpflux/arpflux/internal/kernel"
	"github.com/arpflux/arpflux/internal/testlab"
	"github.com/arpflux/arpflux/sim"
)

var denied error

func TestMain(m *testing.M) {
	denied = ns.Elevate()
	m.Run()
}

func TestModelEqualsKernel(t *testing.T) { differential(t, 300, false) }

func fromEnv(t *testing.T, name string, otherwise uint64) uint64 {
	t.Helper()
	if os.Getenv(name) == "" {
		return otherwise
	}
	n, err := strconv.ParseUint(os.Getenv(name), 10, 32)
	if err != nil {
		t.Fatalf("%s must be a whole number: %v", name, err)
	}
	return n
}

func differential(t *testing.T, cases uint64, vrfs bool) {
	t.Helper()
	testlab.Need(t, denied == nil, "%v", denied)
	first, cases := fromEnv(t, "ARPFLUX_MODEL_SEED", 0), fromEnv(t, "ARPFLUX_MODEL_CASES", cases)
	var mu sync.Mutex
	total := map[string]int{}
	var g errgroup.Group
	var failures atomic.Int32
	g.SetLimit(6) // much of the time goes to waiting; more could fill a stock neighbour table
	for seed := first; seed < first+cases && failures.Load() < 3; seed++ {
		g.Go(func() error {
			c := &trial{randomHost: newRandomHost(seed, vrfs), counts: map[string]int{"hosts": 1}}
			err := c.run(t.Context())
			if errors.Is(err, errLost) { // that says nothing of the model
				c = &trial{randomHost: newRandomHost(seed, vrfs), counts: map[string]int{"hosts": 1, "rebuilt after a lost frame": 1}}
				err = c.run(t.Context())
			}
			if err != nil {
				t.Errorf("ARPFLUX_MODEL_SEED=%d ARPFLUX_MODEL_CASES=1\n%v\nFor 'arpflux sim exec FILE --host subject -- sh':\n%s", seed, err, &c.yaml)
				failures.Add(1)
			}
			mu.Lock()
			defer mu.Unlock()
			for what, n := range c.counts {
				total[what] += n
			}
			return nil
		})
	}
	_ = g.Wait() // failures are reported above
	for _, what := range slices.Sorted(maps.Keys(total)) {
		t.Logf("%9d %s", total[what], what)
	}
	if cases < 20 {
		return
	}
	for _, what := range []string{"answers", "proxies", "ignores", "sent", "refused", "local", "announced", "known in part"} {
		if total[what] == 0 {
			t.Errorf("no case of %q: the hosts are too tame", what)
		}
	}
	if total["unknown"]*20 > total["answers"] {
		t.Error("the model leaves too much open")
	}
}

// trial compares the model and the kernel on one host.
type trial struct {
	*randomHost
	host   evidence.Host
	model  *kernel.Model
	counts map[string]int
	wrong  []string
}

func (c *trial) failf(format string, args ...any) {
	if len(c.wrong) < 3 {
		c.wrong = append(c.wrong, fmt.Sprintf(format, args...))
	}
}

func (c *trial) run(ctx context.Context) error {
	s, err := sim.Parse("random", []byte(c.yaml.String()))
	if err != nil {
		return err
	}
	lab, err := sim.Build(ctx, s, sim.Options{})
	if err != nil {
		return err
	}
	requests, packets := c.questions()
	err = consult(lab, func(o *oracle) {
		c.host = must(host.Read(host.Options{}))
		c.model = kernel.New(&c.host)
		for _, q := range requests {
			c.compareReplies(q, o.ask(q.from, q.to))
		}
		o.forget()
		for _, q := range packets {
			c.compareEgress(q, o.send(c.vrfOf(q.from), q.from, q.to))
		}
	})
	if err = errors.Join(err, lab.Close()); err != nil {
		return err
	}
	if len(c.wrong) == 0 {
		c.checkHiding(requests, packets)
	}
	if len(c.wrong) > 0 {
		return errors.New(strings.Join(c.wrong, "\n"))
	}
	return nil
}

type question struct{ from, to netip.Addr }

func (c *trial) questions() (requests, packets []question) {
	anyOwn := func() netip.Addr { return pick(c.Rand, slices.Concat(c.own, peers[:1])...) }
	for _, sender := range slices.Concat(peers, addrs("0.0.0.0", "10.0.0.255"), []netip.Addr{anyOwn()}) {
		for _, target := range slices.Concat(c.own, peers[1:]) {
			requests = append(requests, question{sender, target})
		}
	}
	for _, destination := range peers {
		packets = append(packets, question{to: destination})
	}
	for _, source := range c.own {
		packets = append(packets, question{source, pick(c.Rand, peers[:2]...)}, question{source, pick(c.Rand, peers[2:]...)})
	}
	return requests, append(packets, question{anyOwn(), anyOwn()}, question{to: anyOwn()}, question{peers[3], peers[0]})
}

func (c *trial) vrfOf(source netip.Addr) string {
	for _, p := range c.host.Ports {
		if holds(p, source) {
			return p.Master
		}
	}
	return ""
}

func holds(p evidence.Port, addr netip.Addr) bool {
	return slices.ContainsFunc(p.Addresses, func(a evidence.Address) bool { return a.Prefix.Addr() == addr })
}

func (c *trial) compareReplies(q question, replied map[string]bool) {
	for _, p := range c.ports {
		outcome := c.model.Reply(p.name, q.from, q.to)
		c.counts[outcome.String()]++
		agrees := replied[p.name] == (outcome != kernel.Ignores)
		if outcome == kernel.Unknown {
			agrees = c.chance
		}
		if why := c.model.WhyReply(p.name, q.from, q.to); !agrees || why == "" {
			c.failf("who-has %s tell %s on %s: the kernel replied: %t; the model: %s, as %s", q.to, q.from, p.name, replied[p.name], outcome, why)
		}
	}
}

func (c *trial) compareEgress(q question, d departure) {
	path := c.model.Egress(q.from, q.to)
	local := path.Route != nil && path.Route.Type == evidence.RouteLocal
	agrees := path.Known && d.refused == (path.Port == "" && !local)
	switch {
	case d.refused:
		c.counts["refused"]++
	case local:
		c.counts["local"]++
		agrees = agrees && d.port == ""
	case d.port == "":
		agrees = false
	case c.chance && (len(path.Others) > 0 || path.Route != nil && (len(path.Route.Hops) > 1 || path.Route.To.Bits() == 0)):
		c.counts["sent by one of several hops"]++
		agrees = agrees && (d.port == path.Port || slices.Contains(path.Others, d.port))
	default:
		c.counts["sent"]++
		agrees = agrees && d.port == path.Port &&
			(!d.nextHop.IsValid() || d.nextHop == path.NextHop) && (!d.source.IsValid() || d.source == path.Source)
	}
	if !agrees {
		c.failf("from %s to %s: the kernel: %s; the model: known %t, port %q %q, next hop %s, source %s, by %s",
			q.from, q.to, d, path.Known, path.Port, path.Others, path.NextHop, path.Source, path.Words())
	}
	if d.announced.IsValid() {
		c.counts["announced"]++
		if sender, known := c.model.Announce(d.port, d.source, d.nextHop); !known || sender != d.announced {
			c.failf("from %s to %s: the kernel: %s; the model announces %s, known %t", q.from, q.to, d, sender, known)
		}
	}
}

func (d departure) String() string {
	return fmt.Sprintf("refused %t, port %q, next hop %s, source %s, announced %s", d.refused, d.port, d.nextHop, d.source, d.announced)
}
