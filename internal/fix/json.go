package fix

import (
	"net/netip"

	"github.com/arpflux/arpflux/evidence"
)

// Schema names the version of the JSON form.
const Schema = "arpflux.fix/1"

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

type jsonSetting struct {
	Port   string          `json:"port"`
	Name   evidence.Sysctl `json:"name"`
	From   int             `json:"from"`
	To     int             `json:"to"`
	Reason string          `json:"reason"`
}

// JSON gives the plan's steps, with what Render made of them.
func (p Plan) JSON(f Format, undo bool, out Output) (string, error) {
	j := jsonPlan{
		Schema: Schema, Host: p.Host.Name, Status: p.Status(), Format: f, Undo: undo, Text: out.Text, Settings: []jsonSetting{},
		Warnings: append([]string{}, out.Warnings...), Tables: append([]Table{}, p.Tables...), Flush: append([]netip.Addr{}, p.Flush...),
	}
	for _, s := range p.Settings {
		j.Settings = append(j.Settings, jsonSetting{s.Port, s.Name, s.From, s.To, s.reason()})
	}
	return indented(j)
}
