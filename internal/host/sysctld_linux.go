package host

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/arpflux/arpflux/evidence"
)

// assignment is a line of sysctl.d(5).
type assignment struct {
	key   string // with slashes
	value string // empty for "-key", which only keeps globs off the key
	file  string
	line  int
}

func parseSysctls(file, content string) (all []assignment) {
	const blank = " \t\r\n"
	n := 0
	for line := range strings.Lines(content) {
		n++
		if line = strings.Trim(line, blank); line == "" || line[0] == '#' || line[0] == ';' {
			continue
		}
		key, value, assigns := strings.Cut(line, "=")
		if key, dashed := strings.CutPrefix(key, "-"); assigns || dashed {
			all = append(all, assignment{slashed(strings.Trim(key, blank)), strings.Trim(value, blank), file, n})
		}
	}
	return all
}

// slashed swaps dots and slashes if a dot comes first: net.ipv4.conf.bond0/354.arp_ignore.
func slashed(key string) string {
	if i := strings.IndexAny(key, "./"); i >= 0 && key[i] == '.' {
		key = strings.NewReplacer(".", "/", "/", ".").Replace(key)
	}
	return strings.TrimPrefix(path.Clean(key), "/")
}

// resolve applies assignments as systemd-sysctl does: the last one for a key wins, and a glob
// passes over any key that has a line of its own, earlier or later.
func resolve(all []assignment, ports []string) (boot []evidence.BootSetting) {
	last := map[string]int{}
	for i, a := range all {
		if j, ok := last[a.key]; !ok || all[j].value != a.value { // a repeat keeps its place
			last[a.key] = i
		}
	}
	type setting struct {
		port string
		name evidence.Sysctl
	}
	set, names := map[setting]evidence.BootSetting{}, evidence.Sysctls()
	for i, a := range all {
		value, ok := kernelInt(a.value)
		if !ok || last[a.key] != i {
			continue
		}
		if a.key == "net/ipv4/ip_forward" {
			a.key = "net/ipv4/conf/all/forwarding"
		}
		parts := strings.Split(a.key, "/")
		if len(parts) != 5 || !matches(parts[0], "net") || !matches(parts[1], "ipv4") || !matches(parts[2], "conf") {
			continue
		}
		candidates, glob := parts[3:4], isGlob(a.key)
		if glob {
			candidates = slices.DeleteFunc(slices.Clone(ports), func(port string) bool { return !matches(parts[3], port) })
		}
		for _, name := range names {
			if !matches(parts[4], string(name)) {
				continue
			}
			for _, port := range candidates {
				if _, own := last["net/ipv4/conf/"+port+"/"+string(name)]; !glob || !own {
					set[setting{port, name}] = evidence.BootSetting{Port: port, Name: name, Value: value, File: a.file, Line: a.line}
				}
			}
		}
	}
	for _, port := range ports {
		for _, name := range names {
			if s, ok := set[setting{port, name}]; ok {
				boot = append(boot, s)
			}
		}
	}
	return boot
}

func isGlob(s string) bool { return strings.ContainsAny(s, "*?[") }

// matches is glob(3) for one part of a path.
func matches(pattern, name string) bool {
	if !isGlob(pattern) {
		return pattern == name
	}
	ok, _ := path.Match(strings.ReplaceAll(pattern, "[!", "[^"), name)
	return ok && (!strings.HasPrefix(name, ".") || pattern[0] == '.')
}

// kernelInt reads a value as the kernel does: the first word, in decimal, octal or hexadecimal.
func kernelInt(value string) (int, bool) {
	if i := strings.IndexAny(value, " \t"); i >= 0 {
		value = value[:i]
	}
	n, err := strconv.ParseInt(value, 0, 32)
	goOnly := strings.ContainsAny(value, "+_oO") || strings.HasPrefix(strings.ToLower(strings.TrimPrefix(value, "-")), "0b")
	return int(n), err == nil && !goOnly
}
