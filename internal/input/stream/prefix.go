package stream

import (
	"bytes"
	"net/netip"
	"regexp"
	"strings"
)

// cutPrefix splits "gpu07: text" into the name and what follows the colon. The name may also be a
// set, an IPv6 address or a task number, which srun pads with spaces.
func cutPrefix(line []byte) (name, rest []byte, ok bool) {
	line = bytes.TrimLeft(line, " ")
	for i, b := range line {
		endsWord := i+1 == len(line) || line[i+1] == ' '
		inSet := b == '[' || b == ']' || b == ','
		switch {
		case b == ':' && i > 0 && endsWord:
			if bytes.IndexByte(line[:i], ':') >= 0 && !isAddress(line[:i]) {
				return nil, nil, false
			}
			return line[:i], line[i+1:], true
		case b == ':', isNameByte(b), inSet && i > 0:
		default:
			return nil, nil, false
		}
	}
	return nil, nil, false
}

func isAddress(name []byte) bool {
	_, err := netip.ParseAddr(string(name))
	return err == nil
}

// isNameByte reports whether b can be part of "user@host".
func isNameByte(b byte) bool {
	switch {
	case 'a' <= b && b <= 'z', 'A' <= b && b <= 'Z', '0' <= b && b <= '9':
		return true
	}
	return b == '.' || b == '-' || b == '_' || b == '@'
}

// isRunner reports whether a prefix is that of the tool which ran the command on the nodes.
func isRunner(name string) bool {
	switch name {
	case "clush", "srun", "salloc":
		return true
	}
	return strings.HasPrefix(name, "slurmstepd") || strings.HasPrefix(name, "pdsh@")
}

// isProgram reports whether a prefix starts a program's message, which has no node before it.
func isProgram(name string) bool {
	switch strings.ToLower(name) {
	case "arpflux", "bash", "-bash", "sh", "zsh", "sudo",
		"ssh", "kex_exchange_identification", "debug1", "debug2", "debug3",
		"error", "warning", "note", "info", "usage":
		return true
	}
	return false
}

// IsTask reports whether a prefix is srun's task number, which names no host.
func IsTask(name string) bool { return strings.Trim(name, "0123456789") == "" }

// IsWord reports whether a name may as well be an ordinary word, as in "NOTICE: ". The names of a
// cluster's nodes have a number or a domain.
func IsWord(name string) bool { return !strings.ContainsAny(name, "0123456789.:") }

var digits = regexp.MustCompile(`\d+`)

// Pattern is the same for names that differ only in their numbers, such as gpu07 and gpu112.
func Pattern(name string) string { return digits.ReplaceAllLiteralString(name, "0") }
