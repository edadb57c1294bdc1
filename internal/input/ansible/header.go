package ansible

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/arpflux/arpflux/internal/input/paste/line"
)

// form is how a result shows what it holds.
type form uint8

const (
	bare       form = iota // ok: [gpu01]
	structured             // gpu01 | SUCCESS => and then JSON or YAML
	block                  // gpu01 | CHANGED | rc=0 >> and then the output as it was
	oneLine                // gpu01 | CHANGED | rc=0 | (stdout) and then the output, with \n for each newline
	message                // gpu01 | UNREACHABLE!: and then why
)

// header is the first line of a result.
type header struct {
	host     string
	delegate string // where the task ran, if not on host
	item     string // the label of a loop's item; empty outside a loop
	status   Status
	exit     int
	form     form
	rest     string // what the line has after the header
}

const hostPattern = `(\w[\w.:@-]*)`

var (
	adHocHeader = line.Pattern(`^` + hostPattern + ` \| (SUCCESS|CHANGED|FAILED|UNREACHABLE|SKIPPED|success)!?` +
		`(?: \| rc=(-?\d+))?( >>| \| \(stdout\)| =>|:|$)`)
	taskHeader = line.Pattern(`^(ok|changed|skipping|failed|fatal): \[` + hostPattern + `(?: -> ([^\](]+)[^\]]*)?\]` +
		`(?:: (FAILED|UNREACHABLE)!)?`)
	titleLine = line.Pattern(`^(?:(?:TASK|PLAY|RUNNING HANDLER) \[.*\]|PLAY RECAP|NO MORE HOSTS LEFT)(?: \*+)?$`)
	recapLine = line.Pattern(`^` + hostPattern + ` +: +ok=\d+ +changed=\d+ +unreachable=(\d+) +failed=(\d+)`)
)

var statuses = map[string]Status{
	"FAILED": Failed, "failed": Failed, "fatal": Failed,
	"UNREACHABLE": Unreachable,
	"SKIPPED":     Skipped, "skipping": Skipped,
}

var adHocForms = map[string]form{" >>": block, " | (stdout)": oneLine, " =>": structured, ":": message}

// maxHeader is more than any header takes, without its item. It keeps the patterns off a long result.
const maxHeader = 400

// parseHeader reads a line that has no space at either end.
func parseHeader(text string) (header, bool) {
	start := text[:min(len(text), maxHeader)]
	_, afterWord, _ := strings.Cut(start, " ")
	switch {
	case strings.HasPrefix(afterWord, "| "):
		return parseAdHoc(text, adHocHeader().FindStringSubmatch(start))
	case strings.HasPrefix(afterWord, "["):
		return parseTask(text, taskHeader().FindStringSubmatch(start))
	}
	return header{}, false
}

func parseAdHoc(text string, m []string) (header, bool) {
	if m == nil {
		return header{}, false
	}
	exit, _ := strconv.Atoi(m[3]) // It is 0 if none is shown.
	return header{
		host: strings.Clone(m[1]), status: statuses[m[2]], exit: exit, form: adHocForms[m[4]],
		rest: strings.TrimPrefix(text[len(m[0]):], " "),
	}, true
}

func parseTask(text string, m []string) (header, bool) {
	if m == nil {
		return header{}, false
	}
	h := header{host: strings.Clone(m[2]), delegate: strings.Clone(m[3]), status: statuses[cmp.Or(m[4], m[1])]}
	rest := text[len(m[0]):]
	if label, inLoop := strings.CutPrefix(strings.TrimPrefix(rest, " =>"), " (item="); inLoop {
		h.item, rest = cutItem(label)
	}
	if body, hasBody := strings.CutPrefix(rest, " =>"); hasBody {
		h.form = structured
		h.rest = strings.TrimSpace(body)
	}
	return h, true
}

// cutItem parts "ip addr) => {" after the bracket. A label may itself have brackets.
func cutItem(text string) (label, rest string) {
	end := strings.Index(text, ") => {")
	if end < 0 {
		end = strings.LastIndexByte(text, ')')
	}
	if end < 0 {
		return text, ""
	}
	return text[:end], text[end+1:]
}

// isTitle reports whether a line is one such as "TASK [name] ****".
func isTitle(text string) bool {
	return text != "" && strings.IndexByte("TPRN", text[0]) >= 0 && titleLine().MatchString(text)
}

func parseRecap(text string) (Recap, bool) {
	if !strings.Contains(text, " ok=") {
		return Recap{}, false
	}
	m := recapLine().FindStringSubmatch(text)
	if m == nil {
		return Recap{}, false
	}
	return Recap{Host: strings.Clone(m[1]), Unreachable: m[2] != "0", Failed: m[3] != "0"}, true
}

// parseOneLine reads what follows "(stdout)" under -o.
func parseOneLine(text string) (stdout, stderr string) {
	stdout, stderr, _ = strings.Cut(" "+text, " (stderr) ")
	return restoreNewlines(strings.TrimPrefix(stdout, " ")), restoreNewlines(stderr)
}

// restoreNewlines undoes the escapes of -o, which doubles no backslash. So in JSON, a \n within a
// string was there before.
func restoreNewlines(text string) string {
	isJSON := strings.Contains(text, `{\n  "`)
	inString := false
	var b strings.Builder
	for i := 0; i < len(text); i++ {
		pair := text[i:min(i+2, len(text))]
		switch {
		case inString && pair[0] == '\\':
			b.WriteString(pair)
			i++
		case pair == `\n`:
			b.WriteByte('\n')
			i++
		case pair == `\r`:
			i++
		default:
			b.WriteByte(text[i])
			inString = inString != (isJSON && text[i] == '"')
		}
	}
	return b.String()
}
