package explain

import (
	"net/netip"
	"path"
	"slices"
	"strings"

	"github.com/arpflux/arpflux/evidence"
)

// tool is a program whose command line says which address its errors are about. The empty tool
// stands for any of them.
type tool string

const (
	rping    tool = "rping"
	ucmatose tool = "ucmatose"
	udaddy   tool = "udaddy"
	perftest tool = "perftest" // ib_write_bw and its like
	ibACME   tool = "ib_acme"
)

const maxCommand = 1024

// toolOf gives the tool that a word of a command runs. It is empty for any other word.
func toolOf(word string) tool {
	name := path.Base(strings.Trim(word, `"'`))
	isRDMA := strings.HasPrefix(name, "ib_") || strings.HasPrefix(name, "rdma_")
	isBenchmark := strings.HasSuffix(name, "_bw") || strings.HasSuffix(name, "_lat")
	switch {
	case isRDMA && isBenchmark:
		return perftest
	case name == "cmatose":
		return ucmatose
	case slices.Contains([]tool{rping, ucmatose, udaddy, ibACME}, tool(name)):
		return tool(name)
	}
	return ""
}

// isRunBy reports whether a word of a command runs the tool.
func (t tool) isRunBy(word string) bool {
	run := toolOf(word)
	return run != "" && (t == "" || run == t)
}

// addressIn gives the address that an error of this kind is about. It is invalid if the command line
// does not run the tool, or runs it against several addresses.
func (t tool) addressIn(commandLine string, kind evidence.SymptomKind) netip.Addr {
	if kind == evidence.SymptomProtection || len(commandLine) > maxCommand {
		return netip.Addr{}
	}
	endsCommand := func(r rune) bool { return strings.ContainsRune(";|&#", r) }
	var found netip.Addr
	for command := range strings.FieldsFuncSeq(commandLine, endsCommand) {
		words := strings.Fields(command)
		i := slices.IndexFunc(words, t.isRunBy)
		if i < 0 {
			continue
		}
		a := toolOf(words[i]).addressArgument(words[i+1:], kind)
		if found.IsValid() && a != found {
			return netip.Addr{}
		}
		found = a
	}
	return found
}

// addressArgument gives the peer, or for an unknown source the source, in the tool's own syntax.
func (t tool) addressArgument(args []string, kind evidence.SymptomKind) netip.Addr {
	var value string
	switch {
	case t == perftest:
		return perftestServer(args)
	case t == rping:
		// A server's -a is its own address.
		if _, isServer := option(args, "s", "cvVdPq"); !isServer {
			value, _ = option(args, "a", "csvVdPq")
		}
	case t == ibACME && kind != evidence.SymptomUnknownSource:
		value, _ = option(args, "d", "vcV")
	default:
		value, _ = option(args, "s", "vcVm")
	}
	return parseAddress(value)
}

// perftestServer gives the last address that is not the value of an option such as --source_ip.
func perftestServer(args []string) netip.Addr {
	for i, arg := range slices.Backward(args) {
		isOwn := i > 0 && strings.HasSuffix(args[i-1], "_ip")
		if a := parseAddress(arg); a.IsValid() && !isOwn {
			return a
		}
	}
	return netip.Addr{}
}

// option finds -x VALUE or -xVALUE, where x is the letter. Switches, which take no value, may come
// between the dash and the letter.
func option(args []string, letter, switches string) (value string, given bool) {
	for i, arg := range args {
		letters, isOption := strings.CutPrefix(arg, "-")
		joined, found := strings.CutPrefix(strings.TrimLeft(letters, switches), letter)
		if !isOption || !found {
			continue
		}
		if joined == "" && i+1 < len(args) {
			return args[i+1], true
		}
		return joined, true
	}
	return "", false
}
