package ansible

import (
	"fmt"
	"maps"
	"slices"

	"github.com/arpflux/arpflux/internal/input/paste/line"
)

// savedStart is how a file of --tree starts, or the output of the callback ansible.posix.json.
var savedStart = line.Pattern(`^\s*\{\s*"(?:ansible_facts|changed|cmd|censored|unreachable|custom_stats|plays)":`)

// IsSaved reports whether text that starts with head is results as one JSON document.
func IsSaved(head []byte) bool { return savedStart().Match(head[:min(len(head), 64)]) }

// ReadSaved gives the listener the results in such a document. A file of --tree does not name its host,
// which is the name of the file.
func ReadSaved(data []byte, host string, listener Listener) {
	value, ok := decodeJSON(string(data))
	if value["plays"] == nil {
		r := savedResult(host, value)
		r.Damaged = r.Damaged || !ok
		listener.Result(r)
		return
	}

	for _, play := range objectsIn(value["plays"]) {
		for _, task := range objectsIn(play["tasks"]) {
			eachHost(task["hosts"], func(host string, result object) { listener.Result(savedResult(host, result)) })
		}
	}
	eachHost(value["stats"], func(host string, counts object) {
		failed := isCount(counts["failures"])
		listener.Recap(Recap{Host: host, Failed: failed, Unreachable: isCount(counts["unreachable"])})
	})
}

// savedResult has no header to tell how the task ended.
func savedResult(host string, value object) Result {
	r := Result{Host: host}
	switch {
	case value["skipped"] == true:
		r.Status = Skipped
	case value["failed"] == true, value["failed_when_result"] == nil && isCount(value["rc"]):
		r.Status = Failed
	}
	r.fill(value)
	for i := range r.Outputs {
		r.Outputs[i].FirstLine = 1
		r.Outputs[i].LastLine = 1
	}
	return r
}

// isCount reports whether a value is there, and is not 0.
func isCount(value any) bool { return value != nil && fmt.Sprint(value) != "0" }

func objectsIn(list any) []object {
	values, _ := list.([]any)
	objects := make([]object, len(values))
	for i, value := range values {
		objects[i], _ = value.(object)
	}
	return objects
}

func eachHost(byHost any, f func(host string, value object)) {
	values, _ := byHost.(object)
	for _, host := range slices.Sorted(maps.Keys(values)) {
		value, _ := values[host].(object)
		f(host, value)
	}
}
