package fix

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/arpflux/arpflux/internal/words/safe"
)

type cniPlugin struct {
	Type   string            `json:"type"`
	Sysctl map[string]string `json:"sysctl,omitempty"`
}

// cni gives plugins to chain after the one that adds a port to a pod. A chain runs once for each
// port, before the later ones exist, so every port gets the same settings, under the name IFNAME.
func (p Plan) cni(undo bool) (string, error) {
	notes, plugins := append([]string{p.title(undo)}, p.Warnings(undo)...), []cniPlugin{}
	switch {
	case p.Empty():
	case undo:
		notes = append(notes, "Take the tuning and sbr entries out of each network's plugins, and start the pods again.")
	default:
		values, ports := map[string]string{}, p.routedPorts()
		for _, s := range p.Settings {
			switch {
			case s.Port == All || s.Port == Default:
				return "", fmt.Errorf("--format cni cannot lower all/%s without changing the pod's other ports; "+
					"pods inherit it from their node, so move it from all to the node's ports, or use --format sh", s.Name)
			case !slices.Contains(ports, s.Port):
				ports = append(ports, s.Port)
			}
			key, value := fmt.Sprintf("net.ipv4.conf.IFNAME.%s", s.Name), strconv.Itoa(s.To)
			if values[key] != "" && values[key] != value {
				return "", fmt.Errorf("--format cni gives all ports one value, but they need different ones of %s; use --format sh", s.Name)
			}
			values[key] = value
		}
		if len(values) > 0 {
			plugins = append(plugins, cniPlugin{"tuning", values})
		}
		slices.Sort(ports)
		notes = append(notes, "Append these plugins to those of the network of each of these ports, and start the pods again: "+strings.Join(ports, ", ")+".",
			"IFNAME needs version 1.2 of the tuning plugin. With an older one, write the port's name in its place.")
		if len(p.Tables) > 0 {
			plugins = append(plugins, cniPlugin{Type: "sbr"})
			notes = append(notes, "sbr picks its own tables, and moves the port's routes out of the main table: programs must then bind to the port's address.")
		}
	}
	for i, note := range notes {
		notes[i] = safe.Text(note)
	}
	return indented(struct {
		Notes   []string    `json:"notes"`
		Plugins []cniPlugin `json:"plugins"`
	}{notes, plugins})
}

func indented(v any) (string, error) {
	var b strings.Builder
	e := json.NewEncoder(&b)
	e.SetEscapeHTML(false)
	e.SetIndent("", "  ")
	err := e.Encode(v)
	return b.String(), err
}
