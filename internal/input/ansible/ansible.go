// Package ansible takes apart what Ansible prints: ad-hoc results, playbooks and their recap, and the
// files of --tree. It gives what each host printed, and does not look at what that is.
//
//	header.go  the line with which each result starts
//	reader.go  the lines that follow it, and those between results
//	value.go   the output within a result's JSON or YAML
//	saved.go   results that are saved as one JSON document
package ansible

import (
	"bytes"
	"slices"
	"strings"

	"github.com/arpflux/arpflux/internal/input/termlog"
)

// Status is how a task ended on a host.
type Status uint8

// The statuses.
const (
	Succeeded Status = iota // whether or not anything changed
	Skipped
	Failed
	Unreachable
)

// Result is what one task, or one item of its loop, came to on one host.
type Result struct {
	Host    string
	Status  Status
	Message string   // Ansible's own, if the task did not succeed; it may be empty
	Outputs []Output // none unless Ansible showed them
	Damaged bool     // its JSON or YAML is cut short, or cannot be decoded
}

// Output is what a command printed, or some text that a task showed.
type Output struct {
	Command string // empty if the result does not say
	Exit    int    // 0 also if the result does not say
	Stdout  string
	Stderr  string
	// FirstLine and LastLine are where it stands. They are equal if Ansible put it all on one line.
	FirstLine, LastLine int
	Margin              string // the marks with which mail quoted it
}

// Recap is a host's line under PLAY RECAP. It does not count failures that were ignored or rescued.
type Recap struct {
	Host                string
	Failed, Unreachable bool
}

// Listener hears the parts of a text in their order.
type Listener interface {
	Result(Result)
	Recap(Recap)
	// Other takes a line that is neither Ansible's nor a host's, such as a prompt.
	Other(number int, line string)
}

// clues are parts of Ansible's lines. They start with rare bytes, so other text is soon ruled out.
var clues = []string{
	"| rc=", "| SUCCESS", "| CHANGED", "! =>", "!: ", "] => ", "=> (item", "TASK [", "PLAY ", "unreachable=",
}

func hasClue(text []byte) bool {
	return slices.ContainsFunc(clues, func(clue string) bool { return bytes.Contains(text, []byte(clue)) })
}

// Is reports whether text that starts with head has a line that only Ansible prints.
func Is(head []byte) bool {
	if !hasClue(head) {
		return false
	}
	var log termlog.Log
	for raw := range bytes.Lines(head) {
		_, line := unwrap(&log, bytes.TrimSuffix(raw, []byte("\n")))
		line = strings.TrimSpace(line)
		h, isHeader := parseHeader(line)
		if (isHeader && h.form != bare) || isTitle(line) || recapLine().MatchString(line) {
			return true
		}
	}
	return false
}

// unwrap gives the marks with which mail quoted a line, and the line as Ansible printed it, with any indent.
func unwrap(log *termlog.Log, raw []byte) (margin, text string) {
	line := string(log.Visible(raw))
	text = line
	for strings.HasPrefix(text, ">") {
		text = strings.TrimPrefix(text[1:], " ")
	}
	margin = line[:len(line)-len(text)]

	// A log may have been quoted or indented as a whole.
	unindented := strings.TrimLeft(text, " ")
	if len(unindented) == len(line) {
		return "", line
	}
	if logged := log.Text(unindented); logged != unindented {
		text = text[:len(text)-len(unindented)] + logged
	}
	return margin, text
}
