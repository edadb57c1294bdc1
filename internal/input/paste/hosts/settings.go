package hosts

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/input/paste/listing"
)

// settingKey names a setting of one port, or of "all" or "default".
type settingKey struct {
	port string
	name evidence.Sysctl
}

// setting is a running value, and where the text shows it.
type setting struct {
	value int
	line  int
	depth int // of quoting
}

func (f *fleet) applySettings(m *machine, l *listing.Listing) {
	m.settingsWritten = m.settingsWritten || l.Changes()
	if l.Typed {
		m.applyAttempts(l)
		return
	}
	m.confirmCommand(l)
	for _, s := range l.Settings {
		if s.File != "" || l.CommandOrZero().File != "" {
			s.File = fmt.Sprintf("%s in %s", cmp.Or(s.File, l.CommandOrZero().File, "a file"), f.source)
			m.bootSettings = append(m.bootSettings, s.BootSetting)
			continue
		}
		if s.Port == listing.AnyPort { // the pattern in a file
			continue
		}

		key := settingKey{s.Port, s.Name}
		known, isKnown := m.settings[key]
		differs := isKnown && known.value != s.Value
		if isKnown && l.Depth > known.depth {
			if differs {
				f.noteOlderQuote(m, "settings", l, known.line)
			}
			continue
		}
		if differs {
			f.noteChange(m, "settings", l.First)
		}
		delete(m.attempts, key)
		m.settings[key] = setting{value: s.Value, line: s.Line, depth: l.Depth}
	}
}

// hasOtherSettings reports whether the listing has a running value other than the one that is known.
func (m *machine) hasOtherSettings(l *listing.Listing) bool {
	return !l.FromFile() && !l.Typed && slices.ContainsFunc(l.Settings, func(s listing.Setting) bool {
		known, isKnown := m.settings[settingKey{s.Port, s.Name}]
		return isKnown && known.value != s.Value
	})
}

// fillSettings gives the host and its ports their settings. Those may name ports that are not listed.
func (m *machine) fillSettings(h *evidence.Host) {
	byPort := map[string]evidence.Settings{}
	for key, s := range m.settings {
		if byPort[key.port] == nil {
			byPort[key.port] = evidence.Settings{}
		}
		byPort[key.port][key.name] = s.value
	}
	h.All = byPort["all"]
	h.Default = byPort["default"]
	h.Boot = lastOfEach(m.bootSettings)
	for i := range h.Ports {
		h.Ports[i].Settings = byPort[h.Ports[i].Name]
	}
	if m.hasEveryPort {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(byPort)) {
		if m.portByName[name] == nil && name != "all" && name != "default" {
			h.Ports = append(h.Ports, evidence.Port{Name: name, Settings: byPort[name]})
		}
	}
}

// lastOfEach keeps the last value of each setting, with the line that first gave that value.
func lastOfEach(all []evidence.BootSetting) []evidence.BootSetting {
	var kept []evidence.BootSetting
	index := map[settingKey]int{}
	for _, s := range all {
		key := settingKey{s.Port, s.Name}
		i, seen := index[key]
		switch {
		case !seen:
			index[key] = len(kept)
			kept = append(kept, s)
		case kept[i].Value != s.Value:
			kept[i] = s
		}
	}
	return kept
}
