package simtest

import (
	"net/netip"
	"slices"
	"sync"
	"testing"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/host"
	"github.com/arpflux/arpflux/internal/input/snapshot"
	"github.com/arpflux/arpflux/internal/testlab"
	"github.com/arpflux/arpflux/probe"
	"github.com/arpflux/arpflux/sim"
)

// Scenarios whose cause is not in the server's own settings, or in which one subnet is not one segment.
var (
	causeElsewhere = []string{
		"arp-ignore-2-off-subnet", "duplicate", "duplicate-no-rdma", "ipv6-duplicate", "ipv6-rails", "proxy-arp",
		"proxy-arp-beside-owner", "sender-is-local", "stale-cache", "failover", "vrrp", "repeats",
	}
	oddWiring = []string{"one-subnet-two-segments", "two-subnets-one-segment"}
)

func faults(r diagnose.Report) []string {
	names := []string{string(r.Verdict)}
	for _, f := range r.Findings {
		if f.Severity == diagnose.SeverityFault {
			names = append(names, string(f.ID)+"@"+f.Address.String())
		}
	}
	return names
}

func TestAHostAgreesWithItsPeer(t *testing.T) {
	testlab.Need(t, denied == nil, "%v", denied)
	var all sync.WaitGroup
	for _, name := range sim.Builtins() {
		if !slices.Contains(causeElsewhere, name) {
			all.Go(func() { t.Run(name, func(t *testing.T) { agree(t, name) }) })
		}
	}
	all.Wait()
}

func agree(t *testing.T, name string) {
	s := load(t, name)
	lab, err := sim.Build(t.Context(), s, sim.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer lab.Close()
	var server evidence.Host
	if err := lab.Do("server", func() (err error) { server, err = host.Read(host.Options{Name: "server"}); return err }); err != nil {
		t.Fatal(err)
	}
	ask := func(on string, cfg probe.Config) []string {
		var ev evidence.Evidence
		if err := lab.Do(on, func() (err error) { ev, err = probe.Run(t.Context(), cfg); return err }); err != nil {
			t.Fatal(err)
		}
		return faults(diagnose.Judge(ev))
	}
	hosts := []evidence.Host{server}
	var targets []netip.Addr
	for _, l := range s.Labels() {
		if l.Host == server.Name && l.Address.IsValid() {
			targets = append(targets, l.Address)
		}
	}
	want := ask("", probe.Config{Targets: targets, Inventory: hosts})
	got := map[string][]string{
		"a bare probe": ask("server", probe.Config{Self: &server}),
		"--from":       ask("server", probe.Config{Self: &server, From: netip.MustParseAddr("192.0.2.200")}),
	}
	check := diagnose.Judge(evidence.Evidence{Hosts: hosts})
	if !slices.Contains(oddWiring, name) {
		got["check"] = faults(check)
	}
	for way, found := range got {
		if !slices.Equal(found, want) {
			t.Errorf("%s finds %v, and the peer %v", way, found, want)
		}
	}
	redacted := diagnose.Judge(evidence.Evidence{Hosts: []evidence.Host{snapshot.Redact(server)}})
	if !slices.EqualFunc(redacted.Findings, check.Findings, func(a, b diagnose.Finding) bool { return a.ID == b.ID }) {
		t.Errorf("redacted: %v, not %v", faults(redacted), faults(check))
	}
}
