package crosscheck_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/list"
)

// command is what was typed at one prompt, and the lines that it printed.
type command struct {
	typed string
	lines []string
}

// terminal is all that was typed on one host.
type terminal []command

func (screen terminal) String() string {
	var b strings.Builder
	for _, c := range screen {
		fmt.Fprintf(&b, "root@%s:~# %s\n", subject, c.typed)
		for _, l := range c.lines {
			b.WriteString(l + "\n")
		}
	}
	return b.String()
}

// outputCuts damage the output of one command, which has at least one line. Each leaves a sign in the
// text, or loses nothing.
var outputCuts = []func(*rand.Rand, command) command{
	func(r *rand.Rand, c command) command {
		kept := r.IntN(len(c.lines))
		mark := pick(r, "--More--", "--More--(40%)", ":", fmt.Sprint("lines 1-", kept), "...", "[snip]", "^C")
		return command{c.typed, slices.Concat(c.lines[:kept], []string{mark})}
	},
	func(r *rand.Rand, c command) command {
		from := 1 + r.IntN(len(c.lines))
		mark := pick(r, "(END)", fmt.Sprintf("lines %d-%d/%[2]d (END)", from+1, len(c.lines)))
		return command{c.typed + " | less", slices.Concat(c.lines[min(from, len(c.lines)-1):], []string{mark})}
	},
	func(r *rand.Rand, c command) command {
		from := r.IntN(len(c.lines))
		to := from + 1 + r.IntN(len(c.lines)-from)
		mark := pick(r, "...", "[...]", "<snip>", "[... 12 lines omitted from the output ...]", "…")
		return command{c.typed, slices.Concat(c.lines[:from], []string{mark}, c.lines[to:])}
	},
	func(r *rand.Rand, c command) command {
		last := r.IntN(len(c.lines))
		broken := c.lines[last][:r.IntN(len(c.lines[last]))]
		return command{c.typed, slices.Concat(c.lines[:last], []string{broken, "..."})}
	},
	func(r *rand.Rand, c command) command {
		kept := 1 + r.IntN(len(c.lines))
		return command{fmt.Sprint(c.typed, " | head -", kept), c.lines[:kept]}
	},
	func(r *rand.Rand, c command) command {
		kept := 1 + r.IntN(len(c.lines))
		return command{fmt.Sprint(c.typed, " | tail -", kept), c.lines[len(c.lines)-kept:]}
	},
	func(r *rand.Rand, c command) command {
		pattern := pick(r, "eth0", "eth1", "eth10", "inet", "10.0.0")
		matches := func(l string) bool { return strings.Contains(l, pattern) }
		return command{c.typed + " | grep " + pattern, list.Filter(c.lines, matches)}
	},
	func(r *rand.Rand, c command) command { // two screens that overlap
		end := 1 + r.IntN(len(c.lines))
		return command{c.typed, slices.Concat(c.lines[:end], c.lines[max(0, end-1-r.IntN(3)):])}
	},
}

// cutText damages a terminal's text in one to three ways.
func cutText(r *rand.Rand, whole terminal) string {
	screen := slices.Clone(whole)
	if r.IntN(2) == 0 {
		r.Shuffle(len(screen), func(i, j int) { screen[i], screen[j] = screen[j], screen[i] })
	}
	i := r.IntN(len(screen))
	switch r.IntN(8) {
	case 0:
		screen = slices.Delete(screen, i, i+1)
	case 1:
		screen = slices.Insert(screen, r.IntN(len(screen)), screen[i])
	case 2: // The top has scrolled off.
		text := screen.String()
		return text[r.IntN(len(text)):]
	case 3:
		text := screen.String()
		return text[:r.IntN(len(text))]
	case 4:
		// A route or a rule that is dropped without a mark is just like one that the host lacks.
		if typed := screen[i].typed; !strings.Contains(typed, "ip r") {
			screen[i].lines = withoutSome(r, screen[i].lines)
			return screen.String()
		}
	}
	for _, i := range r.Perm(len(screen))[:1+r.IntN(2)] {
		screen[i] = pick(r, outputCuts...)(r, screen[i])
	}
	return screen.String()
}

// withoutSome drops a run of items, or each with a chance of one in four.
func withoutSome[T any](r *rand.Rand, items []T) []T {
	kept := append([]T{}, items...)
	if len(items) == 0 || r.IntN(2) == 0 {
		return slices.DeleteFunc(kept, func(T) bool { return r.IntN(4) == 0 })
	}
	from := r.IntN(len(items))
	return slices.Delete(kept, from, from+1+r.IntN(len(items)-from))
}

// snapshotCuts each damage a snapshot, whose list of ports is a copy, and leave a sign of that.
var snapshotCuts = map[string]func(*rand.Rand, *evidence.Host){
	"ports dropped": func(r *rand.Rand, h *evidence.Host) { h.Ports = withoutSome(r, h.Ports) },
	"ports not read": func(r *rand.Rand, h *evidence.Host) {
		h.Ports = withoutSome(r, h.Ports)
		h.Read.Ports = false
		h.Routes = nil
		h.Read.Routes = false
	},
	"addresses dropped": func(r *rand.Rand, h *evidence.Host) {
		p := pick(r, list.Pointers(h.Ports)...)
		p.Addresses = withoutSome(r, p.Addresses)
	},
	"state missing": func(r *rand.Rand, h *evidence.Host) { pick(r, list.Pointers(h.Ports)...).State = "" },
	"settings missing": func(r *rand.Rand, h *evidence.Host) {
		folder := pick(r, &h.All, &pick(r, list.Pointers(h.Ports)...).Settings)
		*folder = maps.Clone(*folder)
		for _, name := range withoutSome(r, []evidence.Sysctl{evidence.ARPIgnore, evidence.ARPFilter, evidence.RPFilter}) {
			delete(*folder, name)
		}
	},
	"routes not read": func(r *rand.Rand, h *evidence.Host) {
		h.Routes = withoutSome(r, h.Routes)
		h.Read.Routes = false
	},
	"routes cut short": func(r *rand.Rand, h *evidence.Host) { h.Routes = h.Routes[:r.IntN(len(h.Routes))] },
	"rules unknown": func(r *rand.Rand, h *evidence.Host) {
		h.Rules = withoutSome(r, h.Rules)
		h.Unknown = []string{"rules: operation not permitted"}
	},
	"rules cut short": func(r *rand.Rand, h *evidence.Host) { h.Rules = h.Rules[:r.IntN(len(h.Rules))] },
}
