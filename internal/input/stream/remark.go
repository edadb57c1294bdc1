package stream

import (
	"bytes"
	"regexp"
)

// maxRemark is how many bytes of a line are quoted as a reason.
const maxRemark = 200

// textReport is the first line of a report for people.
var textReport = regexp.MustCompile(`^(?:FAULT|OK|INCONCLUSIVE)  \S`)

// speaker is where a line comes from. A later one explains better why a node gave no result.
type speaker uint8

const (
	banner  speaker = iota // anything that is not known to be an error
	runner                 // clush, pdsh or srun, which know little but the exit status
	command                // what ran on the node, or tried to reach it
)

func speakerOf(line []byte) speaker {
	if errorMessage.Match(line) || textReport.Match(line) {
		return command
	}
	return banner
}

// remark is the line that best explains why a node gave no result. Its text is empty if the node
// said nothing.
type remark struct {
	text    string
	speaker speaker
}

// consider keeps the first line of the best speaker.
func (r *remark) consider(line []byte, from speaker) {
	better := r.text == "" || from > r.speaker
	if len(line) == 0 || !better {
		return
	}
	r.speaker = from
	r.text = quote(line)
	if textReport.Match(line) {
		r.text = "its report is text for people; run the command with --json"
	}
}

func quote(line []byte) string { return string(line[:min(len(line), maxRemark)]) }

// Reason gives the line of one node's output that best explains why it holds no result.
func Reason(output []byte) string {
	var r remark
	for line := range bytes.Lines(shown(output)) {
		line = bytes.TrimSpace(line)
		r.consider(line, speakerOf(line))
	}
	return r.text
}
