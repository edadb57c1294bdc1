package input

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/input/snapshot"
	"github.com/arpflux/arpflux/internal/words/nodeset"
)

// document decodes a snapshot or a report that the nodes printed; there are none for a file's.
func (s *session) document(source string, nodes []string, data []byte) {
	s.parallel(func() func() {
		take, err := s.decode(source, nodes, data)
		if err != nil && !json.Valid(data) {
			take, err = s.decodeAll(source, nodes, salvage(data), err)
		}
		if err != nil {
			return func() { s.fail(err); s.files[source].failed = s.files[source].failed || len(nodes) == 0 }
		}
		return take
	})
}

// decode runs beside others, so it leaves all changes to the function that it returns.
func (s *session) decode(source string, nodes []string, data []byte) (take func(), err error) {
	where := source
	if len(nodes) > 0 {
		where = fmt.Sprintf("%s (%s)", source, nodes[0])
	}
	if isReport(data) {
		r, err := parseReport(data)
		if err != nil {
			return nil, fmt.Errorf("cannot read the report in %q: %w", where, err)
		}
		return func() { s.report(source, nodes, r) }, nil
	}
	h, err := snapshot.Parse(data)
	if err != nil {
		return nil, fmt.Errorf("cannot read %q: %w", where, err)
	}
	return func() { s.host(source, nodes, h) }, nil
}

// decodeAll takes all the documents, or gives the error of their file, whose line numbers are right.
func (s *session) decodeAll(source string, nodes []string, documents [][]byte, ofFile error) (take func(), err error) {
	takes := make([]func(), len(documents))
	for i, document := range documents {
		if takes[i], err = s.decode(source, nodes, document); err != nil {
			break
		}
	}
	if err != nil || len(takes) == 0 {
		return nil, ofFile
	}
	return func() {
		for _, take := range takes {
			take()
		}
	}, nil
}

func isReport(data []byte) bool {
	return bytes.Contains(data[:min(len(data), 256)], []byte(`"arpflux.report/`)) ||
		!snapshot.Is(data[:min(len(data), 256)]) && bytes.Contains(data, []byte(`"arpflux.report/`))
}

func parseReport(data []byte) (diagnose.Report, error) {
	r := diagnose.Judge(evidence.Evidence{}) // so that no list which the file lacks is null
	r.Verdict = ""
	if err := json.Unmarshal(data, &r); err != nil {
		return r, fmt.Errorf("%w; save it again with --json", err)
	}
	if r.Schema != diagnose.Schema {
		return r, fmt.Errorf("its schema is %.40q, and this version reads %s; use a newer arpflux", r.Schema, diagnose.Schema)
	}
	faulty := false
	for _, f := range r.Findings {
		faulty = faulty || f.Severity == diagnose.SeverityFault
		if f.ID == "" || !slices.Contains([]diagnose.Severity{diagnose.SeverityFault, diagnose.SeverityWarning, diagnose.SeverityInfo}, f.Severity) {
			return r, fmt.Errorf("a finding has the ID %.40q and the severity %.40q; save it again with --json", f.ID, f.Severity)
		}
	}
	if known := r.Verdict == diagnose.VerdictOK || r.Verdict == diagnose.VerdictInconclusive; faulty && r.Verdict != diagnose.VerdictFault || !faulty && !known {
		return r, fmt.Errorf("its verdict, %.40q, does not follow from its findings; save it again with --json", r.Verdict)
	}
	return r, nil
}

// report files r under the name that the fleet's own tool gave, or else under its own.
func (s *session) report(source string, nodes []string, r diagnose.Report) {
	s.read++
	s.reports++
	s.gave(source, nodes, r.Node, true)
	if nodes = s.expectedAs(source, nodes, r.Node); len(nodes) == 0 {
		nodes = []string{""}
	}
	for _, node := range nodes {
		switch label := labelOf(source, node); {
		case label == "":
			s.fleet.Add(node, r)
		case r.Node == "":
			s.fleet.Add(label, r)
		case label == r.Node, len(r.NodeAddresses) == 0 && strings.Contains(label, strings.Split(r.Node, ".")[0]):
			s.fleet.Add(r.Node, r)
		default:
			if s.held = append(s.held, heldReport{r, label}); len(s.held) == maxHeld {
				s.release(func(diagnose.Report) string { return "" })
			}
		}
	}
}

// expectedAs gives a file's name as the prefix, if that is expected and the node's own name is not.
func (s *session) expectedAs(source string, prefixes []string, own string) []string {
	if len(prefixes) == 0 && own != "" && s.expected[nodeInPath(source)] && !s.expected[nodeset.Short(own)] {
		return []string{nodeInPath(source)}
	}
	return prefixes
}

// labelOf is what to call a node if its own name will not do. It is empty if the prefix names it.
func labelOf(source, prefix string) string {
	switch {
	case prefix == "":
		return nodeInPath(source)
	case isRank(prefix):
		return rankName(prefix)
	}
	return ""
}

func (s *session) host(source string, nodes []string, h evidence.Host) {
	s.read++
	h.Source = source
	s.gave(source, nodes, h.Name, false)
	label := nodeInPath(source)
	if nodes = s.expectedAs(source, nodes, h.Name); len(nodes) > 0 {
		if label = labelOf(source, nodes[0]); label == "" {
			h.Name = nodes[0]
		}
	}
	h.Name = cmp.Or(h.Name, label)
	s.hosts, s.labels = append(s.hosts, h), append(s.labels, label)
}

// brief reads the line of --brief. It does not say whose the faults are, so it blames nobody.
func (s *session) brief(source string, nodes []string, line string) {
	words := strings.Fields(line)
	r := diagnose.Judge(evidence.Evidence{})
	r.Verdict = diagnose.Verdict(strings.ToLower(words[0]))
	for _, word := range words[1:] {
		id, warning := strings.CutPrefix(word, "warning:")
		if !slices.Contains(diagnose.IDs(), diagnose.ID(id)) {
			continue
		}
		f := diagnose.Finding{
			ID: diagnose.ID(id), Severity: diagnose.SeverityFault, Basis: diagnose.BasisObserved, Evidence: []string{},
			Summary: "a brief line does not say on which host; collect --json to find out",
		}
		if warning {
			f.Severity = diagnose.SeverityWarning
		}
		r.Findings = append(r.Findings, f)
	}
	if r.Verdict == diagnose.VerdictFault && !slices.ContainsFunc(r.Findings, func(f diagnose.Finding) bool { return f.Severity == diagnose.SeverityFault }) {
		r.Verdict = diagnose.VerdictInconclusive
	}
	s.report(source, nodes, r)
}
