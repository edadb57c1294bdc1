package explain

import (
	"strings"

	"github.com/arpflux/arpflux/internal/input/paste/line"
)

var (
	sourceCode = line.Pattern(strings.Join([]string{
		`^[-+]? ?(?:case |#define |//|/\*|return |if ?\()`, // perhaps in a patch
		`\bcase \w+ ?:|printf ?\(| [=!]= `,
		`%[sd]\b|\\n"(?:\)|, |,?$)`,          // a format
		`(?:["\w)]\);|[A-Z"];|\{)$`,          // the end of a statement
		`^[-+]? ?[A-Z_]+(?: ?= ?\w+,?|,)$`,   // an enumeration
		`^[-+]? ?(?:\[\w+\] ?= ?)?"[^"]*",$`, // a table of strings
	}, "|"))
	// value is a number that a program printed, where its source has a format.
	value      = line.Pattern(`\b\d`)
	definition = line.Pattern(`^s?\W? (?:usually |typically |normally )?(?:means|indicates|is when|is (?:\w+ )?(?:returned|generated|raised) (?:when|if)|happens when|can |would )`)
	// work is how patches and their descriptions speak of an error.
	work  = line.Pattern(`(?i)\[PATCH|\b(?:handl(?:e|es|ing)|maps?|mapping|documents?|renames?|translates?|converts?|treats?|adds?|adding|defines?)\b[^.:;!?]{0,60}$`)
	doubt = line.Pattern(`(?i)(?:\b(?:no|nor|not|neither|never|unlike|instead of|rather than|have you|are you|does it|did it|is it|without|if|unless|whether|` +
		`would|should|might|(?-i:may)|could|you will|do you|did you)|n't)\b[^.,:;!?]{0,40}$`)
	// supposed is what a helper says that the reader might see.
	supposed = line.Pattern(`(?i)\b(?:(?:if|do|did) you|you(?: would| might| may| should|'d)) (?:\w+ )?(?:see|get)\b[^.,:;!?]{0,12}$`)
	// afresh begins a statement that the words before it neither deny nor suppose.
	afresh = line.Pattern(`(?i)^.*(?:\b(?:why|but|what (?:\w+ )?causes?|and (?:\w+ )?(?:returns|gives|fails|dies|prints|reports))\b|\w (?:i|we)(?:'m| am| are)? (?:\w+ )?(?:get|got|see|saw|hit|receiv))`)
	denial = line.Pattern(`(?i)\b(?:(?:nor|neither|if|would|should|might|could|unless) (?:do |did )?(?:i|we)|(?:i|we)(?:'m| am| are)? (?:never|not))\b[^.,:;!?]{0,12}$`)
)

// mentioned reports whether the text only names the error: in source code, or to deny, suppose
// or define it. The current line is the end of the match's text.
func (m match) mentioned(current string) bool {
	before := m.text[max(0, m.at[0]-100):m.at[0]]
	if supposed().MatchString(before) || sourceCode().MatchString(current) && !value().MatchString(m.text[m.at[0]:m.at[1]]) {
		return true
	}
	if m.Role != roleProse {
		return false
	}
	// A pattern may begin with the verb, which is part of the statement.
	verb := m.text[m.at[0]:m.named()]
	if at := afresh().FindStringIndex(before + verb); at != nil && !denial().MatchString(before) {
		before = before[min(at[1], len(before)):]
	}
	own := min(len(before), max(0, m.at[0]-(len(m.text)-len(current))))
	return doubt().MatchString(before) || work().MatchString(before[len(before)-own:]) || definition().MatchString(m.text[m.at[1]:])
}

// named is where the match names its error.
func (m match) named() int {
	if len(m.at) > 2 && m.at[2] >= 0 {
		return m.at[2]
	}
	return m.at[0]
}
