package host

import (
	"path"
	"strconv"
	"strings"

	"github.com/arpflux/arpflux/evidence"
)

// assignment is a line of sysctl.d(5).
type assignment struct {
	key   string // with slashes; it may be a glob
	value string // empty for "-key", which only keeps globs off the key
	file  string
	line  int
}

// parseSysctls returns the assignments of one file, in order.
func parseSysctls(file, content string) []assignment {
	const blank = " \t\r\n"
	var all []assignment
	number := 0
	for line := range strings.Lines(content) {
		number++
		line = strings.Trim(line, blank)
		if line == "" || line[0] == '#' || line[0] == ';' {
			continue
		}
		key, value, assigns := strings.Cut(line, "=")
		key, dashed := strings.CutPrefix(key, "-")
		if assigns || dashed {
			key = withSlashes(strings.Trim(key, blank))
			all = append(all, assignment{key: key, value: strings.Trim(value, blank), file: file, line: number})
		}
	}
	return all
}

// withSlashes turns a key into a path. If a dot comes first, dots and slashes swap places, so that
// net.ipv4.conf.bond0/354.arp_ignore is about the port bond0.354.
func withSlashes(key string) string {
	first := strings.IndexAny(key, "./")
	if first >= 0 && key[first] == '.' {
		key = strings.NewReplacer(".", "/", "/", ".").Replace(key)
	}
	return strings.TrimPrefix(path.Clean(key), "/")
}

// portSetting is one setting of a port, or of "all" or "default".
type portSetting struct {
	port string
	name evidence.Sysctl
}

func (s portSetting) key() string {
	return "net/ipv4/conf/" + s.port + "/" + string(s.name)
}

// resolve says what the assignments leave the ports' settings at. It follows systemd-sysctl: the last assignment to a
// key wins, and a glob passes over any key that has a line of its own, earlier or later.
func resolve(all []assignment, ports []string) []evidence.BootSetting {
	winners := winningLines(all)
	resolved := map[portSetting]evidence.BootSetting{}
	for i, a := range all {
		value, ok := kernelInt(a.value)
		if !ok || winners[a.key] != i {
			continue
		}
		for _, s := range settingsOfKey(a.key, ports) {
			if _, hasOwnLine := winners[s.key()]; hasOwnLine && isGlob(a.key) {
				continue
			}
			resolved[s] = evidence.BootSetting{Port: s.port, Name: s.name, Value: value, File: a.file, Line: a.line}
		}
	}

	var boot []evidence.BootSetting
	names := evidence.Sysctls()
	for _, port := range ports {
		for _, name := range names {
			if setting, ok := resolved[portSetting{port, name}]; ok {
				boot = append(boot, setting)
			}
		}
	}
	return boot
}

// winningLines maps each key to the index of its last assignment. One that repeats the value does not count, so the
// key keeps its place in the order.
func winningLines(all []assignment) map[string]int {
	winners := map[string]int{}
	for i, a := range all {
		if before, ok := winners[a.key]; !ok || all[before].value != a.value {
			winners[a.key] = i
		}
	}
	return winners
}

// settingsOfKey lists the settings that a key names, of those that we follow. A glob is matched against ports.
func settingsOfKey(key string, ports []string) []portSetting {
	if key == "net/ipv4/ip_forward" {
		return []portSetting{{"all", evidence.Forwarding}}
	}
	parts := strings.Split(key, "/")
	if len(parts) != 5 || !matches(parts[0], "net") || !matches(parts[1], "ipv4") || !matches(parts[2], "conf") {
		return nil
	}
	portPattern := parts[3]
	namePattern := parts[4]
	if !isGlob(portPattern) {
		ports = []string{portPattern}
	}
	var settings []portSetting
	for _, name := range evidence.Sysctls() {
		if !matches(namePattern, string(name)) {
			continue
		}
		for _, port := range ports {
			if matches(portPattern, port) {
				settings = append(settings, portSetting{port, name})
			}
		}
	}
	return settings
}

func isGlob(s string) bool {
	return strings.ContainsAny(s, "*?[")
}

// matches is glob(3) for one part of a path.
func matches(pattern, name string) bool {
	if !isGlob(pattern) {
		return pattern == name
	}
	if strings.HasPrefix(name, ".") && pattern[0] != '.' {
		return false
	}
	ok, _ := path.Match(strings.ReplaceAll(pattern, "[!", "[^"), name)
	return ok
}

// kernelInt reads a value as the kernel does: the first word, in decimal, octal or hexadecimal.
func kernelInt(value string) (int, bool) {
	if end := strings.IndexAny(value, " \t"); end >= 0 {
		value = value[:end]
	}
	// Go knows more ways to write a number than the kernel does.
	binary := strings.HasPrefix(strings.ToLower(strings.TrimPrefix(value, "-")), "0b")
	if binary || strings.ContainsAny(value, "+_oO") {
		return 0, false
	}
	n, err := strconv.ParseInt(value, 0, 32)
	return int(n), err == nil
}
