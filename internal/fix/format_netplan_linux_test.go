package fix_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/arpflux/arpflux/internal/fix"
)

// netplanFile is where the fix goes, below a root folder.
const netplanFile = "etc/netplan/99-arpflux.yaml"

// generate gives what netplan would tell systemd-networkd of a port, from the files below root.
func (s subject) generate(root, port string) string {
	s.T.Helper()
	// Unlike 'netplan generate', the generator that it calls does not tell udev.
	generator := needFile(s.T, "/lib/netplan/generate", "netplan.io")
	s.run("PATH=/nonexistent " + generator + " --root-dir " + root)
	return load(s.T, root+"/run/systemd/network/10-netplan-"+port+".network")
}

// netplanTakesOver is generate for a port that only the fix's file defines.
func (s subject) netplanTakesOver(port string) string {
	s.T.Helper()
	root := s.T.TempDir()
	save(s.T, root, netplanFile, s.render(fix.Netplan, renderFlags{egress: true}))
	return s.generate(root, port)
}

func TestNetplanMergesIt(t *testing.T) {
	s := newRoutedSubject(t, nil)
	root := t.TempDir()
	save(t, root, "etc/netplan/50.yaml", `
network:
  version: 2
  ethernets:
    eth0: {addresses: [10.0.0.10/24], routes: [{to: default, via: 10.0.0.254}]}
    `+dotted+`: {addresses: [10.0.0.11/24]}
`)
	save(t, root, netplanFile, s.render(fix.Netplan, renderFlags{}))
	wantNone(t, s.generate(root, dotted), "Table=")

	file := save(t, root, netplanFile, s.render(fix.Netplan, renderFlags{egress: true}))
	wantAll(t, s.generate(root, dotted), "Address=10.0.0.11/24", "PreferredSource=10.0.0.11\nScope=link\nTable=4791",
		"Gateway=10.0.0.254\nTable=4791", "Type=throw", "From=10.0.0.11/32\nTable=4791\nPriority=32000")
	merged := s.generate(root, "eth0")
	wantAll(t, merged, "Address=10.0.0.10/24", "Gateway=10.0.0.254\n\n", "From=10.0.0.10/32")

	s.run("sed -i '/# as now$/d' " + file)
	if diff := cmp.Diff(s.generate(root, "eth0"), merged); diff != "" {
		t.Errorf("what the file repeats changed a port that netplan has:\n%s", diff)
	}
}

func TestAPortThatNetplanTakesOverStaysReachable(t *testing.T) {
	s := newRoutedSubject(t, nil)
	s.IP("link set eth0 mtu 1400",
		"address add 10.0.0.77/24 dev eth0",
		"route add 10.8.0.0/16 via 172.16.0.1 dev eth0 onlink metric 5")
	eth0 := s.netplanTakesOver("eth0")
	wantAll(t, eth0, "Address=10.0.0.10/24", "MTUBytes=1400", "Destination=0.0.0.0/0\nGateway=10.0.0.254\n\n",
		"Gateway=172.16.0.1\nGatewayOnLink=true\nMetric=5")
	wantNone(t, eth0, "Address=10.0.0.77") // a secondary address may move between hosts
}

func TestNetplanPinsNoLease(t *testing.T) {
	const lifetime = " valid_lft 9000 preferred_lft 9000"
	s := newRoutedSubject(t, nil)
	s.IP("address change 10.0.0.10/24 dev eth0"+lifetime,
		"address add 10.5.0.1/24 dev eth0",
		"route add 10.6.0.0/16 via 10.5.0.254",
		"route add 10.8.0.0/16 via 172.16.0.1 dev eth0 onlink")
	eth0 := s.netplanTakesOver("eth0")
	wantAll(t, eth0, "DHCP=ipv4", "Address=10.5.0.1/24", "Gateway=10.5.0.254\n\n", "From=10.0.0.10/32")
	wantNone(t, eth0, "Address=10.0.0.10", "Source=10.0.0.10", "Gateway=10.0.0.254\n\n", "172.16.0.1")
	wantNone(t, s.netplanTakesOver(dotted), "DHCP=")

	s.IP("address change 10.0.0.11/24 dev " + dotted + lifetime)
	script := s.render(fix.Sh, renderFlags{egress: true})
	wantAll(t, script, "10.0.0.11 on "+dotted+" is a lease")
	s.run(script)
	s.wantHealed(true)
}

func TestNetplanKeepsAnAddressThatHasOnlyARoute(t *testing.T) {
	s := newSubject(t, bareAddresses("metric 5"))
	wantAll(t, s.netplanTakesOver("b"), "Address=10.0.0.11/32", "Destination=10.0.0.0/24\nScope=link\nMetric=5")
}
