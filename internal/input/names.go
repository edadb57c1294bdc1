package input

import (
	"fmt"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/evidence"
)

// maxHeld is how many reports wait for their names. Namesakes have shown themselves by then.
const maxHeld = 128

// nodeInPath is what a file's path says of its node: gpu07.json, gpu07/report.json, report.json.gpu07.
func nodeInPath(source string) string {
	name := filepath.Base(source)
	for _, ending := range []string{".gz", ".zst", ".json", ".txt", ".log", ".out", ".err", ".report", ".probe", ".check", ".snapshot"} {
		name = strings.TrimSuffix(name, ending)
	}
	if _, node, copied := strings.Cut(name, ".json."); copied { // by clush --rcopy
		return node
	}
	folder := filepath.Base(filepath.Dir(source))
	if slices.Contains([]string{"snapshot", "report", "probe", "check", "stdout", "stderr"}, name) && strings.Trim(folder, `./\`) != "" {
		return folder
	}
	return name
}

// member is an input whose own name may be another's too, as in network namespaces of one machine.
type member struct {
	name    string
	label   string   // its file or task
	marks   []string // inputs of one name that share a mark are of one node
	address netip.Addr
}

// tellApart gives each member its own name if only one node has that, and otherwise its node's
// label, or failing that an address.
func tellApart(members []member) []string {
	type key struct{ name, text string }
	first := make([]int, len(members)) // of each member's node
	byMark, nodes, labels := map[key]int{}, map[string]int{}, map[key]int{}
	for i, m := range members {
		first[i] = i
		for _, mark := range m.marks {
			if j, seen := byMark[key{m.name, mark}]; seen {
				first[i] = j
			}
		}
		for _, mark := range m.marks {
			byMark[key{m.name, mark}] = first[i]
		}
		if first[i] == i {
			nodes[m.name]++
			labels[key{m.name, m.label}]++
		}
	}
	names := make([]string, len(members))
	for i := range members {
		switch m := members[first[i]]; {
		case nodes[m.name] == 1 || m.label == "":
			names[i] = m.name
		case labels[key{m.name, m.label}] > 1 && m.address.IsValid():
			names[i] = m.name + "/" + m.address.String()
		default:
			names[i] = m.label
		}
	}
	return names
}

// RenameNamesakes calls different hosts that share a name after their files.
func RenameNamesakes(hosts []evidence.Host) {
	labels := make([]string, len(hosts))
	for i, h := range hosts {
		labels[i] = nodeInPath(h.Source)
	}
	renameHosts(hosts, labels)
}

func renameHosts(hosts []evidence.Host, labels []string) {
	members := make([]member, len(hosts))
	for i, h := range hosts {
		m := member{name: h.Name, label: labels[i]}
		for _, p := range h.Ports {
			if p.HWAddr.IsUnicast() {
				m.marks = append(m.marks, string(p.HWAddr.Bytes()))
			}
			for _, a := range p.Addresses {
				if !m.address.IsValid() && a.Prefix.Addr().IsGlobalUnicast() {
					m.address = a.Prefix.Addr()
				}
			}
		}
		members[i] = m
	}
	for i, name := range tellApart(members) {
		hosts[i].Name = name
	}
}

// heldReport waits until it is known whether other nodes have its name.
type heldReport struct {
	diagnose.Report
	label string
}

// nameAll settles the names of the snapshots, and then those of the reports.
func (s *session) nameAll() {
	type holding struct {
		name    string
		address netip.Addr
	}
	before := make([]string, len(s.hosts))
	for i, h := range s.hosts {
		before[i] = h.Name
	}
	renameHosts(s.hosts, s.labels)
	renamed := map[holding]string{} // empty if several hosts have the address
	for i, h := range s.hosts {
		if h.Name == before[i] {
			continue
		}
		for _, p := range h.Ports {
			for _, a := range p.Addresses {
				key := holding{before[i], a.Prefix.Addr()}
				if other, seen := renamed[key]; !seen {
					renamed[key] = h.Name
				} else if other != h.Name {
					renamed[key] = ""
				}
			}
		}
	}
	s.release(func(r diagnose.Report) string {
		for _, a := range r.NodeAddresses {
			if name := renamed[holding{r.Node, a}]; name != "" {
				return name
			}
		}
		return ""
	})
}

// release hands the held reports to the fleet, under the name of their snapshot where they have one.
func (s *session) release(snapshotName func(diagnose.Report) string) {
	members := make([]member, len(s.held))
	for i, r := range s.held {
		members[i] = member{name: r.Node, label: r.label, marks: []string{r.label}}
		if len(r.NodeAddresses) > 0 {
			members[i].marks, members[i].address = []string{fmt.Sprint(r.NodeAddresses)}, r.NodeAddresses[0]
		}
	}
	for i, name := range tellApart(members) {
		r := s.held[i]
		if known := snapshotName(r.Report); known != "" {
			name = known
		} else if name == r.Node && s.namesakes[name] {
			name = r.label
		}
		s.namesakes[r.Node] = s.namesakes[r.Node] || name != r.Node
		s.fleet.Add(name, r.Report)
	}
	s.held = nil
}
