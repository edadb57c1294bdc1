package rules

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/diagnose/internal/facts"
	"github.com/arpflux/arpflux/diagnose/internal/phrase"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/finding"
	"github.com/arpflux/arpflux/internal/kernel"
	"github.com/arpflux/arpflux/internal/list"
)

func init() { register("boot settings", rankTables+60, bootSettings) }

// bootSettings reports running values that sysctl.d will change, on ports that share a subnet. It
// warns only where that changes who answers or announces.
func bootSettings(f *facts.Facts) (r Result) {
	for _, h := range f.Hosts.Judged {
		if len(h.Boot) == 0 {
			continue
		}
		booted, changes := afterBoot(h)
		if len(changes) == 0 {
			continue
		}
		harmed, improved := compareAfterBoot(h, booted)
		switch {
		case harmed != nil:
			r.report(finding.Finding{
				ID: finding.BootChange, Basis: finding.Predicted, Host: h.Name, Evidence: changes,
				Summary: fmt.Sprintf("after the next boot, %s will no longer be answered and announced by %s alone",
					harmed.Address, harmed.Port.Name),
			})
		case improved:
			r.note("The next boot changes settings, for the better ('sysctl --system' does it now): %s.", phrase.And(changes))
		default:
			r.note("The next boot changes settings, with no harm: %s.", phrase.And(changes))
		}
	}
	return r
}

// compareAfterBoot finds the first address that fares worse after the boot, which is nil if none does,
// and reports whether any fares better.
func compareAfterBoot(h *facts.Host, booted *evidence.Host) (harmed *kernel.Prediction, improved bool) {
	type holding struct {
		port    string
		address netip.Addr
	}
	running := map[holding]kernel.Prediction{}
	for _, p := range h.Predictions() {
		running[holding{p.Port.Name, p.Address}] = p
	}
	for _, after := range kernel.New(booted).Survey(h.Wiring).Predict() {
		before := running[holding{after.Port.Name, after.Address}]
		soundBefore := before.Right() && !before.Misannounced
		soundAfter := after.Right() && !after.Misannounced
		if (before.Right() && !after.Right()) || (soundBefore && !soundAfter) {
			return &after, improved
		}
		improved = improved || (soundAfter && !soundBefore)
	}
	return nil, improved
}

// afterBoot gives a copy of the host with its boot settings applied, and words the changes that matter.
func afterBoot(h *facts.Host) (*evidence.Host, []string) {
	sharing := map[string]bool{}
	for _, p := range h.Predictions() {
		if p.Sharer != nil {
			sharing[p.Port.Name] = true
			sharing["all"] = true
		}
	}
	booted := *h.Host
	booted.All = maps.Clone(h.All)
	booted.Ports = slices.Clone(h.Ports)
	settings := map[string]evidence.Settings{"all": booted.All}
	for _, port := range list.Pointers(booted.Ports) {
		port.Settings = maps.Clone(port.Settings)
		settings[port.Name] = port.Settings
	}

	var changes []string
	apply := func(port string, b evidence.BootSetting, how string) {
		if running, known := settings[port][b.Name]; known && running != b.Value && sharing[port] {
			settings[port][b.Name] = b.Value
			changes = append(changes, fmt.Sprintf("%s has %s=%d, but %s, line %d, sets %d%s",
				port, b.Name, running, b.File, b.Line, b.Value, how))
		}
	}
	hasOwnLine := map[evidence.BootSetting]bool{}
	for _, b := range h.Boot {
		hasOwnLine[evidence.BootSetting{Port: b.Port, Name: b.Name}] = true
		apply(b.Port, b, "")
	}
	for _, b := range h.Boot {
		if b.Port != "default" {
			continue
		}
		for _, port := range h.Ports { // At boot, every port is new.
			if !hasOwnLine[evidence.BootSetting{Port: port.Name, Name: b.Name}] {
				apply(port.Name, b, " as the default")
			}
		}
	}
	return &booted, changes
}
