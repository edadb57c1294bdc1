package scan

import (
	"slices"
	"strings"

	"github.com/arpflux/arpflux/internal/input/paste/format"
	"github.com/arpflux/arpflux/internal/input/paste/line"
	"github.com/arpflux/arpflux/internal/input/paste/listing"
	"github.com/arpflux/arpflux/internal/input/paste/shell"
	"github.com/arpflux/arpflux/internal/input/paste/word"
)

// terminal is one stream of output: a pane, or one host's lines among those of pdsh.
type terminal struct {
	scanner  *Scanner
	parser   *format.Parser
	prefixed bool // every line has the host's name in front
	inResult bool // a header of Ansible or parallel-ssh has named the host, and no prompt or sentence has followed

	origin listing.Origin // of the next listing
	// host is the one that the readers are told, or empty. Prose does not end it, as it does origin.Hosts.
	host  string
	prose recentProse

	command       string            // as it was typed; empty if none is known
	commandNumber int               // its line, or 0
	typed         shell.CommandLine // without the commands whose output has come
	atPrompt      bool              // nothing has followed the prompt yet
	run           *run              // nil until something about settings comes
	doubtful      bool              // for each run up to the next prompt
	inWarning     bool              // the latest row was a tool's warning
	cutAt         int               // the line of the latest mark of a cut since the prompt, or 0
}

func newTerminal(s *Scanner) *terminal {
	t := &terminal{scanner: s}
	t.reset()
	return t
}

// reset forgets all that the text has said so far.
func (t *terminal) reset() {
	*t = terminal{scanner: t.scanner, parser: format.NewParser(t, t.scanner.result.StandIns)}
}

// finish ends the current listing.
func (t *terminal) finish() {
	t.parser.Flush()
	t.parser.EndListing()
}

// Begin records a new listing, and gives it the first command that awaits such output.
func (t *terminal) Begin(kind listing.Kind, tool listing.Tool, r line.Row) *listing.Listing {
	l := &listing.Listing{Kind: kind, Tool: tool}
	t.origin.Depth = r.Depth
	prints := func(c *listing.Command) bool { return c.Kind == kind && !c.Changes }
	if kind == listing.Settings {
		t.currentRun()
		t.scanner.result.FleetWrite = 0
		prints = func(c *listing.Command) bool { return (c.Kind == kind || c.Copies) && !c.Quiet }
	}
	if i := slices.IndexFunc(t.typed.Commands, prints); i >= 0 {
		l.Command = t.typed.Commands[i]
		t.typed.Commands = t.typed.Commands[i+1:]
		t.origin.Certain = t.origin.Hosts != nil
	}
	t.record(l, r.Number)
	t.markIfBelowCut(l)

	// A prompt vouches for one listing, and a prefix or a result's header for all.
	t.origin.Certain = t.origin.Certain && (t.prefixed || t.inResult)
	t.origin.AfterProse = false
	t.origin.OfOtherHost = false
	t.atPrompt = false
	return l
}

// NotUnderstood records a line that looks like tool output, and could not be read.
func (t *terminal) NotUnderstood(number int) {
	t.scanner.result.NotUnderstood.Add(number, number)
}

// record keeps a listing that starts at that line, with its origin.
func (t *terminal) record(l *listing.Listing, number int) *listing.Listing {
	s := t.scanner
	t.weighProse()
	l.First = number
	l.Last = number
	l.Origin = t.origin
	l.Period = s.period
	l.Post = s.thread.post
	l.Author = s.thread.writer()
	l.Quoted = s.thread.quoting()
	s.listings = append(s.listings, l)
	if l.Kind == listing.Settings {
		s.runs[l] = t.currentRun()
	}
	s.spent += listingCost * max(1, len(l.Hosts))
	return l
}

// prompt ends the output of one command, and starts the next.
func (t *terminal) prompt(p shell.Prompt, r line.Row) {
	t.readCutPrompt(r)
	t.parser.Flush()
	if t.parser.Listing != nil {
		t.parser.Listing.Closed = true
		t.dropIdleHead(t.parser.Listing, r.Number)
	}
	t.parser.EndListing()
	t.recordEmptyTable()
	t.inResult = false
	if t.run != nil {
		t.run.finished = true
	}

	isSecondLine := p.Host == "" && t.atPrompt && t.command == "" // of a prompt that takes two
	if isSecondLine {
		p.Host = t.host
	}
	t.weighProse()
	t.origin.Depth = r.Depth
	if p.Host != "" {
		t.origin.Proposed = false
		t.origin.OfFile = false
	}
	t.setCommand(p.Command, r.Number)
	t.setHost(p.Host)
	if t.typed.MayFreeAddress() {
		t.scanner.period++
	}
	t.recordChanges()
}

func (t *terminal) setCommand(text string, number int) {
	t.command = text
	t.commandNumber = number
	t.typed = shell.ParseCommandLine(text)
	t.parser.ExpectOutputOf(t.typed.Commands)
	t.atPrompt = true
	t.run = nil
	t.doubtful = isDoubtful(t.typed.Commands)
}

// setHost works out where the command runs, given the host in its prompt.
func (t *terminal) setHost(host string) {
	typed := t.typed
	switch {
	case typed.Remote != "" && shell.IsHostName(typed.Remote):
		host = typed.Remote
		if len(typed.Commands) == 0 { // a login, after which bare prompts are that host's
			t.setLabel(host, false)
		}
	case typed.Remote != "", typed.Prefixes, typed.Headers:
		host = ""
		t.origin.Label = ""
		t.origin.AfterProse = true
		t.origin.OfOtherHost = true
	case host != "":
		t.origin.Label = ""
	}
	if typed.Namespace != "" {
		host = strings.TrimPrefix(host+"/"+typed.Namespace, "/")
	}

	t.host = host
	t.origin.Certain = host != ""
	t.origin.Aliased = typed.Remote != "" || typed.InContainer
	t.origin.Hosts = nil
	switch {
	case host != "":
		t.origin.Hosts = []string{host}
	case t.origin.LabelIsHost:
		t.host = t.origin.Label
	}
}

func (t *terminal) setLabel(label string, isHost bool) {
	t.origin.Label = strings.Clone(label)
	t.origin.LabelIsHost = isHost
	t.origin.ProseAfterLabel = false
}

// recordEmptyTable records that a host printed nothing when it was asked for one table of policy routes.
func (t *terminal) recordEmptyTable() {
	if !t.atPrompt || t.origin.Hosts == nil || len(t.typed.Commands) != 1 {
		return
	}
	c := t.typed.Commands[0]
	if c.Kind != listing.Routes || c.Changes || c.AllTables() {
		return
	}
	// The main and local tables are never empty, so their output must have been left out.
	if slices.Contains([]string{"", "main", "local", listing.UnknownTable}, c.Table) {
		return
	}
	t.record(&listing.Listing{Kind: listing.Routes, Tool: listing.IP, Command: c, Closed: true}, t.commandNumber)
}

var (
	neverEndCommand  = word.NewSet(`table dev | \ grep -E -w >`)
	neverBeginOutput = word.NewSet(`table dev | show`)
)

// joinCommand reports whether the row is the rest of a wrapped command, and joins it to its prompt.
func (t *terminal) joinCommand(r line.Row, w []string) bool {
	if !t.atPrompt || t.command == "" || len(t.command) > line.MaxTyped {
		return false
	}
	last := t.command[strings.LastIndexByte(t.command, ' ')+1:]
	goesOn := neverEndCommand.Has(last) || neverBeginOutput.Has(w[0]) ||
		isAddressOption(last, w[0]) || isAddressOption(w[0], word.At(w, 1))
	isInQuotes := (strings.Count(t.command, `"`)%2 == 1 || strings.Count(t.command, "'")%2 == 1) &&
		slices.ContainsFunc(t.typed.Commands, writesSettings)
	// The settings that a command is given look like its output.
	if !isInQuotes && (!goesOn || (format.StartsLine(w) && last != "-w" && last != `\`)) {
		return false
	}
	if t.run != nil {
		for _, write := range t.run.writes { // They were read from a part of the command.
			write.Settings = nil
		}
	}
	t.setCommand(strings.TrimSuffix(t.command, `\`)+" "+r.Text, t.commandNumber)
	t.recordChanges()
	return true
}

// isAddressOption reports whether the two words are such as "-a 192.0.2.1".
func isAddressOption(option, value string) bool {
	return len(option) == 2 && option[0] == '-' && word.IsAddress(value)
}
