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

// These bound what one run takes.
const (
	maxHeredocLines = 200
	maxRefusedKeys  = 4096
)

// run is a command line and the output that follows it, as far as they tell what became of settings.
// It ends at the next prompt, or at prose.
type run struct {
	commands []*listing.Command // nil if the text does not show them
	writes   []*listing.Listing // the settings that the commands were given
	// doubtful means that the latest prompt ran no program that is known to ask the kernel.
	doubtful bool

	refused       map[format.Key]bool // those that an error message names
	failed        bool                // an error message names none
	askedPassword bool
	printedOther  bool // the line after the command is none that we know
	finished      bool // a prompt follows it
}

// currentRun starts a run only when one is needed, since most output has nothing to do with settings.
func (t *terminal) currentRun() *run {
	if t.run == nil {
		t.run = &run{commands: t.typed.Commands, doubtful: t.doubtful, refused: map[format.Key]bool{}}
	}
	return t.run
}

// endRun is called for prose at that line.
func (t *terminal) endRun(number int) {
	if t.run != nil {
		t.run.printedOther = number == t.commandNumber+1
		t.run = nil
	}
}

// isDoubtful reports whether commands were typed, and none of them lists anything that a host has.
func isDoubtful(commands []*listing.Command) bool {
	mayAskKernel := func(c *listing.Command) bool {
		return !c.Copies && c.File == "" && (c.Kind != listing.None || slices.Contains(c.Words, "sysctl"))
	}
	return len(commands) > 0 && !slices.ContainsFunc(commands, mayAskKernel)
}

func writesSettings(c *listing.Command) bool {
	return c.Copies || (c.Kind == listing.Settings && c.Changes)
}

// printsCopy reports whether one of the commands prints settings that it was given, as tee does.
func (r *run) printsCopy() bool {
	return slices.ContainsFunc(r.commands, func(c *listing.Command) bool { return c.Copies && !c.Quiet })
}

// recordChanges records the commands that make earlier listings out of date, or that may. Without a
// host in the prompt, they may be only a proposal.
func (t *terminal) recordChanges() {
	for _, c := range t.typed.Commands {
		switch {
		case writesSettings(c):
			t.recordWrite(c)
		case c.Changes && c.Kind != listing.None && t.origin.Hosts != nil:
			t.record(&listing.Listing{Kind: c.Kind, Command: c}, t.commandNumber)
		}
	}
}

func (t *terminal) recordWrite(c *listing.Command) {
	s := t.scanner
	number := t.commandNumber
	typed := format.TypedSettings(c.Words, number)
	if typed == nil && !c.Loads && t.typed.Heredoc == "" {
		return
	}
	// Where no prompt names a host, a command that follows output with no prose between was run there.
	goesOn := len(s.prompted) == 0 && len(s.listings) > 0 && !t.origin.AfterProse
	isPipedAway := slices.Contains(c.Words, "ssh")
	switch {
	case (t.origin.Hosts != nil || goesOn) && !isPipedAway:
		run := t.currentRun()
		write := t.record(&listing.Listing{Kind: listing.Settings, Command: c, Settings: typed, Typed: true}, number)
		run.writes = append(run.writes, write)
	case c.Changes && (t.typed.Prefixes || t.typed.Headers) && !t.origin.Proposed:
		s.result.FleetWrite = number
	case typed != nil:
		s.result.Proposals.Add(number, number)
	}
}

// readHeredoc reports whether the row is a line of a here-document. The shell puts "> " before each,
// which has been taken for a mail's quoting.
func (t *terminal) readHeredoc(r line.Row, w []string) bool {
	end := t.typed.Heredoc
	if end == "" {
		return false
	}
	p, _ := shell.ParsePrompt(r.Text)
	if p.Host != "" || r.Number > t.commandNumber+maxHeredocLines {
		t.typed.Heredoc = ""
		return false
	}
	if w[len(w)-1] == end {
		t.typed.Heredoc = ""
	}
	if len(r.Text) > line.MaxTyped {
		return true
	}
	typed := format.TypedSettings(w, t.commandNumber)
	switch {
	case typed == nil:
	case t.run != nil && len(t.run.writes) > 0:
		write := t.run.writes[len(t.run.writes)-1]
		write.Settings = append(write.Settings, typed...)
		t.scanner.spent += lineCost * len(typed)
	default:
		t.scanner.result.Proposals.Add(r.Number, r.Number)
	}
	return true
}

// readComplaint reports whether the row is an error, or a question, that came from writing settings.
func (t *terminal) readComplaint(r line.Row, w []string) bool {
	commands := t.typed.Commands
	if t.run != nil {
		commands = t.run.commands
	}
	if w[0] != "sysctl:" && !slices.ContainsFunc(commands, writesSettings) {
		return false
	}
	key, _ := format.KeyIn(r.Text)
	switch {
	case word.HasAnyPrefix(r.Text, "[sudo]", "Password:", "Sorry, try again"):
		t.currentRun().askedPassword = true
	case strings.HasPrefix(r.Text, "sudo: unable to resolve host"): // It runs the command all the same.
	case !looksLikeError(r.Text, w[0]):
		return false
	case key != format.Key{} && len(t.currentRun().refused) < maxRefusedKeys:
		t.run.refused[key] = true
	default:
		t.currentRun().failed = true
	}
	return true
}

// looksLikeError goes first by the form of a message, which is the same in every language: it begins
// with a program's name or a path, and a colon. The rest of a wrapped one begins with the quoted key.
func looksLikeError(text, first string) bool {
	namesProgram := (first[0] < 'A' || first[0] > 'Z') && word.HasAnyPart(first, ":", "：") && !word.HasDigit(first)
	namesKey := format.HasKey(first) && word.HasAnyPrefix(first, `"`, "'", "/")
	return namesProgram || namesKey || first == "sysctl" || word.HasAnyPart(text, "sudoers", "denied", "not permitted",
		"not allowed", "not found", "No such", "Read-only", "Usage:", "Error", "exec failed", "exit code", "^C")
}
