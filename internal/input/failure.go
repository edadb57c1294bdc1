package input

import (
	"bytes"
	"path/filepath"
	"regexp"
)

// complaint is what ssh, a shell, sudo or we print in place of a result.
var complaint = regexp.MustCompile(`^(?:\S+: +)?(?:(?:ssh|-?(?:ba|z|da)?sh|sudo|arpflux|slurmstepd|kex_exchange_identification): |` +
	`Permission denied \(|Host key verification failed|Connection (?:to \S+ closed|closed by|reset by|timed out))`)

// onlyComplaints reports whether text has nothing else, and whether clush, pdsh or srun spoke in it.
func onlyComplaints(text []byte) (only, byTool bool) {
	for line := range bytes.Lines(text) {
		switch line = bytes.TrimSpace(line); {
		case failure.Match(line):
			byTool = true
		case len(line) > 0 && !complaint.Match(line):
			return false, false
		}
	}
	return true, byTool
}

func everyNodeFailed(head []byte) bool {
	_, byTool := onlyComplaints(head)
	return byTool
}

// leftByFailure reports whether a node's file has nothing, or an error, in place of its output.
func leftByFailure(name string, head []byte) bool {
	const short = 512 // a shorter head is the whole file
	if len(head) >= short || bytes.ContainsAny(head, "{\x00") || isStream(head) {
		return false
	}
	only, _ := onlyComplaints(head)
	return only || filepath.Ext(name) == ".json"
}

func firstLine(text []byte) string {
	line, _, _ := bytes.Cut(bytes.TrimSpace(text), []byte("\n"))
	return string(bytes.TrimSpace(line[:min(len(line), 200)]))
}
