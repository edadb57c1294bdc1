package stream

import (
	"bytes"
	"regexp"
)

// The widths of the rules around a heading.
const (
	shortestRule = 8
	clushRule    = 15
	dshbakRule   = 16
)

// titleLine is a set of nodes, perhaps with their number: "gpu[01-04] (4)".
var titleLine = regexp.MustCompile(`^(\w[\w.,:@\[\]-]*)(?: \(\d+\))?$`)

// newHeadingStep makes the nodes in each heading the current channel, and takes the heading's rules.
func newHeadingStep(d *demux) step {
	var finder headings
	// dshbak takes the runner for a node, and puts its messages under a heading too. They get their
	// prefix back, which is empty under any other heading.
	runnerPrefix := ""
	return func(line []byte) ([]byte, bool) {
		title, isRule := finder.next(bytes.TrimLeft(line, " "))
		d.inHeading = finder.width > 0 && finder.opening == finder.width
		switch {
		case isRunner(title):
			runnerPrefix = title + ": "
			d.startBlock("")
		case title != "":
			runnerPrefix = ""
			d.startBlock(title)
		case runnerPrefix != "":
			line = append([]byte(runnerPrefix), line...)
		}
		return line, isRule
	}
}

// headings finds the three lines that clush -b and dshbak put above each output:
//
//	---------------
//	gpu[01-04] (4)
//	---------------
type headings struct {
	opening int    // the width of a rule that may have opened a heading; 0 if there is none
	title   string // the line after that rule; empty until it has come
	width   int    // of the rules of the last heading; 0 before the first
}

// next takes a line, and reports whether it is a rule. If the rule closes a heading, next gives the
// title too.
func (h *headings) next(line []byte) (string, bool) {
	if !isRule(line) {
		h.afterRule(line)
		return "", false
	}
	title := h.title
	if title == "" || !h.closes(len(line)) {
		h.opening = len(line)
		h.title = ""
		return "", true
	}
	*h = headings{width: len(line)}
	return title, true
}

// afterRule keeps a line that may be a title. Any other line shows that the rule opened no heading.
func (h *headings) afterRule(line []byte) {
	if h.opening > 0 && h.title == "" {
		if match := titleLine.FindSubmatch(line); match != nil {
			h.title = string(match[1])
			return
		}
	}
	h.opening = 0
	h.title = ""
}

// closes tells a heading from a banner's framed word, whose rules seldom have a heading's width.
func (h *headings) closes(width int) bool {
	switch {
	case width != h.opening:
		return false
	case isUsualWidth(width), width == h.width:
		return true
	default:
		return !isUsualWidth(h.width) && !IsWord(h.title)
	}
}

func isUsualWidth(width int) bool { return width == clushRule || width == dshbakRule }

func isRule(line []byte) bool {
	return len(line) >= shortestRule && len(bytes.TrimLeft(line, "-")) == 0
}
