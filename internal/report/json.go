package report

import (
	"encoding/json"
	"io"

	"github.com/arpflux/arpflux/diagnose"
)

// JSON prints the report whole.
func JSON(w io.Writer, r diagnose.Report) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false) // Commands hold < and &, which people read here too.
	return encoder.Encode(r)
}
