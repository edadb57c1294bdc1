package hosts

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/input/crosscheck"
	"github.com/arpflux/arpflux/internal/input/paste/listing"
)

// settingKey names a setting of one port, or of "all" or "default".
type settingKey struct {
	port string
	name evidence.Sysctl
}

// isOfPort reports whether the key names a port.
func (k settingKey) isOfPort() bool {
	return k.port != "all" && k.port != "default"
}

// setting is a running value, and where the text shows it.
type setting struct {
	value int
	line  int
	depth int // of quoting
	// original is the value that a command in the text replaced, and that no file is known to. It is nil if none.
	original *int
}

func (f *fleet) applySettings(m *machine, l *listing.Listing) {
	m.settingsWritten = m.settingsWritten || l.Changes()
	if l.Typed {
		m.applyAttempts(l)
		return
	}
	m.confirmCommand(l)
	if !l.FromFile() && !l.Changes() {
		m.namesEveryPort = m.namesEveryPort || l.NamesEveryPort()
		m.meantEveryPort = m.meantEveryPort || (l.PicksNoPort() && slices.ContainsFunc(l.Settings, isOfPort))
		if l.Truncated() {
			m.cutSettings = l
		}
	}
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
		latest := setting{value: s.Value, line: s.Line, depth: l.Depth}
		switch {
		case l.CommandOrZero().Loads:
		case known.original != nil && (!differs || l.Changes()):
			latest.original = known.original
		case differs && l.Changes():
			latest.original = &known.value
		}
		m.settings[key] = latest
	}
}

func isOfPort(s listing.Setting) bool {
	return settingKey{port: s.Port}.isOfPort()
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
	delete(byPort, "all")
	delete(byPort, "default")
	for i := range h.Ports {
		h.Ports[i].Settings = byPort[h.Ports[i].Name]
		delete(byPort, h.Ports[i].Name)
	}
	if !m.hasEveryPort {
		for _, name := range slices.Sorted(maps.Keys(byPort)) {
			h.Ports = append(h.Ports, evidence.Port{Name: name, Settings: byPort[name]})
		}
	}
	if sign := m.whySettingsArePartial(h); sign != "" {
		h.Gaps = append(h.Gaps, evidence.Gap{List: evidence.ListSettings, Sign: sign})
	}
}

// whySettingsArePartial words the sign that a listing of settings has lost lines. It is empty if there is none.
func (m *machine) whySettingsArePartial(h *evidence.Host) string {
	if m.cutSettings != nil {
		return fmt.Sprintf("the list at line %d is cut", m.cutSettings.First)
	}
	if !m.meantEveryPort {
		return ""
	}
	isShown := map[evidence.Sysctl]bool{}
	for key := range m.settings {
		isShown[key.name] = true
	}
	folders := slices.Concat([]evidence.Port{{Name: "all", Settings: h.All}}, h.Ports)
	for i, p := range folders {
		for _, name := range crosscheck.Deciding {
			_, isRead := p.Settings[name]
			if isShown[name] && !isRead && (i == 0 || (crosscheck.HasSubnet(&p) && !isVirtual(p.Name))) {
				return fmt.Sprintf("%s is shown, but not that of %.32s", name, p.Name)
			}
		}
	}
	return ""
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
