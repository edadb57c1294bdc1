package probe

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/host/rdma"
	"github.com/arpflux/arpflux/internal/wire/observe"
)

// way is how one port asks and hears CM. A port keeps to one method, so that an answer heard by
// one is never taken as the control for silence in another.
type way struct {
	method  evidence.Method // empty if it cannot
	why     string          // completes "not asked from eth0, which ..."
	rdma    bool            // it has an RDMA device
	counter counter         // also set on a raw port that may fall back on it
}

// means is what this host offers for asking CM.
type means struct {
	ports                         []portMeans
	rawErr, kernelErr, devicesErr error // why each is not to be had
}

type portMeans struct {
	*localPort
	device  rdma.Port // zero if it has none
	counter counter
}

func (m means) anyInfiniBand() bool {
	return slices.ContainsFunc(m.ports, func(p portMeans) bool { return p.hw.IsInfiniBand() })
}

// choose gives each port its way, or says why the mode cannot work at all.
func (m means) choose(mode CMMode) ([]way, error) {
	ways := make([]way, len(m.ports))
	for i, p := range m.ports {
		ways[i] = m.way(p, mode)
	}
	uses := func(method evidence.Method) bool {
		return slices.ContainsFunc(ways, func(w way) bool { return w.method == method })
	}
	switch {
	case mode == CMKernel && m.kernelErr != nil:
		return nil, fmt.Errorf("--cm kernel cannot work: %w", m.kernelErr)
	case m.rawErr != nil && mode != CMKernel && !uses(evidence.MethodKernel):
		return nil, errors.Join(m.rawErr, m.kernelErr)
	case mode == CMCounter && !uses(evidence.MethodCounter):
		return nil, errors.Join(fmt.Errorf("--cm counter cannot work: %s %s; use --cm auto", m.ports[0].name, ways[0].why), m.devicesErr)
	}
	return ways, nil
}

func (m means) way(p portMeans, mode CMMode) way {
	infiniBand := p.hw.IsInfiniBand()
	w := way{rdma: infiniBand || p.device.Device != ""}
	if mode == CMAuto {
		switch {
		case m.rawErr != nil || infiniBand:
			mode = CMKernel
		case !w.rdma || p.device.Software:
			mode, w.counter = CMRaw, p.counter
		case p.counter != nil:
			mode = CMCounter
		case m.kernelErr == nil:
			mode = CMKernel
		default:
			mode = CMRaw // which costs little, and hearing nothing is not judged
		}
	}
	switch {
	case mode == CMOff:
	case infiniBand && mode != CMKernel:
		w.why = "is on InfiniBand, where only --cm kernel can ask"
	case mode == CMRaw:
		w.method = evidence.MethodRaw
	case !w.rdma:
		w.why = "has no RDMA device"
	case mode == CMCounter && p.counter == nil:
		w.why = "has no CM counters in sysfs, as inside a pod"
	case mode == CMCounter:
		w.method, w.counter = evidence.MethodCounter, p.counter
	case m.kernelErr != nil:
		w.why = "needs the kernel to ask: " + m.kernelErr.Error()
	default:
		w.method = evidence.MethodKernel
	}
	return w
}

// fallBack turns to the counter where a packet socket has heard no CM answer at all, in case the
// device took them first.
func (s *session) fallBack() {
	heard := map[string]bool{}
	for _, t := range s.sofar().Tests {
		heard[t.View.Port] = heard[t.View.Port] || t.Question == evidence.QuestionCM && t.Reaction == evidence.ReactionAnswer
	}
	for _, p := range s.ports {
		if p.method == evidence.MethodRaw && p.counter != nil && !heard[p.name] {
			p.method = evidence.MethodCounter
		}
	}
}

// explainWays says how each port asked, and what that leaves out.
func (s *session) explainWays(j *observe.Journal) {
	byMethod := map[evidence.Method][]string{}
	for _, p := range s.ports {
		byMethod[p.method] = append(byMethod[p.method], p.name)
		if p.why != "" {
			j.Untested = append(j.Untested, fmt.Sprintf("CM from %s, which %s", p.name, p.why))
		}
	}
	for _, m := range []struct {
		method evidence.Method
		words  string
	}{
		{evidence.MethodRaw, "raw: asked and heard on a packet socket"},
		{evidence.MethodCounter, "counter: asked on a packet socket, and heard as a count of the RDMA device"},
		{evidence.MethodKernel, "kernel: asked by the RDMA stack, of the port in the neighbour table"},
	} {
		if names := byMethod[m.method]; len(names) > 0 {
			j.Notes = append(j.Notes, fmt.Sprintf("CM from %s went by %s.", strings.Join(names, ", "), m.words))
		}
	}
	if s.ports[0].link == nil {
		j.Untested = append(j.Untested, "which ports answer ARP, and so flux and duplicates: that needs root or CAP_NET_RAW")
	} else if len(byMethod[evidence.MethodKernel]) > 0 {
		j.Untested = append(j.Untested, "CM of ports that the neighbour table did not hold")
	}
}
