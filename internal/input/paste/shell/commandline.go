package shell

import (
	"path"
	"slices"
	"strings"

	"github.com/arpflux/arpflux/internal/input/paste/line"
	"github.com/arpflux/arpflux/internal/input/paste/listing"
	"github.com/arpflux/arpflux/internal/input/paste/word"
)

const maxCommands = 32 // on one line

// CommandLine is all that was typed at one prompt. The zero value stands for nothing.
type CommandLine struct {
	Commands    []*listing.Command
	Remote      string // the host that ssh ran it on; empty if none
	Namespace   string // the network namespace or container that it ran in; empty if none
	InContainer bool   // that may share its host's network
	Heredoc     string // the word that ends the here-document that follows; empty if none does

	// A command that runs on many hosts marks their output in one of these ways.
	Prefixes bool // each line has its host in front
	Headers  bool // each host's output has a header
}

var (
	// separators drops quotes and what is done with errors, and makes a word of each operator.
	separators = strings.NewReplacer("2>/dev/null", "", "2> /dev/null", "", "2>&1", "",
		"&&", ";", "||", ";", `"`, " ", "'", " ", "|", " | ", ">", " > ")
	heredoc = line.Pattern(`[^<]<<-? ?["'\\]?([A-Za-z_]\w*)`)
)

// ParseCommandLine reads as much of the shell's syntax as tells whose output follows, and what it lists.
func ParseCommandLine(text string) CommandLine {
	var cl CommandLine
	text = expandLoop(text)
	for part := range strings.SplitSeq(separators.Replace(text), ";") {
		w := cl.unwrap(strings.Fields(part))
		if len(w) > 0 && len(cl.Commands) < maxCommands {
			cl.Commands = append(cl.Commands, parseCommand(w))
		}
	}
	for _, c := range cl.Commands[:max(0, len(cl.Commands)-1)] {
		c.Quiet = c.Quiet || editors.Has(c.Words[0]) // What follows is the output of the later commands.
	}
	if strings.Contains(text, "<<") {
		cl.Heredoc = word.At(heredoc().FindStringSubmatch(text), 1)
	}
	if word.HasAnyPart(text, "dshbak", "clubak") {
		cl.Headers = true
	}
	if cl.Headers {
		cl.Prefixes = false
	}
	return cl
}

var (
	// runners run the rest of their arguments on the same host.
	runners        = word.NewSet(`sudo doas su do then time sh bash env busybox`)
	containerTools = word.NewSet(`kubectl k oc docker podman nerdctl crictl lxc incus`)
	parallelShells = word.NewSet(`pdsh clush srun ansible pssh parallel-ssh`)
)

// unwrap takes off the programs that only run another, and notes where they run it.
func (cl *CommandLine) unwrap(w []string) []string {
	for len(w) > 0 {
		name := path.Base(w[0])
		switch {
		case runners.Has(name), isOption(w[0]), isVariable(w[0]):
			w = w[1:]
		case name == "ssh":
			var login string
			login, w = firstOperand(w[1:], "plioJFLRDbc")
			cl.Remote = ShortName(login[strings.LastIndex(login, "@")+1:])
		case name == "ip" && len(w) > 3 && word.Begin(w[1:], "netns", "exec"):
			cl.Namespace = w[3]
			w = w[4:]
		case name == "ip" && len(w) > 3 && (w[1] == "-n" || w[1] == "-netns"):
			cl.Namespace = w[2]
			w = append([]string{"ip"}, w[3:]...)
		case containerTools.Has(name) && slices.ContainsFunc(w, entersContainer):
			cl.InContainer = true
			cl.Namespace, w = firstOperand(w[slices.IndexFunc(w, entersContainer)+1:], "ncuew")
			cl.Namespace = strings.TrimPrefix(cl.Namespace, "pod/")
			_, w = cutAtProgram(w, 0)
		case name == "unshare" && slices.ContainsFunc(w, unsharesNetwork), startsContainer(name, w):
			own, command := cutAtProgram(w, 1)
			if !slices.ContainsFunc(own, sharesHostNetwork) {
				cl.Namespace = "(new namespace)"
			}
			w = command
		case name == "nsenter":
			var own []string
			own, w = cutAtProgram(w, 1)
			cl.InContainer = true
			cl.Namespace = strings.Join(own, " ")
		case parallelShells.Has(name):
			var own []string
			own, w = cutAtProgram(w, 1)
			cl.Prefixes = true
			cl.Headers = name == "clush" && slices.ContainsFunc(own, isGatherOption)
		default:
			return w
		}
	}
	return nil
}

func entersContainer(verb string) bool {
	return verb == "exec" || verb == "rsh"
}

// startsContainer reports whether the program of that name runs its command in a new container.
func startsContainer(name string, w []string) bool {
	return containerTools.Has(name) && word.At(w, 1) == "run" && slices.ContainsFunc(w[1:], IsCommand)
}

func unsharesNetwork(arg string) bool {
	if strings.HasPrefix(arg, "--") {
		return strings.HasPrefix(arg, "--net")
	}
	return isOption(arg) && strings.Contains(arg, "n")
}

// sharesHostNetwork knows --net=host, and the last word of --network host.
func sharesHostNetwork(arg string) bool {
	return arg == "host" || arg == "--net=host" || arg == "--network=host"
}

// retiringWords are those of the commands after which an address may be free for another host.
var retiringWords = word.NewSet(`delete del rm rmp stop stopp kill restart rollout scale drain flush down ifdown
	move reboot`)

// MayFreeAddress reports whether one of the commands may end a container, or take an address off a port.
func (cl *CommandLine) MayFreeAddress() bool {
	return slices.ContainsFunc(cl.Commands, func(c *listing.Command) bool {
		isUnrelated := c.Kind == listing.Neighbors || c.Kind == listing.Routes || c.Words[0] == "rm"
		return !isUnrelated && slices.ContainsFunc(c.Words, retiringWords.Has)
	})
}

// isVariable reports whether a word sets a variable for the program that follows, as LANG=C does.
func isVariable(s string) bool {
	name, _, assigns := strings.Cut(s, "=")
	return assigns && word.IsMadeOf(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")
}

// isGatherOption reports whether an option of clush asks for headers: -b or -B, without -L.
func isGatherOption(arg string) bool {
	return isOption(arg) && len(arg) < 5 && strings.ContainsAny(arg, "bB") && !strings.Contains(arg, "L")
}

// valuedOptions are the long options of container tools that take a value.
var valuedOptions = word.NewSet(`--namespace --container --context --kubeconfig --user --env --workdir`)

// firstOperand skips options, of which those whose letters are in valued take a value.
func firstOperand(args []string, valued string) (operand string, rest []string) {
	for i := 0; i < len(args); i++ {
		if !isOption(args[i]) {
			return args[i], args[i+1:]
		}
		if (len(args[i]) == 2 && strings.Contains(valued, args[i][1:])) || valuedOptions.Has(args[i]) {
			i++
		}
	}
	return "", nil
}

// cutAtProgram parts the words before the first program that we know, looking from an index on.
func cutAtProgram(w []string, from int) (before, command []string) {
	i := slices.IndexFunc(w[from:], IsCommand)
	if i < 0 {
		return w, nil
	}
	return w[:from+i], w[from+i:]
}
