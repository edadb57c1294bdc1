package dryrun

import (
	"io"
	"net/netip"
	"strings"
	"testing"

	"github.com/arpflux/arpflux/probe"
)

func TestPlanOutput(t *testing.T) {
	ask := probe.Ask{Target: netip.MustParseAddr("192.0.2.10"), Source: netip.MustParseAddr("192.0.2.1")}
	plan := Plan{
		Config: probe.Config{Rounds: 3, CM: probe.CMOff},
		Schedule: probe.Schedule{
			Ports:   []probe.PortPlan{{Name: "eth0", Asks: []probe.Ask{ask}}},
			Further: []string{"an echo"},
		},
	}
	for want, write := range map[string]func(io.Writer) error{
		"3 x who has 192.0.2.10, tell 192.0.2.1": plan.Text,
		"the replies:\n  - an echo\n":            plan.Text,
		`"skipped": []`:                          plan.JSON,
		"requests planned: 3":                    plan.Brief,
	} {
		var b strings.Builder
		if err := write(&b); err != nil || !strings.Contains(b.String(), want) {
			t.Errorf("want %q, got %v and:\n%s", want, err, &b)
		}
	}
}
