package explain

import (
	"fmt"
	"strings"
)

const (
	width = 100
	// maxShown bounds the messages printed for one entry.
	maxShown = 5
)

// Text words explanations for a terminal.
func Text(all []Explanation) string {
	var b strings.Builder
	for i, e := range all {
		if i > 0 {
			b.WriteString("\n")
		}
		fmt.Fprintf(&b, "%s (%s)\n", e.Title, e.ID)
		for _, m := range e.Messages[:min(len(e.Messages), maxShown)] {
			if m.Address.IsValid() {
				m.Detail += "; about " + m.Address.String()
			}
			wrap(&b, "  - ", m.Detail)
		}
		if more := len(e.Messages) - maxShown; more > 0 {
			fmt.Fprintf(&b, "  - and %d more\n", more)
		}
		b.WriteString("\n")
		wrap(&b, "  ", e.Meaning+" "+e.Impact)
		b.WriteString("\nCauses, likeliest first\n")
		for n, cause := range e.Causes {
			wrap(&b, fmt.Sprintf("  %d. ", n+1), cause)
		}
		b.WriteString("\nTo tell them apart\n")
		for command := range strings.SplitSeq(e.Next, "; ") {
			b.WriteString("    " + command + "\n")
		}
		wrap(&b, "  ", e.Tells)
		if len(e.See) > 0 {
			b.WriteString("\nSee also: arpflux explain " + strings.Join(e.See, " ") + "\n")
		}
	}
	return b.String()
}

// List gives a line for each finding ID.
func List() string {
	var b strings.Builder
	for _, e := range Findings() {
		fmt.Fprintf(&b, "%-24s%s\n", e.ID, e.Title)
	}
	return b.String() + "\nGive one of these, or an error message: arpflux explain ADDR_ERROR -19\n"
}

// wrap writes a paragraph after a lead, and indents its later lines as far.
func wrap(b *strings.Builder, lead, text string) {
	room := width - len(lead)
	for rest := []rune(squeeze(text)); len(rest) > 0; lead = strings.Repeat(" ", len(lead)) {
		end := min(len(rest), room)
		for at := end; end < len(rest) && at > 0; at-- {
			if rest[at] == ' ' {
				end = at
				break
			}
		}
		b.WriteString(lead + string(rest[:end]) + "\n")
		if rest = rest[end:]; len(rest) > 0 && rest[0] == ' ' {
			rest = rest[1:]
		}
	}
}
