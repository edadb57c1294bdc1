// Package shell reads what was typed: prompts, command lines, and the names of hosts in them.
package shell

import (
	"strings"

	"github.com/arpflux/arpflux/internal/input/paste/line"
)

// Prompt is a line at which a command was typed.
type Prompt struct {
	Host    string // empty if it shows none
	Command string // empty if nothing was typed
}

// promptLead is what may come before a prompt: a Python environment, a time, or a drawn corner.
const promptLead = `^(?:\([\w. /:-]+\) ?|\[[\d:. /-]+\] ?|\d\d:\d\d(?::\d\d)? |[┌╭]─*)*`

var (
	// userPrompt is "[root@n1 ~]# " or "me@n1:~$ ".
	userPrompt = line.Pattern(promptLead + `[\[(<{]?(?:[\d:]+ )?[\w.\\!*-]+(?: [\w!]+)?[@㉿]` + hostPattern +
		`(?:[ :\])][^$#%<>@]{0,120}?)?(?:[$#] ?|[%>❯»](?: |$))(.*)$`)
	// upperPrompt is the first line of a prompt that takes two.
	upperPrompt = line.Pattern(promptLead + `[\[(]?[\w.-]+[@㉿]` + hostPattern +
		`(?:[ :]+|\)-\[|\] ?\[?)[~/]\S*(?: \(\S+\))?$`)
	// directoryPrompt is "n1:~ # ". It has no user, and the directory shows that it is a prompt.
	directoryPrompt = line.Pattern(promptLead + `\[?` + hostPattern +
		`(?:: ?| )(?:~|/)[^\s$#%>:]*\]?(?: \w+)? ?(?:[$#] ?|[%>](?: |$))(.*)$`)
	// namePrompt is "n1# " or "[n1]$ ".
	namePrompt = line.Pattern(promptLead + `[\[<]?` + hostPattern +
		`(?:(?:[ :][^\s$#%>\]]+)?\] ?[$#%>]|(?::\S+)? ?[$#%>]|:[~/][^\s:]*:) ?(.+)$`)
	// barePrompt is "$ " or "# ". Its first group is a sign that no comment or quote begins with.
	barePrompt = line.Pattern(`^(?:[└╰]─*|\[?[~/]\S*? ?|\([\w.-]+\) )?(?:([$❯])|[#%+>]|➜ +\S+) ?(.*)$`)

	// Mail archives take user@host for an address, and spell it out or hide it.
	spelledPrompt = line.Pattern(`^(\[[\w.-]+|[\w.-]+) (?:at|\(\)) ([\w.-]+(?::[~/]| [^\s\]]+\] ?[$#%]).*)$`)
	hiddenPrompt  = line.Pattern(`^\[?(?:\[email protected\]|[\w.*-]+@(?:[xX]{3,}|\.{3}|\*+))` +
		`(?::[~/][^\s$#]*| [^\s\]]+\]) ?[$#] ?(.*)$`)
)

// MayBePrompt is false only if ParsePrompt fails on a row with those signs and that first word. The
// word is for "n1:/home:", which has no sign.
func MayBePrompt(signs line.Signs, firstWord string) bool {
	return signs.Any(line.Prompt|line.Unusual) || strings.IndexByte(firstWord, ':') >= 0
}

// ParsePrompt reads a prompt and its command. The result does not keep the text alive.
func ParsePrompt(text string) (Prompt, bool) {
	if len(text) > line.MaxTyped {
		return Prompt{}, false
	}
	head := text[:min(len(text), 200)]
	if strings.ContainsAny(head, "$#%") {
		if m := hiddenPrompt().FindStringSubmatch(text); m != nil {
			return newPrompt("", m[1]), true
		}
		if m := spelledPrompt().FindStringSubmatch(text); m != nil {
			return parseWithUser(m[1] + "@" + m[2])
		}
	}
	if strings.Contains(head, "@") || strings.Contains(head, "㉿") {
		if p, ok := parseWithUser(text); ok {
			return p, true
		}
	}
	if !endsPromptEarly(head) {
		return Prompt{}, false
	}
	return parseWithoutUser(text)
}

func newPrompt(host, command string) Prompt {
	return Prompt{Host: strings.Clone(ShortName(host)), Command: strings.Clone(strings.TrimSpace(command))}
}

func parseWithUser(text string) (Prompt, bool) {
	isMailAddress := strings.HasPrefix(text, "<")
	if m := userPrompt().FindStringSubmatch(text); m != nil && !isMailAddress {
		return newPrompt(m[1], m[2]), true
	}
	if m := upperPrompt().FindStringSubmatch(text); m != nil {
		return newPrompt(m[1], ""), true
	}
	return Prompt{}, false
}

// parseWithoutUser needs a command that we know after those prompts that prose resembles.
func parseWithoutUser(text string) (Prompt, bool) {
	if m := directoryPrompt().FindStringSubmatch(text); m != nil {
		return newPrompt(m[1], m[2]), true
	}
	if m := barePrompt().FindStringSubmatch(text); m != nil {
		isUnmistakable := text == "$" || (m[1] != "" && strings.Contains(text, m[1]+" "))
		if isUnmistakable || IsCommand(m[2]) {
			return newPrompt("", m[2]), true
		}
	}
	m := namePrompt().FindStringSubmatch(text)
	if m == nil || !IsCommand(m[2]) || IsCommand(m[1]) {
		return Prompt{}, false
	}
	// The name may be the shell's, as in "bash-5.1#", or the user's.
	name, _, _ := strings.Cut(m[1], "-")
	if name == "bash" || name == "sh" || name == "root" {
		return newPrompt("", m[2]), true
	}
	return newPrompt(m[1], m[2]), true
}

// endsPromptEarly reports whether one of the first few words has a character that can end a prompt.
func endsPromptEarly(text string) bool {
	const arrowsFirstByte = 0xe2 // of ❯ and ➜
	spaces := 0
	for i := 0; i < len(text) && spaces < 5; i++ {
		switch text[i] {
		case '$', '#', '%', '>', arrowsFirstByte:
			return true
		case '/', '~':
			if spaces == 0 && i > 0 && text[i-1] == ':' {
				return true
			}
		case ' ':
			spaces++
		}
	}
	return false
}
