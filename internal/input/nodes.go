package input

import (
	"context"
	"fmt"
	"io"

	"github.com/arpflux/arpflux/internal/input/stream"
	"github.com/arpflux/arpflux/internal/words/nodeset"
)

// readNodes reads the output of many nodes, as clush, pdsh, srun or a shell's loop prints it.
func (g *gathering) readNodes(ctx context.Context, src *source, r io.Reader) error {
	summary := stream.Split(ctx, r, schemas, func(nodes []string, document []byte) {
		g.startDecoding(src, nodes, document)
	})
	g.awaitDocuments()

	if summary.Incomplete {
		g.addGap(fmt.Sprintf("the rest of %s: it was interrupted, unreadable or beyond a limit", src.path))
	}
	for _, out := range summary.Outputs {
		g.addOutput(src, out)
	}
	if len(summary.Cut) > 0 {
		g.addGap(fmt.Sprintf("part of %s: the output of %s is cut short", src.path, nodeset.Fold(summary.Cut)))
	}
	if summary.Empty {
		return fmt.Errorf("%q mentions a snapshot or report, but holds no whole one; save it again", src.path)
	}
	return nil
}

// addOutput takes the brief lines of some nodes, and puts the nodes on the roll.
func (g *gathering) addOutput(src *source, out stream.Output) {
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
