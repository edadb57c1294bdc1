package diagnose

import (
	"fmt"
	"maps"
	"slices"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/kernel"
)

// judgeBoot reports running values that sysctl.d will change, on ports that share a subnet. It
// warns only where that changes who answers or announces.
func judgeBoot(t *trial) {
	for _, h := range t.known.all {
		if !h.judged || len(h.Boot) == 0 {
			continue
		}
		after, lines := h.afterBoot()
		if len(lines) == 0 {
			continue
		}
		effect := "with no harm"
		key := func(p kernel.Prediction) string { return p.Port.Name + " " + p.Address.String() }
		running := map[string]kernel.Prediction{}
		for _, p := range h.predictions {
			running[key(p)] = p
		}
		for _, p := range kernel.New(&after).Survey(h.wiring()).Predict() {
			was := running[key(p)]
			before, then := was.Right() && !was.Misannounced, p.Right() && !p.Misannounced
			if was.Right() && !p.Right() || before && !then {
				t.report(Finding{
					ID: BootChange, Severity: SeverityWarning, Basis: BasisPredicted, Host: h.Name, Evidence: lines,
					Summary: fmt.Sprintf("after the next boot, %s will no longer be answered and announced by %s alone", p.Address, p.Port.Name),
				})
				effect = ""
				break
			} else if then && !before {
				effect = "for the better ('sysctl --system' does it now)"
			}
		}
		if effect != "" && len(t.notes) < maxUntested {
			t.notes = merge(t.notes, fmt.Sprintf("The next boot changes settings, %s: %s.", effect, and(lines)))
		}
	}
}

// afterBoot gives the host with its boot settings, and words the changes that matter.
func (h *host) afterBoot() (evidence.Host, []string) {
	shared := map[string]bool{}
	for _, p := range h.predict() {
		if p.Sharer != nil {
			shared[p.Port.Name], shared["all"] = true, true
		}
	}
	after := *h.Host
	after.All, after.Ports = maps.Clone(h.All), slices.Clone(h.Ports)
	settings := map[string]evidence.Settings{"all": after.All}
	for i, p := range after.Ports {
		after.Ports[i].Settings = maps.Clone(p.Settings)
		settings[p.Name] = after.Ports[i].Settings
	}
	var lines []string
	apply := func(port string, b evidence.BootSetting, how string) {
		if now, known := settings[port][b.Name]; known && now != b.Value && shared[port] {
			settings[port][b.Name] = b.Value
			lines = append(lines, fmt.Sprintf("%s has %s=%d, but %s, line %d, sets %d%s", port, b.Name, now, b.File, b.Line, b.Value, how))
		}
	}
	own := map[evidence.BootSetting]bool{}
	for _, b := range h.Boot {
		own[evidence.BootSetting{Port: b.Port, Name: b.Name}] = true
		apply(b.Port, b, "")
	}
	for _, b := range h.Boot {
		if b.Port != "default" {
			continue
		}
		for _, p := range h.Ports { // at boot, every port is new
			if !own[evidence.BootSetting{Port: p.Name, Name: b.Name}] {
				apply(p.Name, b, " as the default")
			}
		}
	}
	return after, lines
}
