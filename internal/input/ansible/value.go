package ansible

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml"
)

// object is a JSON object or a YAML mapping.
type object = map[string]any

// decode gives the JSON or YAML of a structured result. It is false if that is damaged.
func (o *openResult) decode() (object, bool) {
	body := strings.Join(o.body, "\n")
	if o.isJSON() {
		return decodeJSON(o.rest + "\n" + body)
	}
	// The callback community.general.yaml leaves out a body that has only this.
	if strings.TrimSpace(body) == "" {
		return nil, strings.HasPrefix(o.rest, "changed=")
	}
	return decodeYAML(body)
}

func decodeJSON(text string) (object, bool) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	var value object
	if err := decoder.Decode(&value); err != nil {
		return nil, false
	}
	return value, true
}

// deepYAML finds nesting on one line that Ansible never prints, and that takes the decoder quadratic time.
var deepYAML = regexp.MustCompile(`[\[{]{32}|(?:- +){32}`)

// hasWideMapping finds thousands of keys side by side, which take the decoder quadratic time too.
func hasWideMapping(text string) bool {
	const maxKeys = 4096
	var keys []int // by their indent, since the latest line that had less
	for line := range strings.Lines(text) {
		rest := strings.TrimLeft(line, " -")
		if !strings.Contains(rest, ": ") && !strings.HasSuffix(rest, ":\n") {
			continue
		}
		indent := len(line) - len(rest)
		keys = append(keys, make([]int, max(0, indent+1-len(keys)))...)[:indent+1]
		if strings.Contains(line[:indent], "-") { // It starts the next item of a list.
			keys[indent] = 0
		}
		keys[indent]++
		if keys[indent] > maxKeys {
			return true
		}
	}
	return false
}

func decodeYAML(text string) (object, bool) {
	defer func() { _ = recover() }() // If the decoder panics on damaged text, that gives no value.
	var value object
	if deepYAML.MatchString(text) || hasWideMapping(text) || yaml.Unmarshal([]byte(text+"\n"), &value) != nil {
		return nil, false
	}
	return value, true
}

// fill takes the outputs of a result from its value, which may also know better how the task ended.
func (r *Result) fill(value object) {
	if value["unreachable"] == true {
		r.Status = Unreachable
	}
	if r.Status != Succeeded {
		r.Message, _ = value["msg"].(string)
	}
	w := walk{stepsLeft: maxSteps}
	if r.Status != Unreachable && r.Status != Skipped {
		w.object(value)
	}
	r.Outputs = w.outputs
	r.Damaged = r.Damaged || w.stepsLeft < 0
}

const (
	// maxSteps bounds a walk, since YAML's aliases let a short text stand for a huge value.
	maxSteps = 1 << 20
	// maxOutputs is more than one task shows, unless it shows the facts of a host.
	maxOutputs = 4096
)

// bookkeeping are the fields of a result that hold nothing that a host printed.
var bookkeeping = []string{
	"ansible_facts", "ansible_index_var", "ansible_loop_var", "censored", "deprecations", "diff", "exception",
	"false_condition", "invocation", "item", "ping", "skip_reason", "warnings",
}

// walk finds the outputs in a value. The debug module shows a variable under the user's own name for it,
// and in any shape: a registered result, its stdout, its stdout_lines, or a list of those.
type walk struct {
	outputs   []Output
	stepsLeft int
}

func (w *walk) add(out Output) {
	if len(w.outputs) == maxOutputs {
		w.stepsLeft = -1
		return
	}
	w.outputs = append(w.outputs, out)
}

func (w *walk) value(value any) {
	w.stepsLeft--
	if w.stepsLeft < 0 {
		return
	}
	switch value := value.(type) {
	case string:
		w.add(Output{Stdout: value})
	case object:
		w.object(value)
	case []any:
		if text := joined(value, "\n"); text != "" {
			w.add(Output{Stdout: text})
			return
		}
		for _, each := range value {
			w.value(each)
		}
	}
}

func (w *walk) object(value object) {
	switch {
	case value["schema"] != nil: // Ansible has parsed a document that a command printed.
		w.document(value)
	case value["stdout"] != nil, value["stdout_lines"] != nil, value["rc"] != nil:
		exit, _ := strconv.Atoi(fmt.Sprint(value["rc"])) // It is 0 if none is shown.
		w.add(Output{
			Command: joined(value["cmd"], " "),
			Exit:    exit,
			Stdout:  cmp.Or(joined(value["stdout"], "\n"), joined(value["stdout_lines"], "\n")),
			Stderr:  cmp.Or(joined(value["stderr"], "\n"), joined(value["stderr_lines"], "\n")),
		})
	case value["skipped"] != true:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if !slices.Contains(bookkeeping, key) {
				w.value(value[key])
			}
		}
	}
}

func (w *walk) document(value object) {
	if !w.affords(value) {
		return
	}
	data, err := json.Marshal(value)
	if err != nil {
		w.stepsLeft = -1
		return
	}
	w.add(Output{Stdout: string(data)})
}

// affords takes a step for each part of a value, and reports whether there were enough.
func (w *walk) affords(value any) bool {
	w.stepsLeft--
	var parts []any
	switch value := value.(type) {
	case object:
		parts = slices.Collect(maps.Values(value))
	case []any:
		parts = value
	}
	return w.stepsLeft >= 0 && !slices.ContainsFunc(parts, func(part any) bool { return !w.affords(part) })
}

// joined gives a string as it is, or a list of strings as one. It is empty for any other value.
func joined(value any, separator string) string {
	if text, isString := value.(string); isString && text != "<omitted>" {
		return text
	}
	list, _ := value.([]any)
	parts := make([]string, len(list))
	for i, each := range list {
		text, isString := each.(string)
		if !isString {
			return ""
		}
		parts[i] = text
	}
	return strings.Join(parts, separator)
}
