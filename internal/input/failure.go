package input

import (
	"bytes"
	"regexp"
	"strings"
)

var (
	// What clush, pdsh and srun say of a node that failed.
	failure     = regexp.MustCompile(`^(?:clush|pdsh@\S+|srun: error): (\S+?)(?: \(\d+\))?: (.+)`)
	failedTasks = regexp.MustCompile(`^tasks? ([\d,-]+): (.+)`)
	// What ssh, a shell, sudo or we print in place of a result.
	complaint = regexp.MustCompile(`^(\S+: +)?(?:(?:ssh|-?(?:ba|z|da)?sh|sudo|arpflux|slurmstepd|kex_exchange_identification): |` +
		`Permission denied \(|Host key verification failed|Connection (?:to \S+ closed|closed by|reset by|timed out))`)
	unreachable = regexp.MustCompile(`^ssh: (?:connect to host|Could not resolve hostname) ([\w.-]+)`)
	// The first line of a report for people, alone and under a node's name.
	textReport      = regexp.MustCompile(`^(?:FAULT|OK|INCONCLUSIVE)  \S`)
	namedTextReport = regexp.MustCompile(`(?m)^(?: *[\w.,\[\]-]+: |-{8,}\n)(?:FAULT|OK|INCONCLUSIVE)  \S`)
)

// weight is how well a line may explain why a node gave no result.
type weight uint8

const (
	byBanner weight = iota
	byRunner
	byNode
)

// remark is the first of a node's weightiest lines.
type remark struct {
	text   string
	weight weight
}

func weigh(line []byte) weight {
	if complaint.Match(line) || textReport.Match(line) {
		return byNode
	}
	return byBanner
}

func (r *remark) hear(line []byte, w weight) {
	if len(line) == 0 || r.text != "" && w <= r.weight {
		return
	}
	if *r = (remark{string(line[:min(len(line), 200)]), w}); textReport.Match(line) {
		r.text = "its report is text for people; run the command with --json"
	}
}

// anonymous takes a node's name out of what it said, so that nodes which failed alike fold together.
func anonymous(said, node string) string {
	words := strings.Split(said, " ")
	for i, word := range words {
		if strings.Trim(word, `:.,'"`) == node || strings.HasSuffix(word, "@"+node+":") {
			words[i] = strings.Replace(word, node, "NODE", 1)
		}
	}
	return strings.Join(words, " ")
}

// onlyComplaints reports whether text has nothing else, and whether it names a node that failed.
func onlyComplaints(text []byte) (only, named bool) {
	for line := range bytes.Lines(text) {
		line = bytes.TrimSpace(line)
		m := complaint.FindSubmatch(line)
		if m == nil && len(line) > 0 && !failure.Match(line) {
			return false, false
		}
		named = named || len(line) > 0 && (m == nil || !isWord(strings.TrimRight(string(m[1]), ": ")))
	}
	return true, named
}

func everyNodeFailed(head []byte) bool {
	_, named := onlyComplaints(head)
	return named
}

// hasTextReports reports whether nodes were asked without --json.
func hasTextReports(head []byte) bool {
	return bytes.Contains(head, []byte("Not tested:")) && namedTextReport.Match(head)
}
