package simtest

import (
	"fmt"
	"strings"
	"testing"
)

// One bridge takes 1,023 ports, and a flood to 1,000 loses frames.
func TestASegmentLargerThanABridge(t *testing.T) {
	if testing.Short() {
		t.Skip("it makes 1,600 ports")
	}
	var text strings.Builder
	text.WriteString(`schema: arpflux.scenario/1
prober: h75
targets: [10.0.0.1, 10.0.76.1, 10.0.120.1, 10.0.199.8]
expect: {verdict: fault}
hosts:
`)
	for h := range 200 {
		fmt.Fprintf(&text, "- name: h%d\n  ports:\n", h)
		for p := range 8 {
			if h != 75 || p == 0 {
				fmt.Fprintf(&text, "  - {name: eth%d, addresses: [10.0.%d.%d/16]}\n", p, h, p+1)
			}
		}
	}
	r := runText(t, text.String())
	if len(r.Differences) > 0 || len(r.Report.Answers) != 4 {
		t.Errorf("%q, with %d answers", r.Differences, len(r.Report.Answers))
	}
	for _, a := range r.Report.Answers {
		if len(a.Responders) != 8 || a.Owner.IsZero() {
			t.Errorf("%s: %d ports answer and its owner is %q; want 8 and an owner",
				a.Address, len(a.Responders), a.Owner)
		}
	}
}
