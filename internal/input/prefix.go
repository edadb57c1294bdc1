package input

import (
	"bytes"
	"net/netip"
	"slices"
	"strings"
)

// cutPrefix splits "gpu07: text". srun pads its task numbers.
func cutPrefix(text []byte) (name, rest []byte, ok bool) {
	trimmed := bytes.TrimLeft(text, " ")
	colons := false
	for i, b := range trimmed {
		switch {
		case b == ':' && i > 0 && (i+1 == len(trimmed) || trimmed[i+1] == ' '):
			if colons {
				if _, err := netip.ParseAddr(string(trimmed[:i])); err != nil {
					return nil, nil, false
				}
			}
			return trimmed[:i], trimmed[i+1:], true
		case b == ':':
			colons = true
		case inName(b), i > 0 && (b == '[' || b == ']' || b == ','):
		default:
			return nil, nil, false
		}
	}
	return nil, nil, false
}

func inName(b byte) bool {
	return b >= 'a' && b <= 'z' || b >= 'A' && b <= 'Z' || b >= '0' && b <= '9' || b == '.' || b == '-' || b == '_' || b == '@'
}

// isRank reports whether a prefix is srun's task number, which names no host.
func isRank(node string) bool { return strings.Trim(node, "0123456789") == "" }

func rankName(rank string) string { return "task" + rank }

// isRunner reports whether a prefix is that of the tool which ran the command.
func isRunner(name string) bool {
	return name == "clush" || name == "srun" || name == "salloc" || strings.HasPrefix(name, "slurmstepd") || strings.HasPrefix(name, "pdsh@")
}

// isProgram reports whether a prefix is that of a message with no node before it.
func isProgram(name string) bool {
	return slices.Contains([]string{
		"arpflux", "ssh", "bash", "-bash", "sh", "zsh", "sudo", "kex_exchange_identification", "debug1", "debug2", "debug3",
		"error", "warning", "note", "info", "usage",
	}, strings.ToLower(name))
}

// isWord reports whether a prefix may as well be the first word of a banner's line, as in "NOTICE: ".
func isWord(name string) bool { return !strings.ContainsAny(name, "0123456789.:") }
