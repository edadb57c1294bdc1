package hosts

import (
	"cmp"
	"maps"
	"slices"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/input/paste/listing"
	"github.com/arpflux/arpflux/internal/list"
)

// Attempt is a command that was to change settings, and whose result no output shows. The host keeps the
// values that were shown last.
type Attempt struct {
	Host     string
	Line     int
	Effect   listing.Effect // never Shown
	Settings []listing.Setting
}

// attempt is one setting of an Attempt.
type attempt struct {
	listing.Setting
	command *listing.Command
}

// applyAttempts records the settings that a command was given.
func (m *machine) applyAttempts(l *listing.Listing) {
	if l.Command.Loads && !l.Failed {
		m.load = l
	}
	if l.Command.Reboots && !l.Failed {
		m.applyReboot(l)
	}
	for _, s := range l.Settings {
		key := settingKey{s.Port, s.Name}
		m.isCopied[key] = m.isCopied[key] || s.Effect == listing.Copied
		known, isKnown := m.settings[key]
		isOlderQuote := isKnown && l.Depth > known.depth
		// A write that may have worked stays open, whatever fails after it.
		weakens := m.attempts[key].Effect == listing.Unconfirmed && (s.Effect != listing.Unconfirmed || !m.differs(s))
		if !isOlderQuote && !weakens {
			m.attempts[key] = attempt{s, l.Command}
		}
	}
}

// applyReboot takes a reboot for a write of the values from before the text's commands, unless the text
// also puts the setting into a file.
func (m *machine) applyReboot(l *listing.Listing) {
	isFiled := map[settingKey]bool{}
	for _, b := range m.bootSettings {
		isFiled[settingKey{b.Port, b.Name}] = true
	}
	for key, known := range m.settings {
		if known.original == nil || isFiled[key] || m.isCopied[key] {
			continue
		}
		boot := evidence.BootSetting{Port: key.port, Name: key.name, Value: *known.original, Line: l.First}
		m.attempts[key] = attempt{listing.Setting{BootSetting: boot, Effect: listing.Unconfirmed}, l.Command}
		known.original = nil
		m.settings[key] = known
	}
}

// confirmCommand closes the attempts that name no single setting, once their command prints what it did.
func (m *machine) confirmCommand(output *listing.Listing) {
	if m.load != nil && m.load.Command == output.Command {
		m.load = nil
	}
	for _, name := range evidence.Sysctls() {
		key := settingKey{listing.AnyPort, name}
		if m.attempts[key].command == output.Command {
			delete(m.attempts, key)
		}
	}
}

// differs reports whether the setting would change, if it were written.
func (m *machine) differs(s listing.Setting) bool {
	known, isKnown := m.settings[settingKey{s.Port, s.Name}]
	return !isKnown || s.Unknown || known.value != s.Value
}

// openAttempts gives the attempts that would have changed something, in the order of the text.
func (m *machine) openAttempts(host string) []Attempt {
	open := map[settingKey]listing.Setting{}
	for _, b := range m.bootSettings {
		s := listing.Setting{BootSetting: b}
		if m.mayHaveLoaded(s) {
			open[settingKey{s.Port, s.Name}] = m.asLoaded(s)
		}
	}
	for key, a := range m.attempts {
		s := a.Setting
		if s.Effect == listing.Copied && m.mayHaveLoaded(s) {
			s = m.asLoaded(s)
		}
		open[key] = s
	}

	var all []listing.Setting
	for s := range maps.Values(open) {
		all = append(all, m.expand(s)...)
	}
	all = list.Filter(all, m.differs)
	slices.SortFunc(all, func(a, b listing.Setting) int {
		return cmp.Or(a.Line-b.Line, cmp.Compare(a.Port, b.Port), cmp.Compare(a.Name, b.Name), a.Value-b.Value)
	})
	type outcome struct {
		line   int
		effect listing.Effect
	}
	byCommand := list.GroupBy(all, func(s listing.Setting) outcome { return outcome{s.Line, s.Effect} })
	return list.Map(byCommand, func(settings []listing.Setting) Attempt {
		return Attempt{Host: host, Line: settings[0].Line, Effect: settings[0].Effect, Settings: settings}
	})
}

// mayHaveLoaded reports whether the files were loaded after the setting was in one, and was last shown.
func (m *machine) mayHaveLoaded(s listing.Setting) bool {
	return m.load != nil && m.load.First >= s.Line && m.load.First > m.settings[settingKey{s.Port, s.Name}].line
}

func (m *machine) asLoaded(s listing.Setting) listing.Setting {
	s.Effect = listing.Unconfirmed
	s.Line = m.load.First
	return s
}

// expand gives a wildcard's setting for each port whose value was last shown before it. It leaves any
// other setting as it is, and so it does a wildcard if no port's value is shown.
func (m *machine) expand(s listing.Setting) []listing.Setting {
	if s.Port != listing.AnyPort {
		return []listing.Setting{s}
	}
	var each []listing.Setting
	isShown := false
	for key, known := range m.settings {
		isShown = isShown || key.name == s.Name
		if key.name == s.Name && known.line < s.Line {
			s.Port = key.port
			each = append(each, s)
		}
	}
	if !isShown {
		return []listing.Setting{s}
	}
	return each
}
