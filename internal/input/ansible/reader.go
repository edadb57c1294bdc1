package ansible

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/arpflux/arpflux/internal/input/paste/line"
	"github.com/arpflux/arpflux/internal/input/paste/shell"
	"github.com/arpflux/arpflux/internal/input/termlog"
	"github.com/arpflux/arpflux/internal/input/text"
)

// maxResult bounds one result, in bytes. It is that of a snapshot.
const maxResult = 128 << 20

// Ending tells how a text ended.
type Ending struct {
	Lines int
	// Unfinished means that some run of Ansible stops before it has accounted for every host.
	Unfinished bool
}

// Read gives the listener all that r holds. It has done so up to the error, if there is one.
func Read(ctx context.Context, r io.Reader, listener Listener) (Ending, error) {
	p := reader{listener: listener, hosts: map[string]bool{}}
	var log termlog.Log
	lines := text.NewLines(r, maxResult)
	for ctx.Err() == nil && lines.Scan() {
		p.number++
		margin, line := unwrap(&log, lines.Bytes())
		p.take(margin, line, lines.Unended())
	}
	p.endResult()
	ending := Ending{Lines: p.number, Unfinished: p.awaitsRecap || p.awaitsFailure || p.stopsInHeader || p.interrupted}
	return ending, errors.Join(ctx.Err(), lines.Err())
}

// reader is the state of one text.
type reader struct {
	listener Listener
	number   int             // of the present line
	open     *openResult     // nil between results
	latest   header          // of the latest result; zero before the first, and after a recap
	hosts    map[string]bool // those that have had a result

	awaitsRecap   bool // a playbook has started
	awaitsFailure bool // Ansible has told of an error, and not yet on which host
	interrupted   bool // the user stopped a run, so some hosts may have no line at all
	stopsInHeader bool // the text ends within what may be a result's first line
}

// openResult is a result whose lines are being collected.
type openResult struct {
	header
	number int    // of the header's line
	margin string // the marks of mail quoting
	indent int    // of the header
	body   []string
	size   int
}

// isJSON reports whether the result goes on until its closing brace. YAML ends where its indent does.
func (o *openResult) isJSON() bool { return o.form == structured && strings.HasPrefix(o.rest, "{") }

var (
	// errorContext is what Ansible quotes of the playbook, under an error.
	errorContext = line.Pattern(`^(?:$|Origin: |\d+ |\^ column|\{'action': |<<< caused by)`)
	// headerStart is a header that is cut short.
	headerStart = line.Pattern(`^\w[\w.:@-]* \|(?: [A-Z!]*(?: [|=] ?(?:rc?=?-?\d* ?>?)?)?)? ?$`)
)

// take reads one line. It is unended if the text stops within it.
func (p *reader) take(margin, unquoted string, unended bool) {
	trimmed := strings.TrimSpace(unquoted)
	indent := len(unquoted) - len(strings.TrimLeft(unquoted, " "))
	if p.open != nil && p.open.form == structured && (trimmed == "" || indent > p.open.indent) {
		p.addLine(unquoted)
		return
	}

	h, isHeader := parseHeader(trimmed)
	recap, isRecap := parseRecap(trimmed)
	switch {
	case isHeader:
		p.startResult(&openResult{header: h, number: p.number, margin: margin, indent: indent})
	case isRecap:
		p.endResult()
		p.awaitsRecap = false
		p.latest = header{}
		p.listener.Recap(recap)
	case isTitle(trimmed):
		p.endResult()
		p.awaitsRecap = true
	case strings.HasPrefix(trimmed, "[ERROR]: Task failed"):
		p.endResult()
		p.awaitsFailure = true
	case strings.HasSuffix(trimmed, "[ERROR]: User interrupted execution"):
		p.endResult()
		p.interrupted = true
	case strings.HasPrefix(trimmed, unknownHost) && strings.ContainsAny(trimmed, "0123456789"): // It is no group.
		p.listener.Result(Result{Host: trimmed[len(unknownHost):], Status: Skipped, Message: "it is not in the inventory"})
	case p.latest.host != "" && (trimmed == "STDOUT:" || (trimmed == "MSG:" && p.latest.status == Succeeded)):
		// The callback ansible.posix.debug takes these fields out of a result, and prints them after it.
		section := header{host: p.latest.host, form: block}
		p.endResult()
		p.open = &openResult{header: section, number: p.number, margin: margin, indent: indent}
	case isWarning(trimmed), trimmed == "...ignoring", p.awaitsFailure && errorContext().MatchString(trimmed):
		p.addLine("") // It keeps the numbers of a result's later lines right.
	case unended && p.startsHeader(trimmed):
		p.stopsInHeader = true
	case p.open != nil && p.open.goesOnWith(unquoted):
		p.addLine(unquoted)
		if p.open.isJSON() && trimmed == "}" && indent == p.open.indent && p.open.isIndented() {
			p.endResult()
		}
	default:
		p.endResult()
		p.listener.Other(p.number, margin+unquoted)
	}
}

const unknownHost = "[WARNING]: Could not match supplied host pattern, ignoring: "

func isWarning(text string) bool {
	return strings.HasPrefix(text, "[WARNING]: ") || strings.HasPrefix(text, "[DEPRECATION WARNING]: ")
}

// startsHeader reports whether text may be the start of an ad-hoc header: a name like that of an
// earlier host, perhaps with some of what follows it.
func (p *reader) startsHeader(text string) bool {
	if text == "" || headerStart().MatchString(text) {
		return text != ""
	}
	stem := strings.TrimRight(text, "0123456789")
	for host := range p.hosts {
		if stem != "" && strings.HasPrefix(host, stem) {
			return true
		}
	}
	return false
}

// goesOnWith reports whether a line that is not Ansible's belongs to the result.
func (o *openResult) goesOnWith(text string) bool {
	trimmed := strings.TrimSpace(text)
	switch {
	case o.size > maxResult:
		return false
	case trimmed == "", strings.IndexByte(`"{}[]`, trimmed[0]) >= 0 && o.isJSON():
		return true // JSON may have lost its indent.
	case o.form == block:
		return !isPrompt(text)
	}
	return false
}

// isIndented is false for JSON that has lost its indent, in which any line may have the last brace.
func (o *openResult) isIndented() bool {
	return len(o.body) > 0 && strings.HasPrefix(o.body[0], strings.Repeat(" ", o.indent+1))
}

// isPrompt reports whether a line shows that Ansible has ended, and the user is typing again.
func isPrompt(text string) bool {
	if strings.HasPrefix(text, " ") || !strings.ContainsAny(text, "$#%❯") {
		return false
	}
	prompt, ok := shell.ParsePrompt(text)
	return ok && (prompt.Host != "" || strings.HasPrefix(text, "$"))
}

func (p *reader) addLine(text string) {
	if p.open != nil && p.open.size <= maxResult {
		const overhead = 16
		p.open.body = append(p.open.body, text)
		p.open.size += len(text) + overhead
	}
}

func (p *reader) startResult(o *openResult) {
	p.endResult()
	p.open = o
	p.latest = o.header
	p.hosts[o.host] = true
	p.awaitsFailure = p.awaitsFailure && o.status < Failed
	isWhole := o.isJSON() && strings.HasSuffix(o.rest, "}")
	if isWhole || (o.form != block && o.form != structured) {
		p.endResult()
	}
}

// endResult gives the listener the open result, if there is one.
func (p *reader) endResult() {
	o := p.open
	if o == nil {
		return
	}
	p.open = nil
	r := o.result()
	r.Damaged = r.Damaged || o.size > maxResult

	// A task that runs once may show each host's output as an item, and one may run on another host.
	ranCommand := len(r.Outputs) > 0 && r.Outputs[0].Command != ""
	switch {
	case r.Status != Succeeded:
	case p.hosts[o.item] && !ranCommand:
		r.Host = strings.Clone(o.item)
	case o.delegate != "" && ranCommand:
		r.Host = o.delegate
	}
	p.listener.Result(r)
}

// exitMessages are what Ansible puts straight after the output of a command that failed.
var exitMessages = []string{"The command exited with a non-zero return code.", "non-zero return code"}

func (o *openResult) result() Result {
	r := Result{Host: o.host, Status: o.status}
	out := Output{Exit: o.exit, FirstLine: o.number, LastLine: o.number, Margin: o.margin}
	switch o.form {
	case bare:
	case message:
		r.Message = o.rest
	case oneLine:
		out.Stdout, out.Stderr = parseOneLine(o.rest)
		r.Outputs = []Output{out}
	case block:
		out.Stdout = strings.TrimRight(strings.Join(o.body, "\n"), "\n ")
		for _, ending := range exitMessages {
			out.Stdout = strings.TrimSuffix(out.Stdout, ending)
		}
		out.FirstLine++
		out.LastLine += max(1, len(o.body))
		r.Outputs = []Output{out}
	case structured:
		value, ok := o.decode()
		r.Damaged = !ok
		r.fill(value)
		for i := range r.Outputs {
			o.locate(&r.Outputs[i])
		}
	}
	return r
}

// locate finds where in the result an output stands, so that a finding can cite its lines.
func (o *openResult) locate(out *Output) {
	const maxSearched = 4096 // lines
	out.Margin = o.margin
	out.FirstLine = o.number
	out.LastLine = o.number
	first, _, _ := strings.Cut(strings.TrimSpace(out.Stdout), "\n")
	first = first[:min(len(first), 40)] // YAML folds a long line.
	for i, text := range o.body[:min(len(o.body), maxSearched)] {
		if first != "" && strings.HasPrefix(strings.TrimLeft(text, ` -"'`), first) {
			out.FirstLine = o.number + 1 + i
			out.LastLine = o.number + len(o.body)
			return
		}
	}
}
