package probe

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
)

func TestPlan(t *testing.T) {
	down, routed := fakePort("eth2", 2, "192.0.2.3/24", "10.9.0.1/24"), fakePort("eth3", 3, "10.3.0.1/32", "10.3.0.2/32")
	down.unusable = "is down"
	routed.direct = []directRoute{
		{to: netip.MustParsePrefix("10.4.0.0/16")}, {to: netip.MustParsePrefix("0.0.0.0/0")},
		{netip.MustParsePrefix("10.4.7.0/24"), netip.MustParseAddr("10.3.0.2")},
	}
	ports := []*localPort{
		fakePort("eth0", 0, "192.0.0.1/16", "192.0.2.1/24"), fakePort("eth1", 1, "192.0.2.2/24"), down, routed, fakePort("bare", 4),
	}
	for _, c := range []struct{ targets, chosen, want string }{
		{"192.0.2.9 192.0.2.9", "", "eth0[{192.0.2.9 192.0.2.1}] eth1[{192.0.2.9 192.0.2.2}] [from eth2, which is down]"},
		{"192.0.2.9 192.0.2.2", "eth1 eth1", "eth1[{192.0.2.9 192.0.2.2}] [192.0.2.2: this host's own address, on eth1]"},
		{"10.4.0.9", "", "eth3[{10.4.0.9 10.3.0.1}] []"},
		{"192.0.2.255", "", "nothing to ask (192.0.2.255: the broadcast address of 192.0.2.0/24)"},
		{"10.9.0.9", "", "only on eth2, which is down"},
		{"10.4.0.9", "eth0", "add -I eth3"},
		{"10.4.7.9", "", "eth3[{10.4.7.9 10.3.0.2}] []"},
		{"198.51.100.1", "", "only by the default route of eth3"},
		{"198.51.100.1", "eth3", "eth3[{198.51.100.1 10.3.0.1}] []"},
		{"2001:db8::1", "", "not on-link"},
		{"192.0.2.9", "eth9", `no port "eth9"; ports that can ask: eth0`},
		{"192.0.2.9", "bare", "no address"},
	} {
		cfg := Config{Ports: strings.Fields(c.chosen)}
		for a := range strings.FieldsSeq(c.targets) {
			cfg.Targets = append(cfg.Targets, netip.MustParseAddr(a))
		}
		s, err := plan(ports, cfg)
		got := ""
		for _, p := range s.Ports {
			got += fmt.Sprint(p.Name, p.Asks, " ")
		}
		if got += fmt.Sprint(s.Skipped); err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s from %q:\n got: %s\nwant: %s", c.targets, c.chosen, got, c.want)
		}
	}
}
