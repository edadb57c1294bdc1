package input

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/internal/input/stream"
	"github.com/arpflux/arpflux/internal/words/nodeset"
)

// A node has up to three names:
//
//   - Its prefix is what clush or pdsh put before its lines. The user knows it by that, so it wins.
//   - Its own name is the one in its snapshot or report.
//   - Its label comes from its file, or from its task under srun. It serves where the node has no
//     name of its own, or shares that with another node (namesakes.go).

var (
	// fileEndings come off a file's name in this order.
	fileEndings = []string{
		".gz", ".zst", ".json", ".txt", ".log", ".out", ".err", ".report", ".probe", ".check", ".snapshot",
	}
	// contentNames say what a file holds, and leave it to its folder to name the node.
	contentNames = []string{"snapshot", "report", "probe", "check", "stdout", "stderr"}
)

// nodeInPath is what a file's path says of its node. It is gpu07 for each of gpu07.json,
// gpu07/report.json and report.json.gpu07.
func nodeInPath(path string) string {
	name := filepath.Base(path)
	for _, ending := range fileEndings {
		name = strings.TrimSuffix(name, ending)
	}
	if _, node, found := strings.Cut(name, ".json."); found { // clush --rcopy appends the node.
		return node
	}
	folder := filepath.Base(filepath.Dir(path))
	folderHasName := strings.Trim(folder, `./\`) != ""
	if folderHasName && slices.Contains(contentNames, name) {
		return folder
	}
	return name
}

func taskName(task string) string { return "task" + task }

// prefixesOf gives the prefixes of a document, or one empty prefix if it has none. Its file's name
// counts as a prefix if the user expects a node of that name, and none of the document's own.
func (g *gathering) prefixesOf(src *source, nodes []string, ownName string) []string {
	if len(nodes) > 0 {
		return nodes
	}
	inPath := nodeInPath(src.path)
	if ownName != "" && g.expected[inPath] && !g.expected[nodeset.Short(ownName)] {
		return []string{inPath}
	}
	return []string{""}
}

// labelOf is what to call a node if its own name will not do. It is empty if the prefix names the node.
func labelOf(path, prefix string) string {
	switch {
	case prefix == "":
		return nodeInPath(path)
	case stream.IsTask(prefix):
		return taskName(prefix)
	default:
		return ""
	}
}

// labelConfirmsName reports whether a report's label shows that its own name is the right one. For a
// report that lists no address, which could tell it from a namesake's, part of the label is enough.
func labelConfirmsName(label string, r diagnose.Report) bool {
	if label == r.Node {
		return true
	}
	withoutDomain, _, _ := strings.Cut(r.Node, ".")
	return len(r.NodeAddresses) == 0 && strings.Contains(label, withoutDomain)
}
