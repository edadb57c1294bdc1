package fix_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/arpflux/arpflux/internal/fix"
	"github.com/arpflux/arpflux/internal/testlab"
)

const dotted = "bond0.354"

// routedLab has a dotted name, a gateway, and a filter in "all" that must be handed down.
func routedLab(t *testing.T, all string) (lab, []rail) {
	t.Helper()
	t.Parallel()
	yaml, rails := twoPorts(all, "", "eth0", dotted)
	return newLab(t, yaml+"    routes: [{to: default, via: 10.0.0.254, port: eth0}]\n"), rails
}

func (l lab) render(f fix.Format, egress, undo bool) string {
	l.t.Helper()
	o := fix.Options{Egress: egress}
	out, err := fix.Search(l.read(), o).Lasting(o).Render(f, undo)
	if err != nil {
		l.t.Fatal(err)
	}
	return out.Text
}

func (l lab) wantHealed(rails []rail, egress bool) {
	l.t.Helper()
	seen := l.watch(questionsFor(rails))
	left := wrongs(rails, seen)
	if egress {
		left = append(left, strays(rails, seen, seen, l.read(), true)...)
	}
	if len(left) > 0 {
		l.t.Errorf("still wrong: %q", left)
	}
}

func save(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

func load(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func needFile(t *testing.T, path, pkg string) string {
	t.Helper()
	_, err := os.Stat(path)
	testlab.Need(t, err == nil, "%s is missing; on Debian: apt-get install %s", path, pkg)
	return path
}

func wantAll(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
}

func TestSysctlFileHolds(t *testing.T) {
	for _, loader := range []string{"sysctl", "systemd-sysctl"} {
		t.Run(loader, func(t *testing.T) {
			l, rails := routedLab(t, "arp_filter: 1")
			l.run("sysctl -w net/ipv4/conf/" + dotted + "/rp_filter=1")
			before, dir := l.read(), t.TempDir()
			file, undo := save(t, dir, "fix.conf", l.render(fix.Sysctl, false, false)), save(t, dir, "undo.conf", l.render(fix.Sysctl, false, true))
			command := "sysctl -p "
			if loader != "sysctl" { // as a distribution's file would, this one covers every port
				command = needFile(t, "/usr/lib/systemd/systemd-sysctl", "systemd") + " " + save(t, dir, "50.conf", "net.ipv4.conf.*.arp_ignore = 0\n") + " "
			}
			// At boot the ports have no addresses yet, so they follow "default", and may come up in any order.
			l.run("for p in eth0 " + dotted + `; do ip address flush dev $p; done; ` + command + file + `
				ip address add 10.0.0.11/24 dev ` + dotted + `; ip address add 10.0.0.10/24 dev eth0`)
			l.wantHealed(rails, false)
			if diff := cmp.Diff(bystanders(before), bystanders(l.read())); diff != "" {
				t.Errorf("other ports changed:\n%s", diff)
			}
			l.run(command + undo)
			after := l.read()
			after.Routes = before.Routes
			sameState(t, "the undo", before, after)
		})
	}
}

func TestNetplanMergesIt(t *testing.T) {
	needFile(t, "/usr/sbin/netplan", "netplan.io")
	l, _ := routedLab(t, "")
	root := t.TempDir()
	save(t, root, "etc/netplan/50.yaml", `network: {version: 2, ethernets: {eth0: {addresses: [10.0.0.10/24], routes: [{to: default, via: 10.0.0.254}]}, `+dotted+`: {addresses: [10.0.0.11/24]}}}`)
	// Unlike 'netplan generate', the generator that it calls does not tell udev.
	generate := needFile(t, "/lib/netplan/generate", "netplan.io") + " --root-dir " + root
	for _, egress := range []bool{false, true} {
		save(t, root, "etc/netplan/99-arpflux.yaml", l.render(fix.Netplan, egress, false))
		l.run("PATH=/nonexistent " + generate)
	}
	wantAll(t, load(t, root+"/run/systemd/network/10-netplan-"+dotted+".network"), "Address=10.0.0.11/24",
		"PreferredSource=10.0.0.11\nScope=link\nTable=4791", "Gateway=10.0.0.254\nTable=4791", "Type=throw", "From=10.0.0.11/32\nTable=4791\nPriority=32000")
	wantAll(t, load(t, root+"/run/systemd/network/10-netplan-eth0.network"), "Address=10.0.0.10/24", "Gateway=10.0.0.254\n\n", "From=10.0.0.10/32")

	eth0 := root + "/run/systemd/network/10-netplan-eth0.network"
	merged := load(t, eth0)
	l.run("sed -i '/# as now$/d' " + root + "/etc/netplan/99-arpflux.yaml; PATH=/nonexistent " + generate)
	if diff := cmp.Diff(load(t, eth0), merged); diff != "" {
		t.Errorf("what the file repeats changed a port that netplan has:\n%s", diff)
	}
}

func TestAPortThatNetplanTakesOverStaysReachable(t *testing.T) {
	l, _ := routedLab(t, "")
	l.run("ip link set eth0 mtu 1400; ip address add 10.0.0.77/24 dev eth0; ip route add 10.8.0.0/16 via 172.16.0.1 dev eth0 onlink metric 5")
	eth0 := l.takeOver("eth0")
	wantAll(t, eth0, "Address=10.0.0.10/24", "MTUBytes=1400", "Destination=0.0.0.0/0\nGateway=10.0.0.254\n\n", "Gateway=172.16.0.1\nGatewayOnLink=true\nMetric=5")
	if strings.Contains(eth0, "Address=10.0.0.77") {
		t.Errorf("an address that may float was pinned:\n%s", eth0)
	}
}

// takeOver gives what networkd would be told of a port that only the fix's file defines.
func (l lab) takeOver(port string) string {
	l.t.Helper()
	root := l.t.TempDir()
	save(l.t, root, "etc/netplan/99-arpflux.yaml", l.render(fix.Netplan, true, false))
	l.run("PATH=/nonexistent " + needFile(l.t, "/lib/netplan/generate", "netplan.io") + " --root-dir " + root)
	return load(l.t, root+"/run/systemd/network/10-netplan-"+port+".network")
}

func TestNetplanPinsNoLease(t *testing.T) {
	l, rails := routedLab(t, "")
	l.run(`ip address change 10.0.0.10/24 dev eth0 valid_lft 9000 preferred_lft 9000; ip address add 10.5.0.1/24 dev eth0
		ip route add 10.6.0.0/16 via 10.5.0.254; ip route add 10.8.0.0/16 via 172.16.0.1 dev eth0 onlink`)
	eth0 := l.takeOver("eth0")
	wantAll(t, eth0, "DHCP=ipv4", "Address=10.5.0.1/24", "Gateway=10.5.0.254\n\n", "From=10.0.0.10/32")
	for _, leased := range []string{"Address=10.0.0.10", "Source=10.0.0.10", "Gateway=10.0.0.254\n\n", "172.16.0.1"} {
		if strings.Contains(eth0, leased) {
			t.Errorf("%q was pinned:\n%s", leased, eth0)
		}
	}
	if static := l.takeOver(dotted); strings.Contains(static, "DHCP=") {
		t.Errorf("a static port got DHCP:\n%s", static)
	}

	l.run("ip address change 10.0.0.11/24 dev " + dotted + " valid_lft 9000 preferred_lft 9000")
	script := l.render(fix.Sh, true, false)
	wantAll(t, script, "10.0.0.11 on "+dotted+" is a lease")
	l.run(script)
	l.wantHealed(rails, true)
}

func TestNetplanKeepsAnAddressThatHasOnlyARoute(t *testing.T) {
	yaml, _ := routedOnly("", "metric: 5")
	wantAll(t, newLab(t, yaml).takeOver("b"), "Address=10.0.0.11/32", "Destination=10.0.0.0/24\nScope=link\nMetric=5")
}

// networkd itself runs, with a /run and an /etc/systemd of its own. It changes to its own user.
func TestNetworkdAppliesIt(t *testing.T) {
	daemon := needFile(t, "/usr/lib/systemd/systemd-networkd", "systemd")
	testlab.Tool(t, "unshare")
	l, rails := routedLab(t, "")
	if !strings.Contains(load(t, "/proc/self/uid_map"), "4294967295") {
		t.Skip("SKIPPED: systemd-networkd needs real root")
	}
	dir := t.TempDir()
	save(t, dir, "install", l.render(fix.Networkd, true, false))
	save(t, dir, "undo", l.render(fix.Networkd, true, true))
	boot := save(t, dir, "boot", `set -e
		mount -t tmpfs none /run; mount -t tmpfs none /etc/systemd; mount -t tmpfs none /etc/sysctl.d
		mount -t sysfs -o ro none /sys # read-only, so that it does not wait for udev
		mkdir -p /etc/systemd/network /run/systemd/netif; chown systemd-network: /run/systemd/netif; cd /etc/systemd/network
		network() { printf '[Match]\nName=%s\n[Network]\nLinkLocalAddressing=no\nIPv6AcceptRA=no\nAddress=%s\n%s\n' "$@" >"10-$1.network"; }
		network eth0 10.0.0.10/24 Gateway=10.0.0.254; network `+dotted+` 10.0.0.11/24
		up() { [ "$(grep -rx ADMIN_STATE=configured /run/systemd/netif/links | wc -l)" = 2 ]; }
		boot() {
			rm -rf /run/systemd/netif/links; timeout 60 `+daemon+` >>/run/log 2>&1 & pid=$!
			until up; do kill -0 $pid; sleep 0.05; done
		}
		halt() { kill $pid; wait $pid || true; }
		if sh `+dir+`/install; then exit 1; fi # it has no port yet
		boot; sh `+dir+`/install; sh `+dir+`/install; halt; boot; sysctl -p /etc/sysctl.d/*.conf
		sh `+dir+`/undo; halt; [ -z "$(find /etc/systemd /etc/sysctl.d -name '*arpflux*')" ]`)
	l.run("unshare --mount --propagation private sh " + boot)
	l.wantHealed(rails, true)
}

func TestNMCLITakesIt(t *testing.T) {
	nmcli := testlab.Tool(t, "nmcli")
	l, _ := routedLab(t, "")
	root := t.TempDir()
	// This stands in for the daemon: it lists the profiles, and has the real nmcli change them offline.
	save(t, root, "bin/nmcli", `#!/bin/sh
		cd "$DESTDIR"
		if [ "$1" = -g ]; then for p in eth0 `+dotted+`; do echo "$p:$p:$FOLDER/netplan-$p"; done; exit; fi
		profile=$3; shift 3
		`+nmcli+` --offline connection modify "$@" <"$profile" >new && mv new "$profile"`)
	env := []string{"DESTDIR=" + root, "PATH=" + root + "/bin:/usr/bin:/bin", "FOLDER=/etc"}
	for port, address := range map[string]string{"eth0": "10.0.0.10/24", dotted: "10.0.0.11/24"} {
		l.run(fmt.Sprintf("%s --offline connection add type ethernet ifname %s ipv4.method manual ipv4.addresses %s ipv4.routes '10.7.0.0/16 10.0.0.7' >%s/%[2]s",
			nmcli, port, address, root))
	}
	install, before := l.render(fix.NMCLI, true, false), load(t, root+"/"+dotted)
	if out, ok := l.try(install, append(env, "FOLDER=/run/NetworkManager")...); ok || !strings.Contains(out, "--format netplan") {
		t.Errorf("it changed a profile that netplan owns: %s", out)
	}
	l.run(install, env...)
	once := load(t, root+"/"+dotted)
	wantAll(t, once, "address1=10.0.0.11/24", "10.7.0.0/16", "src=10.0.0.11,table=4791", "0.0.0.0/0,10.0.0.254", "type=throw", "priority 32000 from 10.0.0.11 table 4791")
	wantAll(t, load(t, root+"/etc/sysctl.d/99-zz-arpflux.conf"), dotted+"/arp_ignore = 1")
	if l.run(install, env...); load(t, root+"/"+dotted) != once {
		t.Errorf("a second run made it:\n%s", load(t, root+"/"+dotted))
	}
	l.run(l.render(fix.NMCLI, true, true), env...)
	if diff := cmp.Diff(before, load(t, root+"/"+dotted)); diff != "" {
		t.Errorf("after the undo:\n%s", diff)
	}
}

// Debian has no network-scripts. They give each line to ip, and so does this.
func TestIfcfgLinesWork(t *testing.T) {
	l, rails := routedLab(t, "")
	root := t.TempDir()
	dir, own := root+"/etc/sysconfig/network-scripts", "10.7.0.0/16 via 10.0.0.7 dev eth0 table 7"
	save(t, dir, "ifcfg-eth0", "")
	save(t, dir, "ifcfg-"+dotted, "")
	save(t, dir, "route-eth0", own) // with no newline at its end
	install, undo := l.render(fix.Ifcfg, true, false), l.render(fix.Ifcfg, true, true)
	l.run(install, "DESTDIR="+root)
	l.run(install, "DESTDIR="+root)
	l.run(`for kind in route rule; do cat ` + dir + `/$kind-* | grep . | while read -r line; do ip $kind add $line; done; done; sysctl -p ` + root + `/etc/sysctl.d/*`)
	l.wantHealed(rails, true)
	l.run(undo, "DESTDIR="+root)
	if left := l.run("cat " + dir + "/* | grep .; ls " + root + "/etc/sysctl.d"); left != own+"\n" {
		t.Errorf("the undo left %q", left)
	}
}

func TestCNIPluginsHeal(t *testing.T) {
	plugins := filepath.Dir(needFile(t, "/usr/lib/cni/tuning", "containernetworking-plugins"))
	t.Parallel()
	yaml, rails := twoPorts("", "", "net1", "net2")
	l := newLab(t, yaml)
	var chain struct{ Plugins []map[string]any }
	if err := json.Unmarshal([]byte(l.render(fix.CNI, true, false)), &chain); err != nil || len(chain.Plugins) != 2 {
		t.Fatalf("%v: %v", err, chain)
	}
	for _, r := range rails {
		for _, plugin := range chain.Plugins { // as a runtime would
			plugin["cniVersion"], plugin["name"], plugin["dataDir"] = "1.0.0", "rail", t.TempDir()
			plugin["prevResult"] = json.RawMessage(fmt.Sprintf(`{"cniVersion": "1.0.0", "interfaces": [{"name": %q, "sandbox": "x"}], "ips": [{"interface": 0, "address": "%s/24"}]}`, r.port, r.address))
			config, err := json.Marshal(plugin)
			if err != nil {
				t.Fatal(err)
			}
			// Debian 12's tuning is older than IFNAME.
			file := save(t, t.TempDir(), "config", strings.ReplaceAll(string(config), "IFNAME", r.port))
			l.run(fmt.Sprintf("CNI_NETNS=/proc/$$/ns/net unshare --net %s/%s <%s || exit 1", plugins, plugin["type"], file),
				"CNI_COMMAND=ADD", "CNI_CONTAINERID=pod", "CNI_IFNAME="+r.port, "CNI_PATH="+plugins)
		}
	}
	l.wantHealed(rails, true)
}

// An earlier rule already has the subnet, so the new table has only the gateway.
func TestEachManagerTakesAGatewayOnLink(t *testing.T) {
	nmcli := testlab.Tool(t, "nmcli")
	l, _ := routedLab(t, "")
	l.run("ip route add 10.0.0.0/24 dev " + dotted + " table 9; ip rule add from 10.0.0.11 table 9 priority 9")
	wantAll(t, l.takeOver(dotted), "GatewayOnLink=true")
	wantAll(t, l.render(fix.Networkd, true, false), "GatewayOnLink=yes")
	const route = "ipv4.routes '0.0.0.0/0 10.0.0.254 onlink=true table=4791'"
	wantAll(t, l.render(fix.NMCLI, true, false), route)
	wantAll(t, l.run(nmcli+" --offline connection add type ethernet ifname x "+route), "onlink=true,table=4791")
}

func TestShellcheck(t *testing.T) {
	shellcheck := testlab.Tool(t, "shellcheck")
	l, _ := routedLab(t, "arp_filter: 1")
	dir, args := t.TempDir(), []string{"--shell=sh"}
	for _, f := range []fix.Format{fix.Sh, fix.Networkd, fix.NMCLI, fix.Ifcfg} {
		for i := range 4 {
			args = append(args, save(t, dir, fmt.Sprint(f, i), l.render(f, i&1 != 0, i&2 != 0)))
		}
	}
	if out, err := exec.CommandContext(t.Context(), shellcheck, args...).CombinedOutput(); err != nil {
		t.Errorf("%v:\n%s", err, out)
	}
}
