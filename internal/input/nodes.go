package input

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/arpflux/arpflux/internal/input/stream"
	"github.com/arpflux/arpflux/internal/words/nodeset"
)

// readNodes reads the output of many nodes, as clush, pdsh, srun or a shell's loop prints it.
func (g *gathering) readNodes(ctx context.Context, src *source, r io.Reader) error {
	summary := g.split(ctx, src, r, "")
	if summary.Empty {
		return fmt.Errorf("%q mentions a snapshot or report, but holds no whole one; save it again", src.path)
	}
	return nil
}

// split takes the documents and brief lines of a stream, and puts its nodes on the roll. The lines that
// name no node are those of speaker, which is empty if that is unknown.
func (g *gathering) split(ctx context.Context, src *source, r io.Reader, speaker string) stream.Summary {
	summary := stream.Split(ctx, r, schemas, speaker, func(nodes []string, document []byte) {
		g.startDecoding(src, nodes, document)
	})
	// One node's document is left to decode beside the next node's.
	if speaker == "" || !summary.IsPlain() {
		g.awaitDocuments()
	}

	if summary.Incomplete {
		g.addGap(fmt.Sprintf("the rest of %s: it was interrupted, unreadable or beyond a limit", src.path))
	}
	if summary.Stopped != "" {
		g.addGap(fmt.Sprintf("any further nodes of %s: %s", src.path, summary.Stopped))
	}
	var failures nodeFailures
	for _, out := range summary.Outputs {
		g.addOutput(src, out)
		for _, node := range out.Nodes {
			failures.add(cmp.Or(labelOf(src.path, node), node), withoutNode(out.Failure, node))
		}
	}
	g.addFailures(failures)
	if len(summary.Cut) > 0 {
		g.addGap(fmt.Sprintf("part of %s: the output of %s is cut short", src.path, nodeset.Fold(summary.Cut)))
	}
	return summary
}

// addOutput takes the brief lines of some nodes, and puts the nodes on the roll.
func (g *gathering) addOutput(src *source, out stream.Output) {
	if len(out.Nodes) > 0 && src.undecoded[out.Nodes[0]] {
		out.Reason = "its output is damaged"
	}
	if out.Task != "" && out.Reason != "" {
		g.addFailedTask(src, out)
	}
	for _, line := range out.Briefs {
		savedReport(parseBrief(line)).addTo(g, src, out.Nodes)
	}
	for _, node := range out.Nodes {
		if !stream.IsTask(node) {
			g.fleet.Expect(node, withoutNode(out.Reason, node))
		}
	}
}

// addFailedTask accounts for a task of srun whose node is unknown. If the user listed the nodes, it
// is one of those, and would count twice as a missing node of its own.
func (g *gathering) addFailedTask(src *source, out stream.Output) {
	if len(g.expected) == 0 {
		g.fleet.Expect(taskName(out.Task), out.Reason)
	} else {
		g.addGap(fmt.Sprintf("task %s of %s: %s", out.Task, src.path, out.Reason))
	}
}

// nodeFailures has the nodes that gave a result and failed too, by why they failed.
type nodeFailures struct {
	reasons []string // as they first appeared
	nodes   map[string][]string
}

// add does nothing if there is no reason.
func (f *nodeFailures) add(node, why string) {
	if why == "" {
		return
	}
	if f.nodes == nil {
		f.nodes = map[string][]string{}
	}
	if f.nodes[why] == nil {
		f.reasons = append(f.reasons, why)
	}
	f.nodes[why] = append(f.nodes[why], node)
}

// addFailures leaves the verdict open, as what such a node did not finish may have shown a fault.
func (g *gathering) addFailures(f nodeFailures) {
	for _, why := range f.reasons {
		g.awaitDocuments()
		g.addGap(fmt.Sprintf("what %s did not finish: %s", nodeset.Fold(f.nodes[why]), why))
	}
}
