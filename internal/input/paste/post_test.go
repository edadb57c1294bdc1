package paste

import (
	"fmt"
	"mime/quotedprintable"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// ipPort is a port as ip addr prints it.
func ipPort(index int, name, address string, mac, mtu int) string {
	return fmt.Sprintf("%d: %s: <BROADCAST,MULTICAST,UP,LOWER_UP> mtu %d qdisc mq state UP group default qlen 1000\n"+
		"    link/ether 02:00:00:00:00:%02x brd ff:ff:ff:ff:ff:ff\n    inet %s scope global noprefixroute %s\n", index, name, mtu, mac, address, name)
}

// oldPort is a port as old ifconfig prints it.
func oldPort(name, link, address, mask string) string {
	return fmt.Sprintf("%-9s Link encap:%s\n          inet addr:%s  Bcast:10.255.255.255  Mask:%s\n"+
		"          UP BROADCAST RUNNING MULTICAST  MTU:1500  Metric:1\n\n", name, link, address, mask)
}

const (
	ipLoopback = "1: lo: <LOOPBACK,UP,LOWER_UP> mtu 65536 qdisc noqueue\n    link/loopback 00:00:00:00:00:00\n    inet 127.0.0.1/8 scope host lo\n"
	ether      = "Ethernet  HWaddr 02:00:00:00:00:01"
	ipoib      = "InfiniBand  HWaddr 80:00:00:48:FE:80:00:00:00:00:00:00:00:00:00:00:00:00:00:00"
	mask24     = "255.255.255.0"
	noDevice   = "cma event RDMA_CM_EVENT_ADDR_ERROR, error -19\n"
	rejected   = "cma event RDMA_CM_EVENT_REJECTED, error 8\n"
)

var (
	twoPorts = ipLoopback + ipPort(2, "eth0", "10.0.0.1/24", 1, 9000) + ipPort(3, "eth1", "10.0.0.2/24", 2, 9000)
	twoIPoIB = oldPort("ib0", ipoib, "10.0.0.1", mask24) + oldPort("ib1", ipoib, "10.0.0.2", mask24)
)

func TestWhoWroteIt(t *testing.T) {
	const ann, bob = "From: Ann Lee <ann@example.org>\n", "From: Bob <bob@example.org>\n"
	small, big := "b# ip a\n"+ipPort(2, "eth0", "10.0.0.3/24", 3, 1500), "a# ip a\n"+ipPort(2, "eth0", "10.0.0.4/24", 4, 9000)
	defaults, node := "sysctl -a\n"+arpSettings(0), "root@node1:~# "
	const patch = "Subject: [PATCH] Find the device\nBefore this, rping printed\n" + noDevice + "Signed-off-by: Bob\n"
	checkCases(t, []threadCase{
		{"one author's MTUs", ann + big + bob + "Send the other.\n" + ann + small, "mtu-mismatch@10.0.0.3", "-", "", ""},
		{"two authors' MTUs", ann + big + bob + small, "-", "mtu-mismatch", "different networks", ""},
		{"the second author's MTUs", bob + "c# ip a\n" + ipPort(2, "eth0", "10.0.0.9/24", 9, 4200) + ann + big + small, "mtu-mismatch@10.0.0.3", "-", "", "4200"},
		{"tracker", "Ann Lee added a comment - 1/Mar/21\n" + big + "Bob added a comment - 2/Mar/21\n" + small, "-", "mtu-mismatch", "", ""},
		{"the author goes on", ann + "$ ip a\n" + twoPorts + bob + "And the settings?\nFrom: \"Lee, Ann\" <ann@example.org>\n$ " + defaults, "arp-flux", "-", "", ""},
		{"and past a quote", ann + "$ ip a\n" + twoPorts + "> And the settings?\n$ " + defaults, "arp-flux", "-", "", ""},
		{"a quote parts unknown writers", "$ ip a\n" + twoPorts + "> And the settings?\n$ " + defaults, "shared-subnet", "arp-flux", "", ""},
		{"another's settings", ann + "$ ip a\n" + twoPorts + bob + "$ " + defaults, "shared-subnet", "arp-flux", "", ""},
		{"another's node1", ann + node + "ip a\n" + twoPorts + bob + node + defaults, "shared-subnet", "arp-flux", "", ""},
		{"and her own again", ann + node + "ip a\n" + twoPorts + bob + node + "sysctl -a\n" + arpSettings(1) + ann + node + defaults, "arp-flux", "-", "", "change"},
		{"a colleague's post", ann + "osprey# ip a\n" + twoPorts + bob + "osprey# " + defaults, "arp-flux", "-", "", ""},
		{"two of one name", node + "ip a\n" + ipLoopback + ipPort(2, "eno1", "10.0.0.1/24", 1, 1500) + node + "ip a\n" + ipLoopback + ipPort(2, "eth0", "10.0.0.2/24", 2, 1500),
			"-", "shared-subnet", "", ""},
		{"a stranger's RDMA subnet", ann + "a# ip a\n" + ipLoopback + ipPort(2, "eth0", "10.0.0.1/24", 1, 1500) + ipPort(3, "eth1", "10.1.0.1/24", 2, 1500) +
			"a# ip r\n10.0.0.0/24 dev eth0 proto kernel scope link src 10.0.0.1\n10.1.0.0/24 dev eth1 proto kernel scope link src 10.1.0.1\n" +
			"a# ip rule\n0: from all lookup local\n32766: from all lookup main\na# ibdev2netdev\nmlx5_0 port 1 ==> eth1 (Up)\na#  ls\n" +
			bob + oldPort("ib0", ipoib, "10.0.0.7", mask24), "-", "non-rdma-route", "", ""},
		{"an answer within a quote", quoted(oldPort("eth0", ether, "10.0.0.1", mask24)) + "That is one subnet\n" + quoted(oldPort("ib0", ipoib, "10.0.0.2", mask24)),
			"shared-subnet", "-", "", ""},
		{"a patch", bob + patch, "-", "non-rdma-route", "description of a patch", ""},
		{"a report after a patch", bob + patch + rejected, "cm-rejected", "non-rdma-route", "", ""},
		{"an answer to a patch", ann + "Subject: Re: [PATCH] Find the device\n" + quoted(noDevice) + "Now I get\n" + rejected, "cm-rejected", "non-rdma-route", "", ""},
		{"two captures", "$ tcpdump -tn\nARP, Reply 10.0.0.1 is-at 02:00:00:00:00:01, length 46\nWith a new card\n$ tcpdump -tn\nARP, Reply 10.0.0.1 is-at 02:00:00:00:00:02, length 46\n",
			"-", "multiple-responders", "", ""},
	})
}

func TestProseNamesTheHost(t *testing.T) {
	other := ipLoopback + ipPort(2, "eth0", "10.0.0.3/24", 3, 9000)
	const prompts, log = "me@wren:~$ uname\nme@finch:~$ uname\n", "1.0: acm_svr_resolve_dest: notice - unknown local end point\n"
	checkCases(t, []threadCase{
		{"headings", "On gpu01:\n" + twoPorts + "On gpu02:\n" + other + "=== gpu01 ===\n$ sysctl -a\n" + arpSettings(0), "arp-flux", "-", "gpu01", ""},
		{"an address", "a# ip a\n" + twoPorts + "b# ip a\n" + other + "#10.0.0.2\n# sysctl -a\n" + arpSettings(0), "arp-flux", "-", "", ""},
		{"a port is no host", "On eth0:\n" + twoPorts, "shared-subnet", "-", "host 1", ""},
		{"a sentence", "And this is the client:\n" + twoPorts, "shared-subnet", "-", "client", ""},
		{"a log", prompts + "The log on wren:\n" + log, "ibacm-unknown-source", "-", "wren", "finch"},
		{"a destination", prompts + "When it talks to wren:\n" + log, "ibacm-unknown-source", "-", "finch", "wren"},
		{"the other side", prompts + "On the other side I see:\n" + log, "ibacm-unknown-source", "-", "", "finch"},
		{"away from a heading", "Server:\neth0 UP 10.0.0.1/24\nMy laptop has\nwlan0 UP 10.0.0.2/24\n", "-", "shared-subnet", "", ""},
		{"the card's next port", oldPort("eth2", "Ethernet HWaddr 00:02:c9:00:00:10", "10.0.0.1", mask24) + "Worker 1 binds this one\n" +
			oldPort("eth3", "Ethernet HWaddr 00:02:c9:00:00:11", "10.0.0.2", mask24), "shared-subnet", "-", "", ""},
		{"a proposed endpoint", "a# cat ibacm_addr.cfg\na-1 mlx4_0 1 default\nYou should add\n10.0.0.1 mlx4_0 1 default\n", "-", "-", "used line 2.", ""},
	})
}

func TestMoreShapes(t *testing.T) {
	const full = "80:00:00:48:fe:80:00:00:00:00:00:00:00:02:c9:03:00:00:00:01"
	const alike = "b# ip n\n10.0.0.1 dev e0 lladdr 02:00:00:00:00:01 STALE\n10.0.0.2 dev e0 lladdr 02:00:00:00:00:01 STALE\n"
	linkLocal := strings.Replace(twoIPoIB, "UP", "inet6 addr: fe80::202:c903:0:1/64 Scope:Link\nUP", 1)
	warning := wrapAt(50)(chatter[0])
	cases := []threadCase{
		{"proc", "a# ip a\n" + twoPorts + "b# cat /proc/net/arp\nIP address HW type Flags HW address Mask Device\n10.0.0.2 0x1 0x2 02:00:00:00:00:01 * eth0\n",
			"wrong-neighbor@10.0.0.2", "-", "mark of ARP flux", ""},
		{"GUID of a link-local address", "a# ifconfig\n" + linkLocal +
			"b# ip n\n10.0.0.2 dev ib0 lladdr " + full + " STALE\n", "wrong-neighbor@10.0.0.2", "-", "", ""},
		{"a renumbered IPoIB port", linkLocal + "I moved it.\n" + strings.Replace(linkLocal, "10.0.0.1", "10.1.0.1", 1), "-", "shared-subnet", "change at line", ""},
		{"entries alike", "a# ip -br a\nnet1 UP 10.0.0.1/24\nnet2 UP 10.0.0.2/24\n" + alike, "wrong-neighbor@10.0.0.2", "-", "one entry is wrong", ""},
		{"entries of one port", "a# ip -br a\nnet1 UP 10.0.0.1/24 10.0.0.2/24\n" + alike, "-", "wrong-neighbor", "", ""},
		{"entries alone", alike, "-", "wrong-neighbor", "ARP flux if they are on different ports", ""},
		{"a warning after the prompt", "wren# ifconfig\n" + warning + strings.Replace(twoIPoIB, "ib1", warning+"ib1", 1), "shared-subnet", "-", "wren", "host 1"},
		{"ibstatus", fileText(t, fixtures+"ibacm-unknown-source.txt") + "io5 ~ $ ibstatus\nInfiniband device 'qib0' port 1 status:\ndefault gid: fe80::1\nstate: 1: DOWN\n" +
			"Infiniband device 'qib0' port 2 status:\nstate: 4: ACTIVE\nphys state: 5: LinkUp\n", "ibacm-unknown-source", "-", "qib0 2 default", ""},
		{"an address that ifconfig hides", "a# ifconfig\n" + oldPort("eth0", ether, "10.0.0.1", mask24) + oldPort("eth1", "Ethernet", "10.1.0.1", mask24) +
			"a# ip r s table all\n10.0.0.0/24 dev eth1 proto kernel scope link src 10.0.0.2\nlocal 10.0.0.2 dev eth1 table local proto kernel scope host src 10.0.0.2\n",
			"shared-subnet@10.0.0.2", "-", "", ""},
		{"a soft break at 72 columns", strings.Repeat("x", 37) + " cma event RDMA_CM_EVENT_ADDR_ERRO=\nR, error -19\n", "non-rdma-route", "-", "", ""},
		{"a table's row is no quote", "b# rping -c -a 10.0.0.9\nport 2\n| size=64 |\n" + noDevice, "non-rdma-route@10.0.0.9", "-", "", ""},
		{"a command with no prompt", "rping -c -a 10.0.0.9\n" + noDevice, "non-rdma-route@10.0.0.9", "-", "", ""},
	}
	for name, text := range map[string]string{
		"bars":           eachRow(func(l string) string { return "| " + l })(twoPorts),
		"named quotes":   eachRow(func(l string) string { return "    Ann> " + l })(twoPorts),
		"CI log":         eachRow(func(l string) string { return "2024-03-01T10:00:00.12Z " + l })(twoPorts),
		"Markdown":       strings.NewReplacer("_", `\_`, "<", `\<`).Replace(twoPorts),
		"old ip":         strings.ReplaceAll(twoPorts, ",LOWER_UP", ""),
		"broken address": strings.ReplaceAll(twoIPoIB, ipoib, "UNSPEC HWaddr 80-00-04-04-FE-80-00-00-00-00-00-00-\n00-00-00-00"),
		"lost flags":     "e0: flags=4163 mtu 1500\ninet 10.0.0.1 netmask 255.255.255.0\ne1: flags=4163 mtu 1500\ninet 10.0.0.2 netmask 255.255.255.0\n",
	} {
		cases = append(cases, threadCase{name: name, text: text, must: "shared-subnet@10.0.0.2", never: "-"})
	}
	for width := 48; width < 100; width++ {
		cases = append(cases, threadCase{fmt.Sprint("wrapped at ", width), wrapAt(width)("a# ip a\n" + twoPorts), "shared-subnet@10.0.0.2", "-", "", "host 2"})
	}
	checkCases(t, cases)
}

func TestWhatErrorsMean(t *testing.T) {
	const ping = "b# rping -c -a 10.0.0.2\n"
	server := "a# ifconfig\n" + twoIPoIB
	client := func(ibMask string) string {
		return "ifconfig\n" + oldPort("eth0", ether, "10.0.0.8", mask24) + oldPort("ib0", ipoib, "10.0.0.9", ibMask)
	}
	const vague = "b# rdma_bw -c 10.0.0.2\n77:pp_client_connect: unexpected CM event 1\n"
	const asked = "b# ip route get 10.0.0.2\n10.0.0.2 dev %s src 10.0.0.8 uid 0\n    cache\n"
	const dump = "mlx5: a: got completion with error:\n00000000 00003204 100002a7 000041d2\n"
	checkCases(t, []threadCase{
		{"no routes shown", ping + noDevice + "b# " + client(mask24), "non-rdma-route@10.0.0.2", "-", "probably leaves by eth0", ""},
		{"an unnamed client", ping + noDevice + "The client:\n$ " + client(mask24), "non-rdma-route@10.0.0.2", "-", "probably leaves by eth0", ""},
		{"the route was asked for", ping + noDevice + "b# " + client(mask24) + fmt.Sprintf(asked, "eth0"), "non-rdma-route", "-", "10.0.0.2 leaves by eth0", ""},
		{"and is right", ping + noDevice + "b# " + client(mask24) + fmt.Sprintf(asked, "ib0"), "non-rdma-route", "-", "missing GID or driver", "has no RDMA device\n"},
		{"no status, and a longer prefix", server + vague + "b# " + client("255.0.0.0"), "non-rdma-route@10.0.0.2", "-", "longer prefix wins", ""},
		{"no address error", server + "b# ib_write_bw 10.0.0.2\nFailed status 12: wr_id 0 syndrom 0x81\nb# " + client("255.0.0.0"), "-", "non-rdma-route", "", ""},
		{"no status, and a tie", server + vague + "b# " + client(mask24), "-", "non-rdma-route", "", ""},
		{"the fix for likely flux", server + ping + rejected, "cm-rejected", "arp-flux", "for p in ib0 ib1", ""},
		{"no fix for no sign of flux", server, "shared-subnet", "-", "", "arp_ignore=1"},
		{"a reject with no address", server + "Jobs die with NON_PEER_REJECTED.\n", "cm-rejected", "arp-flux", "likely but unproven", ""},
		{"two IPoIB subnets", strings.Replace(server, "10.0.0.1", "10.0.1.1", 1) + ping + rejected, "cm-rejected", "arp-flux", "possible but unproven", ""},
		{"one device", dump, "local-protection-error", "-", "no host is shown with two", ""},
		{"two devices", twoPorts + dump, "local-protection-error", "-", "takes the destination's device", "arp_ignore=1"},
		{"the peer's timeout", fileText(t, fixtures+"digest-ibacm.txt"), "ibacm-unknown-source", "-", "192.168.77.4 mlx4_0 1 default", "ib_acme -e"},
	})
}

type message struct{ author, body string }

// layouts are the ways in which a thread is kept.
var layouts = map[string]func(message) string{
	"mail": func(m message) string {
		return fmt.Sprintf("From: %s <list@example.org>\nSubject: Re: rails\n\n%s-- \nA signature\n\n", m.author, m.body)
	},
	"quoted-printable": func(m message) string {
		var b strings.Builder
		w := quotedprintable.NewWriter(&b)
		_, _ = w.Write([]byte(strings.ReplaceAll(m.body, "  ", " \xa0")))
		_ = w.Close()
		return fmt.Sprintf("From: %s <list@example.org>\n\n%s\n", m.author, b.String())
	},
	"archive": func(m message) string {
		return fmt.Sprintf("%s at example.org\nTue Mar 3 09:10:00 PST 2009\nPrevious message: rails\n%s", m.author, strings.ReplaceAll(m.body, "@", " at "))
	},
	"tracker": func(m message) string { return fmt.Sprintf("%s commented on Mar 3\n```\n%s```\n", m.author, m.body) },
}

// A report gives the same findings amid answers that quote it, and strangers on its subnet.
func TestReportsSurviveTheirThreads(t *testing.T) {
	subnet := regexp.MustCompile(`\b10\.\d+\.\d+\.`)
	for _, file := range []string{"ethernet-and-ipoib-one-subnet", "second-ib-port-rejected", "udapl-port-mismatch", "ibacm-unknown-source", "protection-error-one-host"} {
		report := fileText(t, fixtures+file+".txt")
		answer := "Ann wrote:\n" + quoted(report) + "If it were ARP you would get a local protection error. Try\nnet.ipv4.conf.all.arp_filter = 1\n"
		thread := []message{{"Ann", report}, {"Bob", answer}, {"Ann", "I will.\nBob wrote:\n" + quoted(answer)}}
		for i := range 20 {
			address := fmt.Sprintf("%s%d/24", subnet.FindString(report+" 10.9.9."), 200+i)
			thread = append(thread, message{fmt.Sprint("stranger", i), "Mine is only slow.\nroot@localhost:~# ip a\n" + ipLoopback +
				ipPort(2, fmt.Sprint("eth", i), address, 100+i, 1000+i) + "root@localhost:~# sysctl -a\n" + arpSettings(0)})
		}
		want := findings(mustRead(t, report))
		for name, layout := range layouts {
			var text strings.Builder
			for _, m := range slices.Concat(thread[13:], thread[:13]) {
				text.WriteString(layout(m))
			}
			if got := findings(mustRead(t, text.String())); !slices.Equal(got, want) {
				t.Errorf("%s as %s: got %v, want %v", file, name, got, want)
			}
		}
	}
}
