package explain

import (
	"net/netip"
	"path"
	"slices"
	"strings"

	"github.com/arpflux/arpflux/evidence"
)

// tool is a program whose command line says which address its errors are about.
type tool string

const (
	rping    tool = "rping"
	ucmatose tool = "ucmatose"
	udaddy   tool = "udaddy"
	perftest tool = "perftest"
	ibACME   tool = "ib_acme"
)

const maxCommand = 1024

func toolOf(word string) tool {
	switch name := path.Base(strings.Trim(word, `"'`)); {
	case name == "cmatose":
		return ucmatose
	case (strings.HasPrefix(name, "ib_") || strings.HasPrefix(name, "rdma_")) && (strings.HasSuffix(name, "_bw") || strings.HasSuffix(name, "_lat")):
		return perftest
	case slices.Contains([]tool{rping, ucmatose, udaddy, ibACME}, tool(name)):
		return tool(name)
	}
	return ""
}

// address gives the address that an error of this kind is about. A command that runs the tool
// against several addresses gives none. The zero tool is any.
func (t tool) address(command string, kind evidence.SymptomKind) netip.Addr {
	if kind == evidence.SymptomProtection || len(command) > maxCommand {
		return netip.Addr{}
	}
	var found netip.Addr
	for part := range strings.FieldsFuncSeq(command, func(r rune) bool { return strings.ContainsRune(";|&#", r) }) {
		words := strings.Fields(part)
		i := slices.IndexFunc(words, func(w string) bool { return toolOf(w) != "" && (t == "" || toolOf(w) == t) })
		if i < 0 {
			continue
		}
		a := toolOf(words[i]).argument(words[i+1:], kind)
		if found.IsValid() && a != found {
			return netip.Addr{}
		}
		found = a
	}
	return found
}

func (t tool) argument(args []string, kind evidence.SymptomKind) netip.Addr {
	switch t {
	case rping:
		if _, server := option(args, 's', "cvVdPq"); server {
			return netip.Addr{}
		}
		a, _ := option(args, 'a', "csvVdPq")
		return a
	case perftest:
		for i, arg := range slices.Backward(args) {
			if a := parseAddress(arg); a.IsValid() && (i == 0 || !strings.HasSuffix(args[i-1], "_ip")) {
				return a
			}
		}
		return netip.Addr{}
	case ibACME:
		if kind != evidence.SymptomUnknownSource {
			a, _ := option(args, 'd', "vcV")
			return a
		}
	default:
	}
	a, _ := option(args, 's', "vcVm")
	return a
}

// option finds -x VALUE or -xVALUE, perhaps run together with switches that take no value.
func option(args []string, letter byte, switches string) (value netip.Addr, given bool) {
	for i, arg := range args {
		rest, dashed := strings.CutPrefix(arg, "-")
		if rest = strings.TrimLeft(rest, switches); !dashed || rest == "" || rest[0] != letter {
			continue
		}
		if len(rest) == 1 && i+1 < len(args) {
			return parseAddress(args[i+1]), true
		}
		return parseAddress(rest[1:]), true
	}
	return netip.Addr{}, false
}
