package input

import (
	"strings"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/input/paste/line"
	"github.com/arpflux/arpflux/internal/input/stream"
	"github.com/arpflux/arpflux/internal/words/nodeset"
)

// pasteRoll finds the nodes that failed where clush, pdsh, srun or a loop ran plain commands such as ip.
// It takes no line, and gives no evidence.
type pasteRoll struct {
	failures []stream.Failure
	nodes    int // in failures
}

func (p *pasteRoll) Take(l line.Line) bool {
	if !stream.MayBeFailure(l.Text) || p.nodes >= nodeset.MaxNodes {
		return false
	}
	if f, ok := stream.ParseFailure(l.Text); ok {
		p.failures = append(p.failures, f)
		p.nodes += len(f.Nodes) + len(f.Tasks)
	}
	return false
}

func (*pasteRoll) Evidence() evidence.Evidence { return evidence.Evidence{} }

// call names the nodes that failed beside those that were listed. With no listing, the messages are
// those of some job, and no fleet was asked.
func (p *pasteRoll) call(g *gathering, hosts []evidence.Host) {
	listed := map[string]bool{}
	hasTasks := false
	for _, h := range hosts {
		listed[nodeset.Short(h.Name)] = true
		hasTasks = hasTasks || strings.HasPrefix(h.Name, pastedTask)
	}

	var unfinished nodeFailures
	for _, f := range p.failures {
		if len(hosts) == 0 || (len(f.Tasks) > 0 && !hasTasks) {
			continue
		}
		tasksListed := len(f.Tasks) > 0
		for _, task := range f.Tasks {
			tasksListed = tasksListed && listed[pastedTask+task]
		}
		for _, node := range f.Nodes {
			why := withoutNode(f.Reason, node)
			switch {
			case !tasksListed && !listed[nodeset.Short(node)]:
				g.fleet.Expect(node, why)
			case !f.RanToEnd: // Otherwise grep may only have found nothing, which the listings show.
				unfinished.add(node, why)
			}
		}
	}
	g.addFailures(unfinished)
}

// pastedTask starts the name that package paste gives a task of srun.
const pastedTask = "task "
