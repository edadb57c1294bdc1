package paste

import (
	"slices"
	"strconv"
	"strings"

	"github.com/arpflux/arpflux/evidence"
)

// setting is a value of net/ipv4/conf.
type setting struct {
	evidence.BootSetting      // File is empty unless the line names one
	printed              bool // as sysctl or grep prints a running value
	unknown              bool // it was changed, and the text does not show how
}

var recorded = evidence.Sysctls()

func keyAt(s string) int {
	if len(s) < len("net.ipv4.conf.") {
		return -1
	}
	return max(strings.Index(s, "net.ipv4.conf."), strings.Index(s, "net/ipv4/conf/"))
}

// splitKey reads a key from its "net" on. In the dotted form a slash stands for a port's dot.
func splitKey(key string) (port string, name evidence.Sysctl, ok bool) {
	rest := key[len("net.ipv4.conf."):]
	i := strings.LastIndexByte(rest, key[3])
	if i <= 0 {
		return "", "", false
	}
	return strings.ReplaceAll(rest[:i], "/", "."), evidence.Sysctl(rest[i+1:]), true
}

func settingShape() *shape {
	return &shape{
		kind: kindSettings, read: readSetting,
		starts: func(w []string) bool {
			i := keyAt(w[0])
			return i >= 0 && (i == 0 || w[0][0] == '/' && !strings.Contains(w[0], "#") || w[0][:i] == "-") &&
				(len(w) == 1 || w[1][0] == '=' || strings.ContainsAny(w[0][i:], "=:") || len(w) == 2 && isNumber(w[1]))
		},
		goesOn: func(w, next []string) bool {
			last := w[len(w)-1]
			return (last[len(last)-1] == '=' || len(w) == 1 && !strings.ContainsAny(last, "=:")) && len(next) < 3 && (next[0] == "=" || isNumber(next[0]))
		},
	}
}

func readSetting(s *session, w []string) bool {
	text, _, _ := strings.Cut(strings.Join(w, " "), " #")
	at := keyAt(text)
	end := at + strings.IndexAny(text[at:], "=: ")
	if end < at+len("net.ipv4.conf.") {
		return false
	}
	port, name, ok := splitKey(text[at:end])
	s.listing.seen["port "+port] = true
	if !ok || !slices.Contains(recorded, name) {
		return ok
	}
	value, err := strconv.Atoi(strings.TrimLeft(text[end:], "=: "))
	if err != nil {
		return false
	}
	v := setting{BootSetting: evidence.BootSetting{Port: port, Name: name, Value: value, Line: s.line}}
	proc := strings.HasSuffix(text[:at], "/proc/sys/")
	if v.printed = proc || strings.HasPrefix(text[end:], " = ") && len(w) == 3; !proc && at > 1 {
		v.File, _, _ = strings.Cut(text[:at], ":")
	}
	key := v.File + port + " " + string(name)
	if c := s.listing.command; s.listing.seen[key] && (c == nil || !c.changes && c.file == "") {
		s.again()
	}
	s.listing.seen[key], s.listing.settings = true, append(s.listing.settings, v)
	return true
}

// bareValue reads what cat and sysctl -n print for the keys that the command names.
func (s *session) bareValue(r row) bool {
	value, err := strconv.Atoi(r.text)
	if err != nil || len(s.keys) == 0 {
		return false
	}
	key := s.keys[0]
	s.keys = s.keys[1:]
	s.begin(kindSettings, "", r)
	return readSetting(s, []string{key, "=", strconv.Itoa(value)})
}

// keys lists what the command prints in order, if it names every one in full.
func (c *command) keys() []string {
	var keys []string
	for _, w := range c.words[1:] {
		if i := keyAt(w); i >= 0 && !strings.ContainsAny(w, "*{$?[") && c.kind == kindSettings && !c.changes {
			keys = append(keys, w[i:])
		} else if w[0] != '-' {
			return nil
		}
	}
	return keys
}

// writes lists what a command sets. A port of "*" is any.
func (c *command) writes(line int) []setting {
	var all []setting
	for _, w := range c.words {
		i := keyAt(w)
		if i < 0 {
			continue
		}
		key, text, assigned := strings.Cut(w[i:], "=")
		if !assigned && len(c.words) > 1 {
			text = c.words[1] // echo
		}
		port, name, ok := splitKey(key)
		if !ok || !slices.Contains(recorded, name) {
			continue
		}
		value, err := strconv.Atoi(text)
		v := setting{BootSetting: evidence.BootSetting{Port: port, Name: name, Value: value, Line: line}, unknown: err != nil}
		if strings.ContainsAny(port, "*{$?[") {
			v.Port, v.unknown = "*", true
		}
		all = append(all, v)
	}
	return all
}

// running reports whether the listing shows what a kernel has, rather than a file or a proposal.
func (l *listing) running() bool {
	if l.command != nil && (l.hosts != nil || !l.command.changes) {
		return l.command.file == ""
	}
	if slices.ContainsFunc(l.settings, func(v setting) bool { return !v.printed }) {
		return false
	}
	if l.command != nil { // sysctl confirms what it wrote
		return true
	}
	// Nobody writes a recipe for the loopback, or one that is mostly zeros.
	zeros := 0
	for _, v := range l.settings {
		if v.Value == 0 {
			zeros++
		}
	}
	return l.sure || l.seen["port lo"] && zeros > 0 || zeros > 3 && zeros*2 >= len(l.settings) || !l.advised
}

func (l *listing) fromFile() bool {
	return l.command != nil && l.command.file != "" || len(l.settings) > 0 && l.settings[0].File != ""
}
