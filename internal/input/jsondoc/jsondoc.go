// Package jsondoc decodes the JSON documents that arpflux saves. A fleet has hundreds of megabytes
// of them.
package jsondoc

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

// options accept what encoding/json accepts, with the same results. They leave out its way of
// reporting errors, which takes a pass of its own over the text.
var options = json.JoinOptions(jsonv1.DefaultOptionsV1(), jsonv1.ReportErrorsWithLegacySemantics(false))

// Unmarshal decodes data into v in one pass. Its errors name the line, and leave v partly filled.
func Unmarshal(data []byte, v any) error { return unmarshal(data, v, options) }

var uniqueOptions = json.JoinOptions(options, jsontext.AllowDuplicateNames(false))

// UnmarshalUnique also refuses an object that has a field twice, as where two documents are spliced.
func UnmarshalUnique(data []byte, v any) error { return unmarshal(data, v, uniqueOptions) }

func unmarshal(data []byte, v any, options json.Options) error {
	err := json.Unmarshal(data, v, options)
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("line %d: %w", Line(data, syntax.ByteOffset), syntax.Err)
	}
	if value, ok := errors.AsType[*json.SemanticError](err); ok {
		return fmt.Errorf("line %d: %w", Line(data, value.ByteOffset), describeValue(value))
	}
	return err
}

// Line gives the number of the line that holds the byte at offset.
func Line(data []byte, offset int64) int {
	offset = min(max(offset, 0), int64(len(data)))
	return 1 + bytes.Count(data[:offset], []byte("\n"))
}

// kinds names a JSON value by its first byte, as the decoder classes it.
var kinds = map[jsontext.Kind]string{
	'{': "object", '[': "array", '"': "string", '0': "number", 't': "bool", 'f': "bool",
}

// describeValue says why a field cannot have its value. The decoder's own words name Go types.
func describeValue(bad *json.SemanticError) error {
	if bad.JSONKind == '"' && bad.Err != nil {
		return bad.Err // The field's type has refused the text, such as an address, in its own words.
	}
	var names []string
	for token := range bad.JSONPointer.Tokens() {
		if _, err := strconv.Atoi(token); err != nil { // The line is of more use than an index.
			names = append(names, token)
		}
	}
	value := kinds[bad.JSONKind]
	if len(bad.JSONValue) > 0 {
		value += " " + string(bad.JSONValue)
	}
	return fmt.Errorf("%.80q cannot be this %.40s", strings.Join(names, "."), value)
}
