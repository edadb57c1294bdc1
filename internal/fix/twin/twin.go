// Package twin turns real hosts into a lab scenario, and tries a fix there. See docs/twin.md.
package twin

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/kernel"
	"github.com/arpflux/arpflux/sim"
)

// Twin is a lab that stands for real hosts.
type Twin struct {
	YAML     string
	Scenario *sim.Scenario
	// Notes says, in words, what was not carried over as it is. They quote outside text.
	Notes []string

	hosts    []*replica
	segments []*segment
	prober   string
	targets  []netip.Addr
}

// replica is one host, cut down to what a scenario can say.
type replica struct {
	name   string
	source *evidence.Host
	filled *evidence.Host // source, with the kernel's defaults for what was not read
	model  *kernel.Model  // of filled
	// asked is the addresses for which peers can ask.
	asked []kernel.Prediction
	// detours is the traffic beyond each address's subnet that is predicted to leave by a wrong port.
	detours map[netip.Addr][]kernel.Detour

	ports         []*port
	vrfs          []*evidence.Port
	routes        []route
	ownRoutes     bool // routes has those of the IPv4 subnets too
	rules         []rule
	neighbors     []string // in YAML
	localPriority uint32
	notes         notes
}

type port struct {
	evidence.Port
	segment  *segment
	rdma     bool
	vrf      string
	proxyFor []netip.Addr
}

var errNothing = errors.New("there is nothing to make a twin of: no port that is up is known to have a subnet with room for a peer\n" +
	"Give it the output of 'arpflux snapshot', or at least that of 'ip address'")

// New makes the twin of hosts, with a prober beside them. A wiring is for a single host, and may be nil.
func New(hosts []evidence.Host, wiring kernel.Wiring) (*Twin, error) {
	t := &Twin{}
	taken := map[string]bool{}
	for i := range hosts {
		r := &replica{source: &hosts[i], name: unique(taken, plainName(hosts[i].Name))}
		if r.name != hosts[i].Name && hosts[i].Name != "" {
			r.notes.add("renamed, as a lab's hosts need plain names of their own", hosts[i].Name)
		}
		r.fill()
		r.model = kernel.New(r.filled)
		r.asked, r.detours = r.model.Survey(wiring).Predict(), r.model.Survey(wiring).Detours()
		r.copyPorts()
		r.copyRoutes()
		r.copyRules()
		if len(r.ports) == 0 {
			t.Notes = append(t.Notes, r.name+": left out, as no port is known to have an address")
			continue
		}
		t.hosts = append(t.hosts, r)
	}
	t.prober = unique(taken, "prober")
	t.wire(wiring)
	if t.placeProber(); len(t.targets) == 0 {
		return nil, errNothing
	}
	t.copyNeighbors()
	t.Notes = append(t.Notes, t.hostNotes()...)
	t.YAML = t.write()
	var err error
	if t.Scenario, err = sim.Parse("the twin", []byte(t.YAML)); err != nil {
		return nil, fmt.Errorf("a lab cannot hold these hosts: %w", err)
	}
	return t, nil
}

// hostNotes says once what is true of several hosts.
func (t *Twin) hostNotes() []string {
	var all notes
	for _, r := range t.hosts {
		for _, line := range r.notes.lines() {
			all.add(line, r.name)
		}
	}
	lines := make([]string, len(all.order))
	for i, line := range all.order {
		lines[i] = few(all.items[line]) + ": " + line
	}
	return lines
}

// notes gathers things under the reason why they differ in the twin.
type notes struct {
	order []string
	items map[string][]string
}

func (n *notes) add(reason string, items ...string) {
	if n.items == nil {
		n.items = map[string][]string{}
	}
	if _, ok := n.items[reason]; !ok {
		n.order = append(n.order, reason)
	}
	n.items[reason] = append(n.items[reason], items...)
}

func (n *notes) lines() []string {
	lines := slices.Clone(n.order)
	for i, reason := range n.order {
		if items := n.items[reason]; len(items) > 0 {
			lines[i] += ": " + few(items)
		}
	}
	return lines
}

func few(items []string) string {
	const most = 6
	if items = slices.Compact(slices.Clone(items)); len(items) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
	}
	return strings.Join(items, ", ")
}

var odd = regexp.MustCompile(`[^A-Za-z0-9_.-]+`)

func plainName(name string) string {
	const longest = 56 // leaves room for a number
	name = strings.TrimLeft(odd.ReplaceAllString(name, "-"), "_.-")
	if name == "" {
		return "host"
	}
	return name[:min(len(name), longest)]
}

func unique(taken map[string]bool, base string) string {
	name := base
	for n := 2; taken[name]; n++ {
		name = fmt.Sprintf("%s-%d", base, n)
	}
	taken[name] = true
	return name
}
