package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/arpflux/arpflux/internal/words/safe"
	"github.com/arpflux/arpflux/probe"
)

const planSchema = "arpflux.plan/1"

// planDocument is what --dry-run --json prints.
type planDocument struct {
	Schema   string           `json:"schema"`
	Rounds   int              `json:"rounds"`
	WindowUS int64            `json:"window_us"`
	Rate     int              `json:"rate"`
	CM       probe.CMMode     `json:"cm"`
	Ports    []probe.PortPlan `json:"ports"`
	Skipped  []string         `json:"skipped"`
}

func (o *output) printPlan(w io.Writer, cfg probe.Config, s probe.Schedule) error {
	if o.json {
		enc := json.NewEncoder(w)
		enc.SetIndent("", "  ")
		enc.SetEscapeHTML(false)
		return enc.Encode(planDocument{
			Schema: planSchema, Rounds: cfg.Rounds, WindowUS: cfg.Window.Microseconds(), Rate: cfg.Rate, CM: cfg.CM,
			Ports: append([]probe.PortPlan{}, s.Ports...), Skipped: append([]string{}, s.Skipped...),
		})
	}
	requests := 0
	for _, p := range s.Ports {
		requests += len(p.Asks) * cfg.Rounds
	}
	text := fmt.Sprintf("DRY RUN  nothing was sent; requests planned: %d, local ports: %d\n", requests, len(s.Ports))
	if o.text() {
		text += planDetails(cfg, s)
	}
	_, err := io.WriteString(w, text)
	return err
}

func planDetails(cfg probe.Config, s probe.Schedule) string {
	var b strings.Builder
	for _, p := range s.Ports {
		fmt.Fprintf(&b, "\n  from %s (%s)\n", safe.Text(p.Name), p.HWAddr)
		for _, ask := range p.Asks {
			fmt.Fprintf(&b, "    %d x who has %s, tell %s\n", cfg.Rounds, safe.Text(ask.Target.String()), safe.Text(ask.Source.String()))
		}
	}
	b.WriteString("\nThen, depending on the replies:\n")
	if cfg.Self != nil {
		b.WriteString("  - the same requests from a second port on each segment\n")
		if !cfg.From.IsValid() {
			return b.String()
		}
		fmt.Fprintf(&b, "  - if nobody has %s, the requests again from that address\n", cfg.From)
	}
	switch cfg.CM {
	case probe.CMOff:
	case probe.CMKernel:
		b.WriteString("  - before the requests, a few RDMA CM SIDR_REQs per address, sent by the kernel\n")
	default:
		b.WriteString("  - a few RDMA CM SIDR_REQs (UDP 4791) per address, to each MAC that answered\n")
	}
	b.WriteString("  - a few ICMP echoes per MAC, for an address with several or late responders\n")
	b.WriteString("  - ARP requests with sender 0.0.0.0, for an address whose only responder CM does not prove\n")
	fmt.Fprintf(&b, "\nEach port sends at most %d frames a second, and listens for %s after the last.\n", cfg.Rate, cfg.Window)
	for _, why := range s.Skipped {
		fmt.Fprintf(&b, "Skipped: %s\n", safe.Text(why))
	}
	return b.String()
}
