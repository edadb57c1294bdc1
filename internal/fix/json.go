package fix

import (
	"encoding/json"
	"net/netip"
	"strings"

	"github.com/arpflux/arpflux/evidence"
)

// Schema names the version of the JSON form.
const Schema = "arpflux.fix/1"

// jsonPlan is what 'fix --json' prints. Its lists are never null.
type jsonPlan struct {
	Schema   string        `json:"schema"`
	Host     string        `json:"host"`
	Status   Status        `json:"status"`
	Warnings []string      `json:"warnings"`
	Settings []jsonSetting `json:"settings"`
	Tables   []Table       `json:"tables"`
	Flush    []netip.Addr  `json:"flush"`
	Format   Format        `json:"format"`
	Undo     bool          `json:"undo"`
	Text     string        `json:"text"`
}

// jsonSetting is a Setting with its reason in words.
type jsonSetting struct {
	Port   string          `json:"port"`
	Name   evidence.Sysctl `json:"name"`
	From   int             `json:"from"`
	To     int             `json:"to"`
	Reason string          `json:"reason"`
}

// JSON gives the plan's changes as data, along with the text.
func (o Output) JSON() string {
	settings := []jsonSetting{}
	for _, s := range o.Plan.Settings {
		settings = append(settings, jsonSetting{Port: s.Port, Name: s.Name, From: s.From, To: s.To, Reason: s.reason()})
	}
	return indentedJSON(jsonPlan{
		Schema:   Schema,
		Host:     o.Plan.Host.Name,
		Status:   o.Plan.Status(),
		Warnings: append([]string{}, o.Warnings...),
		Settings: settings,
		Tables:   append([]Table{}, o.Plan.Tables...),
		Flush:    append([]netip.Addr{}, o.Plan.Flush...),
		Format:   o.Format,
		Undo:     o.Undo,
		Text:     o.Text,
	})
}

// indentedJSON encodes a document, and leaves the <, > and & of shell commands readable.
func indentedJSON[T jsonPlan | cniDocument](document T) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(document); err != nil {
		panic(err) // these types hold only text, whole numbers and addresses, which always encode
	}
	return text.String()
}
