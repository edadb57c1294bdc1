package shell

import (
	"slices"
	"strings"

	"github.com/arpflux/arpflux/internal/input/paste/format"
	"github.com/arpflux/arpflux/internal/input/paste/line"
	"github.com/arpflux/arpflux/internal/input/paste/listing"
	"github.com/arpflux/arpflux/internal/input/paste/word"
)

// The functions in this file read the commands that may write a setting, to the kernel or to a file.

var (
	editors = word.NewSet(`vi vim nano emacs`)
	// procLoop is "for f in /proc/sys/net/ipv4/conf/*/arp_ignore;".
	procLoop = line.Pattern(`\bfor (\w+) in (/proc/sys/[^\s;]{1,80}) ?;`)
)

// expandLoop puts the path of a loop over /proc/sys in place of its variable.
func expandLoop(text string) string {
	if !strings.Contains(text, " in /proc/sys/") {
		return text
	}
	m := procLoop().FindStringSubmatch(text)
	if m == nil {
		return text
	}
	return strings.NewReplacer("${"+m[1]+"}", m[2], "$"+m[1], m[2]).Replace(text)
}

// parseSysctl takes the arguments of sysctl, without any pipeline.
func parseSysctl(c *listing.Command, args []string) {
	hasOption := func(letters string, long ...string) bool {
		return slices.ContainsFunc(args, func(arg string) bool {
			if strings.HasPrefix(arg, "--") {
				return word.HasAnyPrefix(arg, long...)
			}
			short, _, _ := strings.Cut(arg, "/") // as in -p/etc/sysctl.conf
			return isOption(arg) && strings.ContainsAny(short, letters)
		})
	}
	if hasOption("", "--dry-run") {
		c.Copies = true
		return
	}
	assigns := slices.ContainsFunc(args, func(arg string) bool { return strings.Contains(arg, "=") && !isOption(arg) })
	c.Kind = listing.Settings
	c.Loads = hasOption("pf", "--load", "--system")
	c.Changes = c.Loads || assigns
	c.Quiet = (c.Changes && hasOption("q", "--quiet")) || redirectsOutput(c.Words)
}

// parseEcho reads a command that passes on the text that it is given: echo, printf, tee, or cat with a
// here-document. Only where that text goes makes it a setting.
func parseEcho(c *listing.Command) {
	all := strings.Join(c.Words, " ")
	switch {
	case slices.ContainsFunc(destinations(c.Words), isInProc):
		c.Kind = listing.Settings
		c.Changes = true
		c.Quiet = true // tee prints the value, whether or not the kernel took it
	case word.HasAnyPart(all, "$(", "`") && word.HasAnyPart(all, "/proc/sys/", "sysctl "):
		c.Kind = listing.Settings
	default:
		c.Copies = format.HasKey(all) || hasHeredoc(c.Words) || slices.Contains(c.Words, "tee")
		c.Quiet = redirectsOutput(c.Words)
	}
}

// parseRestart finds the restarts that load the files of settings.
func parseRestart(c *listing.Command, name string, operands []string) {
	restarts := slices.Contains(operands, "restart") && word.HasAnyPart(strings.Join(operands, " "), "sysctl", "procps")
	c.Reboots = name == "reboot" || slices.Contains(operands, "reboot") ||
		(name == "shutdown" && slices.Contains(c.Words, "-r"))
	if c.Reboots || restarts {
		c.Kind = listing.Settings
		c.Changes = true
		c.Loads = true
		c.Quiet = true
	}
}

// destinations lists the words after the last tee, or else that after the last redirection. Earlier ones
// may be a part of the text, as in: echo "echo 1 > /proc/sys/..." >> /etc/rc.local
func destinations(w []string) []string {
	for i, each := range slices.Backward(w) {
		if each == "tee" {
			return w[i+1:]
		}
	}
	for i := range slices.Backward(w) {
		if isRedirection(w, i) {
			return w[i+1 : i+2]
		}
	}
	return nil
}

func redirectsOutput(w []string) bool {
	for i, each := range slices.Backward(w) {
		if each == "|" || isRedirection(w, i) {
			return each != "|"
		}
	}
	return false
}

// isRedirection reports whether the word at an index sends the output to the file that follows it.
func isRedirection(w []string, i int) bool {
	return w[i] == ">" && i+1 < len(w)
}

func isInProc(path string) bool {
	return strings.HasPrefix(path, "/proc/sys/")
}

func hasHeredoc(w []string) bool {
	return slices.ContainsFunc(w, func(arg string) bool { return strings.Contains(arg, "<<") })
}
