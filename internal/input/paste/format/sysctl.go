package format

import (
	"slices"
	"strconv"
	"strings"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/input/paste/line"
	"github.com/arpflux/arpflux/internal/input/paste/listing"
	"github.com/arpflux/arpflux/internal/input/paste/word"
)

// sysctl is the settings under net/ipv4/conf, as sysctl prints them, as grep finds them in /proc or in
// a file, and as sysctl.conf has them:
//
//	net.ipv4.conf.all.arp_ignore = 1
//	/proc/sys/net/ipv4/conf/all/arp_ignore:1
//	/etc/sysctl.d/90-arp.conf:net.ipv4.conf.all.arp_ignore=1
var sysctl = &Format{
	Kind:  listing.Settings,
	Clues: "net/ipv4 -net/ipv4 /",
	Lines: []Line{{Starts: startsSetting, Continues: continuesSetting, Read: readSetting}},
}

const (
	dottedKey  = "net.ipv4.conf."
	slashedKey = "net/ipv4/conf/"
	// expansions are the characters by which a shell makes one key stand for several.
	expansions = "*{$?["
)

// recordedSettings are those that evidence has a place for.
var recordedSettings = evidence.Sysctls()

// keyIndex gives where a key begins in s, or -1.
func keyIndex(s string) int {
	return max(strings.Index(s, dottedKey), strings.Index(s, slashedKey))
}

// splitKey reads a key from its "net" on. In the dotted form a slash stands for a port's dot.
func splitKey(key string) (port string, name evidence.Sysctl, ok bool) {
	separator := key[len("net")]
	rest := key[len(dottedKey):]
	i := strings.LastIndexByte(rest, separator)
	if i <= 0 {
		return "", "", false
	}
	return strings.ReplaceAll(rest[:i], "/", "."), evidence.Sysctl(rest[i+1:]), true
}

func startsSetting(w []string) bool {
	first := w[0]
	if c := first[0]; c != 'n' && c != '/' && c != '-' {
		return false
	}
	at := keyIndex(first)
	if at < 0 {
		return false
	}
	// Before the key may come a path, or the dash by which sysctl.conf ignores errors.
	afterPath := first[0] == '/' && !strings.Contains(first, "#")
	if at > 0 && !afterPath && first[:at] != "-" {
		return false
	}
	if len(w) == 1 || strings.ContainsAny(first[at:], "=:") {
		return true
	}
	return w[1][0] == '=' || (len(w) == 2 && word.IsNumber(w[1]))
}

func continuesSetting(w, next []string) bool {
	last := w[len(w)-1]
	lacksValue := strings.HasSuffix(last, "=") || (len(w) == 1 && !strings.ContainsAny(last, "=:"))
	return lacksValue && len(next) < 3 && (next[0] == "=" || word.IsNumber(next[0]))
}

func readSetting(p *Parser, w []string) bool {
	text, _, _ := strings.Cut(strings.Join(w, " "), " #")
	at := keyIndex(text)
	length := strings.IndexAny(text[at:], "=: ")
	if length < len(dottedKey) {
		return false
	}
	before := text[:at]
	after := text[at+length:]
	port, name, ok := splitKey(text[at : at+length])
	if !ok {
		return false
	}
	if port == "lo" {
		p.Listing.NamesLoopback = true
	}
	if !slices.Contains(recordedSettings, name) {
		return true
	}
	value, err := strconv.Atoi(strings.TrimLeft(after, "=: "))
	if err != nil {
		return false
	}

	s := listing.Setting{BootSetting: evidence.BootSetting{Port: port, Name: name, Value: value, Line: p.number}}
	inProc := strings.HasSuffix(before, "/proc/sys/")
	s.AsPrinted = inProc || (strings.HasPrefix(after, " = ") && len(w) == 3)
	if !inProc && len(before) > 1 {
		s.File, _, _ = strings.Cut(before, ":")
	}

	// A file may set a key twice, and so may a command that loads files.
	key := s.File + port + " " + string(name)
	if c := p.Listing.CommandOrZero(); p.seen[key] && !c.Changes && c.File == "" {
		p.restart()
	}
	p.seen[key] = true
	p.Listing.Settings = append(p.Listing.Settings, s)
	return true
}

// ExpectOutputOf tells the parser what was typed, since cat and sysctl -n print bare values, which
// only the command can name. With no command, or with several, a bare number means nothing.
func (p *Parser) ExpectOutputOf(commands []*listing.Command) {
	p.keys = nil
	if len(commands) == 1 {
		p.keys = printedKeys(commands[0])
	}
}

// printedKeys lists the settings that a command prints, in order, if it names every one in full.
func printedKeys(c *listing.Command) []string {
	if c.Kind != listing.Settings || c.Changes {
		return nil
	}
	var keys []string
	for _, arg := range c.Words[1:] {
		at := keyIndex(arg)
		switch {
		case at >= 0 && !strings.ContainsAny(arg, expansions):
			keys = append(keys, arg[at:])
		case arg[0] != '-':
			return nil
		}
	}
	return keys
}

// readBareValue reports whether the row is the value of the next key that the command named.
func (p *Parser) readBareValue(r line.Row, w []string) bool {
	if len(p.keys) == 0 || len(w) != 1 {
		return false
	}
	value, err := strconv.Atoi(r.Text)
	if err != nil {
		return false
	}
	key := p.keys[0]
	p.keys = p.keys[1:]
	p.begin(sysctl, r)
	return readSetting(p, []string{key, "=", strconv.Itoa(value)})
}

// WrittenSettings lists what a command on that line sets, with sysctl -w or with echo.
func WrittenSettings(c *listing.Command, number int) []listing.Setting {
	var all []listing.Setting
	for _, arg := range c.Words {
		at := keyIndex(arg)
		if at < 0 {
			continue
		}
		key, text, assigned := strings.Cut(arg[at:], "=")
		if !assigned {
			text = word.At(c.Words, 1) // echo VALUE > KEY
		}
		port, name, ok := splitKey(key)
		if !ok || !slices.Contains(recordedSettings, name) {
			continue
		}
		value, err := strconv.Atoi(text)
		s := listing.Setting{
			BootSetting: evidence.BootSetting{Port: port, Name: name, Value: value, Line: number},
			Unknown:     err != nil,
		}
		if strings.ContainsAny(port, expansions) {
			s.Port = listing.AnyPort
			s.Unknown = true
		}
		all = append(all, s)
	}
	return all
}
