package paste

import (
	"fmt"
	"strings"
	"testing"
)

func TestLessCommonOutput(t *testing.T) {
	const full = "80:00:00:48:fe:80:00:00:00:00:00:00:00:02:c9:03:00:00:00:01"
	const alike = "b# ip n\n10.0.0.1 dev e0 lladdr 02:00:00:00:00:01 STALE\n" +
		"10.0.0.2 dev e0 lladdr 02:00:00:00:00:01 STALE\n"
	linkLocal := withLinkLocal(twoIPoIB, "1")
	warning := wrapAt(50)(ifconfigWarning)
	checkCases(t, []textCase{
		{
			name: "proc",
			text: "a# ip a\n" + twoPorts + "b# cat /proc/net/arp\n" +
				"IP address HW type Flags HW address Mask Device\n" +
				"10.0.0.2 0x1 0x2 02:00:00:00:00:01 * eth0\n",
			must: "wrong-neighbor@10.0.0.2",
			says: "mark of ARP flux",
		},
		{
			name: "GUID of a link-local address",
			text: "a# ifconfig\n" + linkLocal + "b# ip n\n10.0.0.2 dev ib0 lladdr " + full + " STALE\n",
			must: "wrong-neighbor@10.0.0.2",
		},
		{
			name:  "a renumbered IPoIB port",
			text:  linkLocal + "I moved it.\n" + strings.Replace(linkLocal, "10.0.0.1", "10.1.0.1", 1),
			never: "shared-subnet",
			says:  "change at line",
		},
		{
			name: "entries alike",
			text: "a# ip -br a\nnet1 UP 10.0.0.1/24\nnet2 UP 10.0.0.2/24\n" + alike,
			must: "wrong-neighbor@10.0.0.2",
			says: "one entry is wrong",
		},
		{
			name:  "entries of one port",
			text:  "a# ip -br a\nnet1 UP 10.0.0.1/24 10.0.0.2/24\n" + alike,
			never: "wrong-neighbor",
		},
		{
			name:  "entries alone",
			text:  alike,
			never: "wrong-neighbor",
			says:  "ARP flux if they are on different ports",
		},
		{
			name:  "a warning after the prompt",
			text:  "wren# ifconfig\n" + warning + strings.Replace(twoIPoIB, "ib1", warning+"ib1", 1),
			must:  "shared-subnet",
			says:  "wren",
			omits: "host 1",
		},
		{
			name: "ibstatus",
			text: fixture(t, "ibacm-unknown-source.txt") + "io5 ~ $ ibstatus\n" +
				"Infiniband device 'qib0' port 1 status:\n" + "default gid: fe80::1\n" + "state: 1: DOWN\n" +
				"Infiniband device 'qib0' port 2 status:\nstate: 4: ACTIVE\nphys state: 5: LinkUp\n",
			must: "ibacm-unknown-source",
			says: "qib0 2 default",
		},
		{
			name: "an address that ifconfig hides",
			text: "a# ifconfig\n" + oldPort("eth0", ether, "10.0.0.1", mask24) +
				oldPort("eth1", "Ethernet", "10.1.0.1", mask24) + "a# ip r s table all\n" +
				"10.0.0.0/24 dev eth1 proto kernel scope link src 10.0.0.2\n" +
				"local 10.0.0.2 dev eth1 table local proto kernel scope host src 10.0.0.2\n",
			must: "shared-subnet@10.0.0.2",
		},
		{
			name: "a soft break at 72 columns",
			text: strings.Repeat("x", 37) + " cma event RDMA_CM_EVENT_ADDR_ERRO=\nR, error -19\n",
			must: "non-rdma-route",
		},
		{
			name: "a table's row is no quote",
			text: "b# rping -c -a 10.0.0.9\nport 2\n| size=64 |\n" + noDevice,
			must: "non-rdma-route@10.0.0.9",
		},
		{
			name: "a command with no prompt",
			text: "rping -c -a 10.0.0.9\n" + noDevice,
			must: "non-rdma-route@10.0.0.9",
		},
	})
}

func TestTwoPortsInOtherForms(t *testing.T) {
	const brokenAddress = "UNSPEC HWaddr 80-00-04-04-FE-80-00-00-00-00-00-00-\n00-00-00-00"
	var cases []textCase
	for name, text := range map[string]string{
		"bars":           prefixed("| ")(twoPorts),
		"named quotes":   prefixed("    Ann> ")(twoPorts),
		"CI log":         prefixed("2024-03-01T10:00:00.12Z ")(twoPorts),
		"Markdown":       strings.NewReplacer("_", `\_`, "<", `\<`).Replace(twoPorts),
		"old ip":         strings.ReplaceAll(twoPorts, ",LOWER_UP", ""),
		"broken address": strings.ReplaceAll(twoIPoIB, ipoib, brokenAddress),
		"lost flags": "e0: flags=4163 mtu 1500\ninet 10.0.0.1 netmask 255.255.255.0\n" +
			"e1: flags=4163 mtu 1500\ninet 10.0.0.2 netmask 255.255.255.0\n",
	} {
		cases = append(cases, textCase{name: name, text: text, must: "shared-subnet@10.0.0.2"})
	}
	for width := 48; width < 100; width++ {
		cases = append(cases, textCase{
			name:  fmt.Sprint("wrapped at ", width),
			text:  wrapAt(width)("a# ip a\n" + twoPorts),
			must:  "shared-subnet@10.0.0.2",
			omits: "host 2",
		})
	}
	checkCases(t, cases)
}

func TestALeaseIsRead(t *testing.T) {
	const asText = `2: eth0: <BROADCAST,MULTICAST,UP,LOWER_UP> mtu 1500 qdisc noqueue state UP group default qlen 1000
    link/ether 02:00:00:00:01:00 brd ff:ff:ff:ff:ff:ff
    inet 192.0.2.10/24 metric 100 brd 192.0.2.255 scope global dynamic noprefixroute eth0
       valid_lft 8999sec preferred_lft 8999sec
    inet 198.51.100.10/24 scope global eth0
       valid_lft forever preferred_lft forever
`
	const asJSON = `[{"ifindex":2,"ifname":"eth0","flags":["BROADCAST","UP","LOWER_UP"],"mtu":1500,` +
		`"link_type":"ether","address":"02:00:00:00:01:00","addr_info":[` +
		`{"family":"inet","local":"192.0.2.10","prefixlen":24,"scope":"global","dynamic":true,"label":"eth0"},` +
		`{"family":"inet","local":"198.51.100.10","prefixlen":24,"scope":"global","label":"eth0"}]}]`
	for _, text := range []string{asText, asJSON} {
		got := mustRead(t, text).Hosts[0].Ports[0].Addresses
		if len(got) != 2 || !got[0].Dynamic || got[1].Dynamic {
			t.Errorf("%s\ngives %+v", text, got)
		}
	}
}

func TestStatistics(t *testing.T) {
	const old = "    RX: bytes  packets  errors  dropped overrun mcast\n" +
		"    12345678   1.20k    0       0       0       3\n" +
		"    RX errors: length   crc     frame   fifo    missed\n" +
		"               0        0       0       0       0\n" +
		"    TX: bytes  packets  errors  dropped carrier collsns\n" +
		"    1.14Gi     514      0       0       0       0\n" +
		"    TX errors: aborted  fifo   window heartbeat\n" +
		"               0        0       0       0\n" +
		"    vf 0 MAC 00:00:00:00:00:00, spoof checking off, link-state auto, trust off\n" +
		"    RX: bytes  packets  mcast   bcast\n    0          0        0       0\n" +
		"    TX: bytes  packets\n    0          0\n"
	ports := "a# ip -s -s a\n" + ipLoopback + old + ipPort(2, "eth0", "10.0.0.1/24", 1, 9000) + old +
		ipPort(3, "eth1", "10.0.0.2/24", 2, 9000) + old
	const entry = "b# ip -s n\n10.0.0.2 dev e0 lladdr 02:00:00:00:00:01 ref 1 used 5/60/5%sprobes 1 STALE\n"
	checkCases(t, []textCase{
		{name: "old layout", text: ports + "a# sysctl -a\n" + arpSettings(0), must: "arp-flux", omits: "host 2"},
		{name: "neighbour", text: ports + fmt.Sprintf(entry, " "), must: "wrong-neighbor@10.0.0.2"},
		{name: "neighbour with no space", text: ports + fmt.Sprintf(entry, ""), must: "wrong-neighbor@10.0.0.2"},
	})
}
