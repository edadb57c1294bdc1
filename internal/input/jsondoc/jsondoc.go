// Package jsondoc decodes the JSON documents that arpflux saves. A fleet has hundreds of megabytes
// of them.
package jsondoc

import (
	"encoding/json"

	jsonv2 "github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

// options give the results of encoding/json. They leave out its way of reporting errors, which takes
// a pass of its own over the text.
var options = jsonv2.JoinOptions(jsonv1.DefaultOptionsV1(), jsonv1.ReportErrorsWithLegacySemantics(false))

// Unmarshal is json.Unmarshal, with the same results and errors, but reads sound text only once. The
// maps and lists that v already has must be empty.
func Unmarshal[T any](data []byte, v *T) error {
	decoded := *v
	if err := jsonv2.Unmarshal(data, &decoded, options); err != nil {
		// The faster decoder does not promise the words of its errors, and users read them.
		return json.Unmarshal(data, v)
	}
	*v = decoded
	return nil
}
