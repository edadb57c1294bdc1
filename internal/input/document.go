package input

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"runtime"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/input/snapshot"
	"github.com/arpflux/arpflux/internal/input/stream"
)

// documentsPerProcessor is how many documents may be in decoding for each processor. It keeps them
// all busy, and bounds the memory that waits.
const documentsPerProcessor = 4

// document is a snapshot or a saved report. Exactly one field is set.
type document struct {
	host   *evidence.Host
	report *diagnose.Report
}

// decoded is what came of some JSON text: documents, or else an error.
type decoded struct {
	src       *source
	nodes     []string // those that printed it; empty if it had no prefix or heading
	documents []document
	err       error
}

// startDecoding decodes JSON in the background, which is most of the work on a fleet. The results
// are taken in the order in which they were started.
func (g *gathering) startDecoding(src *source, nodes []string, data []byte) {
	where := src.path
	if len(nodes) > 0 {
		where = fmt.Sprintf("%s (%s)", src.path, nodes[0])
	}
	result := make(chan decoded, 1)
	go func() {
		documents, err := decodeAll(where, data)
		result <- decoded{src: src, nodes: nodes, documents: documents, err: err}
	}()

	g.decoding = append(g.decoding, result)
	if len(g.decoding) > documentsPerProcessor*runtime.GOMAXPROCS(0) {
		g.awaitOldest()
	}
}

// awaitDocuments takes all that is being decoded. It comes before any gap or report from elsewhere
// is added, so that those keep the order of the input.
func (g *gathering) awaitDocuments() {
	for len(g.decoding) > 0 {
		g.awaitOldest()
	}
}

func (g *gathering) awaitOldest() {
	result := <-g.decoding[0]
	g.decoding = g.decoding[1:]

	if result.err != nil {
		g.addFailure(result.err)
		if len(result.nodes) == 0 {
			result.src.failed = true
		}
	}
	for _, doc := range result.documents {
		if doc.host != nil {
			g.addSnapshot(result.src, result.nodes, *doc.host)
		} else {
			g.addReport(result.src, result.nodes, *doc.report)
		}
	}
}

// decodeAll decodes data as one document, or else as documents with other text among them. If that
// fails too, it gives the first error, whose line numbers are those of data.
func decodeAll(where string, data []byte) ([]document, error) {
	doc, firstErr := decode(where, data)
	if firstErr == nil {
		return []document{doc}, nil
	}
	if json.Valid(data) {
		return nil, firstErr
	}

	var documents []document
	for _, part := range stream.Documents(data) {
		doc, err := decode(where, part)
		if err != nil {
			return nil, firstErr
		}
		documents = append(documents, doc)
	}
	if len(documents) == 0 {
		return nil, firstErr
	}
	return documents, nil
}

func decode(where string, data []byte) (document, error) {
	if isReport(data) {
		r, err := parseReport(data)
		if err != nil {
			return document{}, fmt.Errorf("cannot read the report in %q: %w", where, err)
		}
		return document{report: &r}, nil
	}
	h, err := snapshot.Parse(data)
	if err != nil {
		return document{}, fmt.Errorf("cannot read %q: %w", where, err)
	}
	return document{host: &h}, nil
}

// isReport goes by the schema, which comes first unless a tool has sorted the keys.
func isReport(data []byte) bool {
	schema := []byte(`"arpflux.report/`)
	start := data[:min(len(data), 256)]
	if bytes.Contains(start, schema) {
		return true
	}
	return !snapshot.Is(start) && bytes.Contains(data, schema)
}

// addSnapshot takes a host under the name that the fleet's own tool gave, or else under its own.
func (g *gathering) addSnapshot(src *source, nodes []string, h evidence.Host) {
	g.inputsRead++
	g.roll.noteDocument(src, nodes, h.Name, snapshotKind)

	prefix := g.prefixesOf(src, nodes, h.Name)[0]
	label := labelOf(src.path, prefix)
	if label == "" {
		h.Name = cmp.Or(prefix, h.Name)
	} else {
		h.Name = cmp.Or(h.Name, label)
	}
	h.Source = src.path

	g.pool.Share(&h)
	g.hosts = append(g.hosts, h)
	g.labels = append(g.labels, label)
}

// addReport takes a report under the name that the fleet's own tool gave, or else under its own. If
// its own name may be another node's too, the report is held until that is known.
func (g *gathering) addReport(src *source, nodes []string, r diagnose.Report) {
	g.inputsRead++
	g.reportsRead++
	g.roll.noteDocument(src, nodes, r.Node, reportKind)

	for _, prefix := range g.prefixesOf(src, nodes, r.Node) {
		label := labelOf(src.path, prefix)
		switch {
		case label == "":
			g.fleet.Add(prefix, r)
		case r.Node == "":
			g.fleet.Add(label, r)
		case labelConfirmsName(label, r):
			g.fleet.Add(r.Node, r)
		default:
			g.hold(r, label)
		}
	}
}
