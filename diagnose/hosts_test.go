package diagnose_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/evidence"
)

func stock() evidence.Settings {
	s := evidence.Settings{}
	for _, name := range evidence.Sysctls() {
		s[name] = 0
	}
	return s
}

// fixedHost has a port for each letter, holding the address of that letter, with its own GID.
func fixedHost(name, letters string) evidence.Host {
	h := evidence.Host{
		Name: name, All: stock(),
		Read: evidence.Extent{Ports: true, Tables: []uint32{evidence.TableMain}, Rules: true, RDMA: true},
		Rules: []evidence.Rule{
			{Action: evidence.ActionLookup, Table: evidence.TableLocal},
			{Priority: 32766, Action: evidence.ActionLookup, Table: evidence.TableMain},
		},
	}
	for _, letter := range []byte(letters) {
		address := addr(letter - 'a' + 'A')
		p := evidence.Port{
			Name: "eth" + string(letter), HWAddr: hw(letter), Link: evidence.LinkEthernet, State: evidence.StateUp, MTU: 9000,
			Settings: stock(), RDMA: fmt.Sprintf("mlx5_%c/1", letter),
			Addresses: []evidence.Address{{Prefix: netip.PrefixFrom(address, 24)}},
		}
		p.Settings[evidence.ARPIgnore] = 1
		p.Settings[evidence.ARPAnnounce] = 2
		h.Ports = append(h.Ports, p)
		h.Routes = append(h.Routes, evidence.Route{
			Table: evidence.TableMain, Type: evidence.RouteUnicast, To: netip.PrefixFrom(address, 24).Masked(),
			Scope: evidence.ScopeLink, Source: address, Hops: []evidence.Hop{{Port: p.Name}},
		})
		h.RDMA = append(h.RDMA, evidence.RDMAPort{
			Device: "mlx5_" + string(letter), Number: 1,
			GIDsRead: true, GIDs: []evidence.GID{{Address: address, RoCEv2: true}},
		})
	}
	return h
}

func TestHosts(t *testing.T) {
	const egress = " wrong-egress@B/warning"
	for _, c := range []struct {
		name   string
		change func(h *evidence.Host)
		wire   string
		want   string
	}{
		{"the usual fix", func(*evidence.Host) {}, "", "ok" + egress},
		{"a RoCEv1 GID only", func(h *evidence.Host) {
			h.RDMA[1].GIDs[0].RoCEv2 = false
		}, "", "fault gid-missing@B" + egress},
		{"an unread GID table", func(h *evidence.Host) {
			h.RDMA[1].GIDs = nil
			h.RDMA[1].GIDsRead = false
		}, "", "ok" + egress},
		{"Ethernet shadows RDMA", func(h *evidence.Host) {
			h.Ports[0].RDMA = ""
		}, "", "fault non-rdma-route@B" + egress},
		{"RDMA unread", func(h *evidence.Host) {
			h.Ports[0].RDMA = ""
			h.Read.RDMA = false
		}, "", "ok" + egress},
		{"settings unread", func(h *evidence.Host) {
			h.All = nil
			h.Ports[0].Settings = nil
			h.Ports[1].Settings = nil
		}, "", "inconclusive shared-subnet@A/warning shared-subnet@B/warning" + egress},
		{"a port is down", func(h *evidence.Host) {
			h.Ports[1].State = evidence.StateDown
			h.Routes = h.Routes[:1]
		}, "", "ok"},
		{"and another answers for it", func(h *evidence.Host) {
			h.Ports[1].State = evidence.StateDown
			h.Routes = h.Routes[:1]
			h.All[evidence.ARPIgnore] = 3
		}, "", "ok wrong-port@B/warning"},
		{"one address on two ports", func(h *evidence.Host) {
			h.Ports[1].Addresses = h.Ports[0].Addresses
			h.RDMA = nil
		}, "", "fault arp-flux@A"},
		{"no addresses", func(h *evidence.Host) {
			h.Ports[0].Addresses = nil
			h.Ports[1].Addresses = nil
		}, "", "inconclusive"},
		{"open, but the wire is clean", func(h *evidence.Host) {
			h.All[evidence.ARPIgnore] = 3
		}, "arp A a; arp B b", "ok" + egress},
		{"silent on the wire", func(*evidence.Host) {}, "arp A a; arp B", "fault silent-port@B" + egress},
		{"rivals named by the snapshot", func(*evidence.Host) {}, "arp A ab; arp B b", "fault arp-flux@A" + egress},
		{"the holder ignores CM", func(h *evidence.Host) {
			second := evidence.Address{Prefix: netip.PrefixFrom(addr('C'), 24), Secondary: true}
			h.Ports[0].Addresses = append(h.Ports[0].Addresses, second)
			h.RDMA[0].GIDsRead = false
		}, "arp A a; arp C a; cm A a answer; cm C a none", "fault cm-unanswered@C" + egress},
	} {
		t.Run(c.name, func(t *testing.T) {
			var ev evidence.Evidence
			if c.wire != "" {
				ev = build(c.wire)
			}
			h := fixedHost("gpu07", "ab")
			c.change(&h)
			ev.Hosts = []evidence.Host{h, h} // a file given twice is one host
			r := diagnose.Judge(ev)
			if got := summary(r); got != c.want {
				t.Errorf("\n got: %s\nwant: %s", got, c.want)
			}
			if r.Verdict == diagnose.VerdictFault && len(r.Advice) == 0 {
				t.Error("a fault comes with no advice")
			}
		})
	}
}

func TestBootChanges(t *testing.T) {
	for _, c := range []struct {
		name  evidence.Sysctl
		value int
		want  diagnose.Severity
	}{
		{evidence.ARPIgnore, 0, diagnose.SeverityWarning},
		{evidence.RPFilter, 2, diagnose.SeverityInfo},
		{evidence.ARPIgnore, 1, ""},
	} {
		h := fixedHost("gpu07", "ab")
		h.Boot = []evidence.BootSetting{{Port: "ethb", Name: c.name, Value: c.value, File: "/etc/sysctl.d/x.conf", Line: 3}}
		var got diagnose.Severity
		r := diagnose.Judge(evidence.Evidence{Hosts: []evidence.Host{h}})
		if strings.Contains(fmt.Sprint(r.Notes), "x.conf, line 3") {
			got = diagnose.SeverityInfo
		}
		for _, f := range r.Findings {
			if f.ID == diagnose.BootChange {
				got = f.Severity
			}
		}
		if got != c.want {
			t.Errorf("%s=%d at boot: got %q, want %q", c.name, c.value, got, c.want)
		}
	}
}

func TestTheDefaultAtBootReachesPortsWithNoLineOfTheirOwn(t *testing.T) {
	h := fixedHost("gpu07", "ab")
	h.Boot = []evidence.BootSetting{
		{Port: "default", Name: evidence.RPFilter, Value: 1, File: "/etc/sysctl.d/x.conf", Line: 3},
	}
	for _, c := range []struct {
		ownLine string
		warns   bool
	}{{"etha", true}, {"ethb", false}} {
		h.Boot = append(h.Boot, evidence.BootSetting{Port: c.ownLine, Name: evidence.RPFilter})
		r := diagnose.Judge(evidence.Evidence{Hosts: []evidence.Host{h}})
		const warning = "ethb has rp_filter=0, but /etc/sysctl.d/x.conf, line 3, sets 1 as the default"
		if strings.Contains(fmt.Sprint(r.Findings), warning) != c.warns {
			t.Errorf("with a line for %s: %+v", c.ownLine, r.Findings)
		}
	}
}

func TestOneAddressInTwoSnapshots(t *testing.T) {
	a := fixedHost("gpu01", "a")
	b := fixedHost("gpu02", "a")
	c := fixedHost("gpu03", "c")
	b.Ports[0].HWAddr = hw('b')
	for want, hosts := range map[string][]evidence.Host{"ok": {a, b}, "fault duplicate-ip@A": {a, b, c}} {
		if got := summary(diagnose.Judge(evidence.Evidence{Hosts: hosts})); got != want {
			t.Errorf("%d hosts: got %s, want %s", len(hosts), got, want)
		}
	}
}
