package line

// Signs is the result of a first look at a line: the sorts of punctuation that it has. Cleaning a
// line and finding a prompt take a dozen searches, and most lines of a log need none of them.
//
// A step may be skipped for want of a sign only if it would have done nothing, so AllSigns must give
// the same evidence as SignsOf. FuzzFirstLook checks that.
type Signs uint8

// The signs.
const (
	Unusual  Signs = 1 << iota // a control character, one beyond ASCII, or the ^ or \ that spells an escape
	Markup                     // the & or < of HTML
	Equals                     // the = of quoted-printable
	Question                   // a ? that may have been a hard space
	Bar                        // a | that may part two panes
	Emphasis                   // the ` or * of Markdown
	Prompt                     // one of $ # % > @

	AllSigns = ^Signs(0)
)

var signOfByte = func() (table [256]Signs) {
	for b := range table {
		isControl := b < ' ' && b != '\t'
		if isControl || b > '~' {
			table[b] = Unusual
		}
	}
	for sign, characters := range map[Signs]string{
		Unusual: `^\`, Markup: "&<", Equals: "=", Question: "?", Bar: "|", Emphasis: "`*", Prompt: "$#%>@",
	} {
		for _, c := range characters {
			table[c] = sign
		}
	}
	return table
}()

// SignsOf takes the first look, in one pass with no branch on the text.
func SignsOf(text string) Signs {
	var signs Signs
	table := &signOfByte
	for ; len(text) >= 8; text = text[8:] {
		signs |= table[text[0]] | table[text[1]] | table[text[2]] | table[text[3]] |
			table[text[4]] | table[text[5]] | table[text[6]] | table[text[7]]
	}
	for i := range len(text) {
		signs |= table[text[i]]
	}
	return signs
}

// Any reports whether the line may have one of those signs.
func (s Signs) Any(signs Signs) bool {
	return s&signs != 0
}

// All reports whether the line may have each of those signs.
func (s Signs) All(signs Signs) bool {
	return s&signs == signs
}
