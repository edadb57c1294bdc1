package scan

import (
	"slices"
	"strings"

	"github.com/arpflux/arpflux/internal/input/paste/line"
	"github.com/arpflux/arpflux/internal/input/paste/listing"
	"github.com/arpflux/arpflux/internal/input/paste/word"
)

var (
	// otherPort leads from one port of a host to the next.
	otherPort = line.Pattern(`(?i)\b(?:other|second|2nd) (?:port|interface|nic|card|rail|hca|adapter)\b` +
		`|^(?:and|port ?\d):?$`)
	// otherHost shows that what follows may be of a different host.
	otherHost = line.Pattern(`(?i)\b(?:other|another|second|peer|remote|client|server|both|mine|ours|my own` +
		`|for (?:reference|comparison)|defaults are|(?:host|node|machine|box) ?(?:\d+|[ab]))\b`)
	// advice shows that what follows may be only proposed.
	advice = line.Pattern(`(?i)\b(?:try|tried|trying|set|setting|add|added|adding|put|should|could|would|need|needs` +
		`|must|use|suggest\w*|recommend\w*|apply|fix|cures?|solves?|solution|defaults? (?:is|are)|workaround` +
		`|example|e\.g|says?|if|expected)\b`)
	// turnover shows that an address may have gone from one host to another.
	turnover = line.Pattern(`(?i)\b(?:re-?(?:start|creat|deploy|schedul|install|boot)|delet|replac|migrat|evict` +
		`|fail(?:ed|s)?[ -]?over|moved)`)
	// settingsFile shows that what follows may be the content of a file.
	settingsFile = line.Pattern(`(?i)sysctl\.d|\.conf\b|/etc/|\b(?:files?|persist\w*|playbook|template)\b`)
)

// recentProse is the last two lines of prose. Only those before a listing matter, so the patterns
// wait until one comes.
type recentProse struct {
	last  [2]string
	count int // of all lines since they were last weighed
}

func (p *recentProse) add(text string) {
	p.last[p.count%len(p.last)] = text
	p.count++
}

// ends gives the end of each line, which is the part nearest to what follows.
func (p *recentProse) ends() []string {
	var ends []string
	for _, text := range p.last[:min(p.count, len(p.last))] {
		ends = append(ends, text[max(0, len(text)-400):])
	}
	return ends
}

// weighAdvice records whether the latest prose makes what follows less than a host's state, or a later one.
func (t *terminal) weighAdvice() {
	ends := t.prose.ends()
	t.origin.Proposed = slices.ContainsFunc(ends, advice().MatchString)
	t.origin.OfFile = slices.ContainsFunc(ends, settingsFile().MatchString)
	if slices.ContainsFunc(ends, turnover().MatchString) {
		t.scanner.period++
	}
}

// maxHeading is the length from which a line is no heading, unless it ends in a colon.
const maxHeading = 60

// readProse parts the output that follows from its prompt, and looks for hints of whose it is.
func (t *terminal) readProse(r line.Row, w []string) {
	leadsOn := strings.HasSuffix(r.Text, ":")
	if !leadsOn && t.awaitsListing(r.Number) {
		return
	}
	t.parser.EndListing()
	t.inResult = t.inResult && !strings.ContainsAny(r.Text[len(r.Text)-1:], ".:?")
	if t.prefixed || t.inResult {
		return
	}
	th := &t.scanner.thread
	if th.lastListed == th.post {
		th.lastListed = listing.Post{}
	}
	t.origin.Hosts = nil
	t.origin.Certain = false
	t.origin.AfterProse = true
	t.typed.Commands = nil
	t.endRun(r.Number)
	t.parser.ExpectOutputOf(nil)
	t.prose.add(r.Text)
	t.scanner.inProse = t

	introduces := leadsOn && len(w) < 16 && len(r.Text) < 120
	isShort := len(w) < 7 && len(r.Text) < maxHeading
	if introduces || isShort {
		t.readHeading(r.Text, w, introduces)
	}
	t.readTestRun(r, w)
}

// awaitsListing reports whether a listing was asked for just before that line. Between a prompt and
// its listing come warnings, and what is left of a wrapped command.
func (t *terminal) awaitsListing(number int) bool {
	if t.parser.Listing != nil || t.commandNumber == 0 || t.commandNumber < number-4 {
		return false
	}
	lists := func(c *listing.Command) bool { return c.Kind != listing.None && !c.Changes }
	return slices.ContainsFunc(t.typed.Commands, lists)
}

var testPrograms = word.NewSet(`rping ucmatose udaddy ib_acme`)

// isTestProgram allows for the quote marks or the path that a sentence may put before the name.
func isTestProgram(s string) bool {
	return testPrograms.Has(strings.TrimLeft(s, "\"'`(./"))
}

// readTestRun finds a test program's command within a sentence, and the line that ends its run.
func (t *terminal) readTestRun(r line.Row, w []string) {
	const maxSentence = 40 // words
	if w[0] == "return" && word.At(w, 1) == "status" {
		t.forgetCommand()
	}
	w = w[:min(len(w), maxSentence)]
	for i := 1; i < len(w); i++ {
		if w[i][0] == '-' && isTestProgram(w[i-1]) {
			t.command = strings.ReplaceAll(strings.Join(w[i-1:], " "), "`", " ")
			t.commandNumber = r.Number
			return
		}
	}
}

func (t *terminal) forgetCommand() {
	t.command = ""
	t.commandNumber = 0
}

// weighProse applies the latest lines of prose to the origin of the listing that follows them.
func (t *terminal) weighProse() {
	if t.prose.count == 0 {
		return
	}
	o := &t.origin
	t.weighAdvice()
	for _, text := range t.prose.ends() {
		switch {
		case t.prose.count == 1 && otherPort().MatchString(text) && !speaksOfOtherHost(text):
			o.AfterProse = false
		case otherHost().MatchString(text):
			o.OfOtherHost = true
			o.Label = ""
		}
	}
	o.ProseAfterLabel = o.AfterProse
	t.prose.count = 0
}

// speaksOfOtherHost does not count the "other" of "the other port".
func speaksOfOtherHost(text string) bool {
	return otherHost().MatchString(otherPort().ReplaceAllString(text, ""))
}
