package suite

import (
	"bytes"
	"encoding/json"
	"io"

	"github.com/arpflux/arpflux/internal/report"
	"github.com/arpflux/arpflux/internal/words/safe"
)

// Schema is the version of the JSON form of several runs.
const Schema = "arpflux.runs/1"

// jsonRuns is the document that Schema names.
type jsonRuns struct {
	Schema    string    `json:"schema"`
	Scenarios []jsonRun `json:"scenarios"`
}

// jsonRun is one run. It has an Error if the scenario could not run, and otherwise a Report.
type jsonRun struct {
	Name        string          `json:"name"`
	Outcome     Outcome         `json:"outcome"`
	Differences []string        `json:"differences"`
	Error       string          `json:"error,omitempty"`
	Report      json.RawMessage `json:"report,omitempty"`
}

// WriteJSON writes several runs as one document.
func WriteJSON(w io.Writer, runs []Run) error {
	document := jsonRuns{Schema: Schema}
	for _, run := range runs {
		entry, err := newJSONRun(run)
		if err != nil {
			return err
		}
		document.Scenarios = append(document.Scenarios, entry)
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(document)
}

func newJSONRun(run Run) (jsonRun, error) {
	entry := jsonRun{
		Name:        safe.Text(run.Name),
		Outcome:     run.Outcome(),
		Differences: append([]string{}, run.Result.Differences...), // It must show as [], and not as null.
	}
	if run.Err != nil {
		entry.Error = safeLines(run.Err.Error())
		return entry, nil
	}
	var encoded bytes.Buffer
	err := report.JSON(&encoded, run.Result.Report)
	entry.Report = encoded.Bytes()
	return entry, err
}
