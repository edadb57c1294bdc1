package diagnose

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/evidence"
)

// maxEvidence bounds a finding's lines of proof. More views of the same fault add nothing.
const maxEvidence = 12

// trial is one Judge call's facts and what the rules have made of them so far.
type trial struct {
	*facts
	findings    []Finding
	index       map[findingKey]int
	byHost      map[hostKey]int
	refs        map[findingKey][]evidence.Ref
	predictions []Prediction
	stale       map[string][]netip.Addr // wrong neighbour entries, by the host that has them
	fleet       *Fleet
	untested    []string
	notes       []string
	unsettled   bool // something seen may be a fault, and cannot be judged
}

type findingKey struct {
	id      ID
	address netip.Addr
}

// hostKey stands for a finding that is about a host and no address.
type hostKey struct {
	id   ID
	host string
}

// report adds f, as an observed fault unless it says otherwise. One about the same address
// merges with the earlier one, and the graver of the two sets the wording.
// Without refs, all frames that concern the address are cited.
func (t *trial) report(f Finding, refs ...evidence.Ref) {
	f.Severity, f.Basis = cmp.Or(f.Severity, SeverityFault), cmp.Or(f.Basis, BasisObserved)
	key := findingKey{f.ID, f.Address}
	if len(refs) > 0 && len(t.refs[key]) < 2*maxCited {
		t.refs[key] = append(t.refs[key], refs...)
	}
	i, seen := t.index[key]
	if !f.Address.IsValid() {
		i, seen = t.byHost[hostKey{f.ID, f.Host}]
	}
	if !seen {
		i = len(t.findings)
		if t.index[key] = i; !f.Address.IsValid() {
			t.byHost[hostKey{f.ID, f.Host}] = i
		}
		t.findings = append(t.findings, Finding{Evidence: []string{}})
	}
	old := t.findings[i]
	lines, ports := merge(old.Evidence, f.Evidence...), merge(old.HWAddrs, f.HWAddrs...)
	if seen && (old.Severity == SeverityFault || f.Severity != SeverityFault) {
		f = old
	}
	f.Evidence, f.HWAddrs = lines[:min(len(lines), maxEvidence)], ports
	slices.SortFunc(f.HWAddrs, evidence.HWAddr.Compare)
	t.findings[i] = f
}

// merge appends the items that s lacks.
func merge[T comparable](s []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(s, item) {
			s = append(s, item)
		}
	}
	return s
}
