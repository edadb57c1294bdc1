package scan

import (
	"slices"

	"github.com/arpflux/arpflux/internal/input/paste/format"
	"github.com/arpflux/arpflux/internal/input/paste/listing"
	"github.com/arpflux/arpflux/internal/input/paste/word"
)

// The functions in this file decide whether a command or a setting took effect on a host.

// recordChanges records the commands that make earlier listings out of date. Without a host in the
// prompt, they may be only a proposal.
func (t *terminal) recordChanges() {
	number := t.commandNumber
	hasHost := t.origin.Hosts != nil
	for _, c := range t.typed.Commands {
		if !c.Changes || c.Kind == listing.None {
			continue
		}
		if c.Kind != listing.Settings {
			if hasHost {
				t.record(&listing.Listing{Kind: c.Kind, Command: c}, number)
			}
			continue
		}
		written := format.WrittenSettings(c, number)
		switch {
		case written == nil:
		case hasHost:
			t.unconfirmed = t.record(&listing.Listing{Kind: c.Kind, Command: c, Settings: written}, number)
		default:
			t.scanner.result.Proposals.Add(number, number)
		}
	}
}

// readRefusal takes the first row after a command that wrote settings, and drops them if it failed.
func (t *terminal) readRefusal(text string) {
	if word.HasAnyPart(text, "denied", "No such", "Read-only") {
		t.unconfirmed.Settings = nil
	}
	t.unconfirmed = nil
}

// isProposal reports whether the listing is what somebody suggests, rather than what a host has.
func isProposal(l *listing.Listing) bool {
	switch l.Kind {
	case listing.Settings:
		return !l.FromFile() && !showsRunningValues(l)
	case listing.Endpoints:
		return l.Command == nil && l.Proposed
	default:
		return false
	}
}

// showsRunningValues reports whether settings that are of no file are those that a kernel has.
func showsRunningValues(l *listing.Listing) bool {
	if l.Command != nil && (l.Hosts != nil || !l.Command.Changes) {
		return true
	}
	if slices.ContainsFunc(l.Settings, func(s listing.Setting) bool { return !s.AsPrinted }) {
		return false
	}
	// sysctl -w prints what it wrote.
	if l.Command != nil || l.Certain || !l.Proposed {
		return true
	}
	// Nobody writes a recipe for the loopback, or one that is mostly zeros.
	zeros := 0
	for _, s := range l.Settings {
		if s.Value == 0 {
			zeros++
		}
	}
	mostlyZeros := zeros > 3 && zeros*2 >= len(l.Settings)
	return mostlyZeros || (l.NamesLoopback && zeros > 0)
}
