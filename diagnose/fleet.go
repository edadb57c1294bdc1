package diagnose

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/list"
	"github.com/arpflux/arpflux/internal/words/nodeset"
)

// maxAnswers is how many rows a fleet keeps before it keeps only the first for each address.
const maxAnswers = 4096

// Fleet gathers the saved reports of many nodes, for one verdict with any other evidence. Its memory
// follows the number of addresses, not that of reports. The zero value is ready to use.
type Fleet struct {
	first     Report
	reports   int
	unsettled bool
	verdicts  map[string]Verdict
	missing   map[string]string // why each gave no report
	ownNames  map[string]string // what each node calls itself
	aliases   map[string]bool   // names of snapshots that go by their reports' names

	sightings   []*adopted
	index       map[adoptedKey]*adopted
	reach       reach
	probed      map[netip.Addr]bool // answered in a probe, or tested by its own node
	answers     []Answer
	predictions []Prediction
	predicted   map[netip.Addr]string // by which node; empty if by several
	holders     map[netip.Addr]string // the same, by the nodes' own addresses
	checked     map[netip.Addr][]offer
	connections []Connection
	advice      map[string][]Advice // of the nodes that judged themselves
	coverage    Coverage
	untested    remarks
	remarks     remarks
	notes       []string // the remarks in words, once Judge is called
}

type adoptedKey struct {
	id       ID
	severity Severity
	basis    Basis
	address  netip.Addr
	node     string // if it is about the node that reported it
}

// adopted is a finding that some nodes reported.
type adopted struct {
	Finding
	nodes []string
}

func (f *Fleet) start() {
	if f.verdicts == nil {
		f.verdicts, f.missing, f.index = map[string]Verdict{}, map[string]string{}, map[adoptedKey]*adopted{}
		f.reach, f.ownNames, f.aliases, f.checked = newReach(), map[string]string{}, map[string]bool{}, map[netip.Addr][]offer{}
		f.probed, f.holders = map[netip.Addr]bool{}, map[netip.Addr]string{}
		f.predicted, f.advice = map[netip.Addr]string{}, map[string][]Advice{}
	}
}

// Expect says that a node should have a report or a snapshot, and why it may have none.
func (f *Fleet) Expect(node, why string) {
	f.start()
	f.missing[node] = cmp.Or(f.missing[node], why)
}

// Add takes the report that a node made.
func (f *Fleet) Add(node string, r Report) {
	f.start()
	if f.reports++; f.reports == 1 {
		f.first = r
	}
	f.account(node, r)
	f.ownNames[node] = cmp.Or(f.ownNames[node], r.Node)
	for _, a := range r.NodeAddresses {
		if other, seen := f.holders[a]; !seen {
			f.holders[a] = node
		} else if other != node {
			f.holders[a] = ""
		}
	}
	// A node may know itself by another name than the fleet does, and a peer by its own.
	own := func(host string) string {
		if host != "" && host == r.Node {
			return node
		}
		return host
	}
	for _, finding := range r.Findings {
		host := finding.Host
		if len(r.NodeAddresses) == 0 || !finding.Address.IsValid() || finding.ID == NonRDMARoute || finding.Basis == BasisPredicted && len(r.Predictions) > 0 ||
			slices.Contains(r.NodeAddresses, finding.Address) {
			host = own(host)
		}
		f.adopt(node, finding, host)
	}
	settled := r.Node != "" && r.Verdict != VerdictInconclusive
	for _, a := range r.Answers {
		heard := len(a.Responders) > 0
		if settled && heard && a.Requests > 0 {
			f.probed[a.Address] = true
		}
		if first := heard && f.reach.hear(node, a.Address); first || len(f.answers) < maxAnswers {
			a.Via = node + " " + a.Via
			f.answers = append(f.answers, a)
		}
	}
	f.reach.addPorts(node, r.Answers)
	for _, p := range r.Predictions {
		switch mine := p.Host != "" && p.Host == r.Node; {
		case mine && r.Coverage.Frames == 0 && slices.Contains(p.Answering, p.Port):
			f.checked[p.Address] = append(f.checked[p.Address], offer{node, p.Port})
		case mine && r.Coverage.Frames > 0 && settled && p.Shared:
			f.probed[p.Address] = true
		}
		p.Host = own(p.Host)
		if other, seen := f.predicted[p.Address]; !seen {
			f.predictions, f.predicted[p.Address] = append(f.predictions, p), p.Host
		} else if other != p.Host {
			f.predicted[p.Address] = ""
		}
	}
	for _, a := range r.Advice {
		if a.Where != "" && a.Where == r.Node && len(r.Predictions) > 0 {
			a.Where = node
			f.advice[node] = append(f.advice[node], a)
		}
	}
	f.connections = append(f.connections, r.Connections...)
	c := &f.coverage
	c.Frames, c.Drops = c.Frames+r.Coverage.Frames, c.Drops+r.Coverage.Drops
	c.ARP, c.ND, c.CM = c.ARP+r.Coverage.ARP, c.ND+r.Coverage.ND, c.CM+r.Coverage.CM
	if r.Node == "" {
		node = ""
	}
	f.untested.add(node, r.Coverage.Untested)
	f.remarks.add(node, r.Notes)
}

// holder is the node that has an address, by its own report.
func (f *Fleet) holder(a netip.Addr) string { return cmp.Or(f.predicted[a], f.holders[a]) }

func (f *Fleet) adopt(node string, finding Finding, host string) {
	key := adoptedKey{finding.ID, finding.Severity, finding.Basis, finding.Address, ""}
	finding.Host = host
	switch {
	case finding.ID == NonRDMARoute || finding.ID == WrongNeighbor && finding.Basis == BasisObserved && len(finding.Citations) == 0:
		key.node = node
		if finding.ID == NonRDMARoute {
			finding.Host = cmp.Or(host, node)
		}
	case !finding.Address.IsValid():
		key.node = host
	}
	a := f.index[key]
	if a == nil {
		a = &adopted{Finding: finding}
		f.index[key], f.sightings = a, append(f.sightings, a)
	}
	a.Host, a.nodes = cmp.Or(a.Host, finding.Host), append(a.nodes, node)
}

// Judge reaches one verdict on the reports and ev. A single report alone comes back as it was.
func (f *Fleet) Judge(ev evidence.Evidence) Report {
	f.start()
	if f.reports == 1 && len(f.missing) == 0 && len(ev.Hosts) == 0 && ev.Coverage.Frames+len(ev.Coverage.Untested)+len(ev.Coverage.Notes) == 0 {
		return f.first
	}
	f.coverage.Untested, f.notes = f.untested.lines(), f.remarks.lines()
	ev.Hosts = f.underTheirNames(ev.Hosts)
	return judge(ev, f)
}

// savedAnswers names the rows of saved reports after the hosts that are known now.
func (t *trial) savedAnswers() []Answer {
	return list.Map(t.fleet.answers, func(a Answer) Answer {
		a.Host = cmp.Or(t.nodeWith(a.Address), a.Host)
		a.Responders = list.Map(a.Responders, func(r Responder) Responder {
			if p, ok := t.known.portOf(r.HWAddr); ok {
				r.Host, r.Port = p.host.Name, p.port.Name
			}
			return r
		})
		return a
	})
}

func (t *trial) savedPredictions() []Prediction {
	return slices.DeleteFunc(slices.Clone(t.fleet.predictions), func(p Prediction) bool { return len(t.known.byAddress[p.Address]) > 0 })
}

// groups folds the findings of one kind over their hosts.
func groups(findings []Finding) []Group {
	type class struct {
		id       ID
		severity Severity
	}
	out := []Group{}
	hosts := map[class][]string{}
	for _, f := range findings {
		if n := len(out); n == 0 || out[n-1].ID != f.ID || out[n-1].Severity != f.Severity {
			out = append(out, Group{ID: f.ID, Severity: f.Severity})
		}
		if out[len(out)-1].Findings++; f.Host != "" {
			hosts[class{f.ID, f.Severity}] = append(hosts[class{f.ID, f.Severity}], f.Host)
		}
	}
	for i, g := range out {
		out[i].Hosts = nodeset.Fold(hosts[class{g.ID, g.Severity}])
	}
	return out
}
