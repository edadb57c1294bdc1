package convert

import "github.com/arpflux/arpflux/internal/words/few"

// notes gathers things under the reason why they differ in the twin, so that each reason is given
// once. The zero value is empty and ready for use.
type notes struct {
	reasons []string // In the order in which they first came.
	items   map[string][]string
}

func (n *notes) add(reason string, items ...string) {
	if n.items == nil {
		n.items = map[string][]string{}
	}
	if _, known := n.items[reason]; !known {
		n.reasons = append(n.reasons, reason)
	}
	n.items[reason] = append(n.items[reason], items...)
}

// lines gives "reason: items" for each reason.
func (n *notes) lines() []string {
	var lines []string
	for _, line := range n.reasons {
		if items := n.items[line]; len(items) > 0 {
			line += ": " + few.Join(items)
		}
		lines = append(lines, line)
	}
	return lines
}

// hostNotes gives "hosts: note", so that what is true of several hosts is said once.
func (t *Twin) hostNotes() []string {
	var hostsByNote notes
	for _, h := range t.Hosts {
		for _, note := range h.notes.lines() {
			hostsByNote.add(note, h.Name)
		}
	}
	var lines []string
	for _, note := range hostsByNote.reasons {
		lines = append(lines, few.Join(hostsByNote.items[note])+": "+note)
	}
	return lines
}
