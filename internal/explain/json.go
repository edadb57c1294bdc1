package explain

import (
	"encoding/json"
	"io"
)

// document is what `arpflux explain --json` prints.
type document struct {
	Schema       string        `json:"schema"`
	Explanations []Explanation `json:"explanations"`
}

// WriteJSON prints explanations for a script.
func WriteJSON(w io.Writer, all []Explanation) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(document{Schema: "arpflux.explain/1", Explanations: all})
}
