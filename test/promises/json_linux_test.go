package promises

import (
	"cmp"
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/evidence"
)

// declaredFields lists the JSON fields of a Go type, also those that are seldom printed. apidiff
// does not look at struct tags.
func declaredFields(path string, typ reflect.Type) []string {
	if typ.Implements(reflect.TypeFor[encoding.TextMarshaler]()) {
		return []string{path + " (string)"}
	}
	switch typ.Kind() {
	case reflect.Pointer:
		return declaredFields(path, typ.Elem())
	case reflect.Slice, reflect.Array, reflect.Map:
		return declaredFields(path+"[]", typ.Elem())
	case reflect.Struct:
		var fields []string
		for field := range typ.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			switch {
			case field.Anonymous && name == "":
				fields = append(fields, declaredFields(path, field.Type)...)
			case field.IsExported() && name != "-":
				fields = append(fields, declaredFields(path+"."+cmp.Or(name, field.Name), field.Type)...)
			}
		}
		return fields
	default:
		return []string{fmt.Sprintf("%s (%s)", path, typ.Kind())}
	}
}

// Reports are saved as they are. Snapshots, and the comments of a probe's capture, hold evidence.
func TestDeclaredJSONFields(t *testing.T) {
	report := declaredFields("report", reflect.TypeFor[diagnose.Report]())
	keep(t, "fields-declared.txt", append(report, declaredFields("evidence", reflect.TypeFor[evidence.Evidence]())...))
}

// printedFields lists the paths in a decoded JSON document, with the type at each.
func printedFields(path string, node any) []string {
	var fields []string
	switch node := node.(type) {
	case map[string]any:
		// A report inside another document has its declared fields.
		if node["schema"] == diagnose.Schema && strings.Contains(path, ".") {
			return []string{path + " (report)"}
		}
		for key, child := range node {
			fields = append(fields, printedFields(path+"."+key, child)...)
		}
	case []any:
		fields = append(fields, path+" (list)")
		for _, child := range node {
			fields = append(fields, printedFields(path+"[]", child)...)
		}
	case nil: // A null promises no type.
	default:
		fields = append(fields, fmt.Sprintf("%s (%T)", path, node))
	}
	return fields
}

// The other formats have no exported type, so the binary is asked for each. All that sends runs in labs.
func TestPrintedJSONFieldsAndExitCodes(t *testing.T) {
	const snapshot = "testdata/frozen/snapshot-1.json"
	const routed = "testdata/released/routed-host.txt"
	const failure = "$ rping -c -a 192.0.2.11\ncma event RDMA_CM_EVENT_ADDR_ERROR, error -19\n"
	var promises []string
	for _, command := range []string{
		"analyze --json " + snapshot,
		"analyze --json testdata/captures/rxe/rping-fixed.pcap",
		"analyze --json no-such-file",
		"explain --json arp-flux",
		"explain --json -",
		"fix --json --egress " + routed,
		"fix --json --verify " + snapshot,
		"fix --json --verify --egress " + routed,
		"sim run --json flux no-such-scenario",
		"sim exec flux --host server -- arpflux check --json",
		"sim exec flux --host server -- arpflux snapshot",
		"sim exec flux -- arpflux probe --json", // A host with one port cannot test itself.
		"sim exec flux -- arpflux probe --json 192.0.2.10-11",
		"sim exec flux -- arpflux probe --json --dry-run 192.0.2.10",
	} {
		result := arpflux(t, failure, strings.Fields(command)...)
		promises = append(promises, fmt.Sprintf("arpflux %s exits %d", command, result.Code))
		if result.Stdout == "" {
			continue
		}
		var document map[string]any
		if err := json.Unmarshal([]byte(result.Stdout), &document); err != nil {
			t.Fatalf("%v in %v", err, result)
		}
		schema := fmt.Sprint(document["schema"])
		promises = append(promises, fmt.Sprintf("arpflux %s prints %s", command, schema))
		promises = append(promises, printedFields(strings.TrimPrefix(schema, "arpflux."), document)...)
	}
	// What these two lists hold depends on this machine's files.
	promises = slices.DeleteFunc(promises, func(line string) bool {
		return strings.Contains(line, ".boot[]") || strings.Contains(line, ".unknown[]")
	})
	keep(t, "fields-printed.txt", promises)
}
