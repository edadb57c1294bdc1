package sim

import (
	_ "embed" // for the schema
	"slices"
)

//go:embed scenario.schema.json
var jsonSchema []byte

// JSONSchema describes the shape of a scenario, for editors and linters. Parse checks more, such
// as whether a name refers to anything.
func JSONSchema() []byte { return slices.Clone(jsonSchema) }
