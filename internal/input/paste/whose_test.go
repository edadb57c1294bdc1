package paste

import (
	"fmt"
	"testing"
)

func TestWhoWroteIt(t *testing.T) {
	const (
		ann   = "From: Ann Lee <ann@example.org>\n"
		bob   = "From: Bob <bob@example.org>\n"
		node  = "root@node1:~# "
		patch = "Subject: [PATCH] Find the device\nBefore this, rping printed\n" + noDevice + "Signed-off-by: Bob\n"
	)
	small := "b# ip a\n" + ipPort(2, "eth0", "10.0.0.3/24", 3, 1500)
	big := "a# ip a\n" + ipPort(2, "eth0", "10.0.0.4/24", 4, 9000)
	defaults := "sysctl -a\n" + arpSettings(0)
	checkCases(t, []textCase{
		{
			name: "one author's MTUs",
			text: ann + big + bob + "Send the other.\n" + ann + small,
			must: "mtu-mismatch@10.0.0.3",
		},
		{
			name:  "two authors' MTUs",
			text:  ann + big + bob + small,
			never: "mtu-mismatch",
			says:  "different networks",
		},
		{
			name:  "the second author's MTUs",
			text:  bob + "c# ip a\n" + ipPort(2, "eth0", "10.0.0.9/24", 9, 4200) + ann + big + small,
			must:  "mtu-mismatch@10.0.0.3",
			omits: "4200",
		},
		{
			name:  "tracker",
			text:  "Ann Lee added a comment - 1/Mar/21\n" + big + "Bob added a comment - 2/Mar/21\n" + small,
			never: "mtu-mismatch",
		},
		{
			name: "the author goes on",
			text: ann + "$ ip a\n" + twoPorts + bob + "And the settings?\nFrom: \"Lee, Ann\" <ann@example.org>\n$ " +
				defaults,
			must: "arp-flux",
		},
		{
			name: "and past a quote",
			text: ann + "$ ip a\n" + twoPorts + "> And the settings?\n$ " + defaults,
			must: "arp-flux",
		},
		{
			name:  "a quote parts unknown writers",
			text:  "$ ip a\n" + twoPorts + "> And the settings?\n$ " + defaults,
			must:  "shared-subnet",
			never: "arp-flux",
		},
		{
			name:  "another's settings",
			text:  ann + "$ ip a\n" + twoPorts + bob + "$ " + defaults,
			must:  "shared-subnet",
			never: "arp-flux",
		},
		{
			name:  "another's node1",
			text:  ann + node + "ip a\n" + twoPorts + bob + node + defaults,
			must:  "shared-subnet",
			never: "arp-flux",
		},
		{
			name: "and her own again",
			text: ann + node + "ip a\n" + twoPorts + bob + node + "sysctl -a\n" + arpSettings(1) + ann + node +
				defaults,
			must:  "arp-flux",
			omits: "change",
		},
		{
			name: "a colleague's post",
			text: ann + "osprey# ip a\n" + twoPorts + bob + "osprey# " + defaults,
			must: "arp-flux",
		},
		{
			name: "two of one name",
			text: node + "ip a\n" + ipLoopback + ipPort(2, "eno1", "10.0.0.1/24", 1, 1500) + node + "ip a\n" +
				ipLoopback + ipPort(2, "eth0", "10.0.0.2/24", 2, 1500),
			never: "shared-subnet",
		},
		{
			name: "a stranger's RDMA subnet",
			text: ann + "a# ip a\n" + ipLoopback + ipPort(2, "eth0", "10.0.0.1/24", 1, 1500) +
				ipPort(3, "eth1", "10.1.0.1/24", 2, 1500) + "a# ip r\n" +
				"10.0.0.0/24 dev eth0 proto kernel scope link src 10.0.0.1\n" +
				"10.1.0.0/24 dev eth1 proto kernel scope link src 10.1.0.1\n" + "a# ip rule\n" +
				"0: from all lookup local\n" + "32766: from all lookup main\n" + "a# ibdev2netdev\n" +
				"mlx5_0 port 1 ==> eth1 (Up)\n" + "a#  ls\n" + bob + oldPort("ib0", ipoib, "10.0.0.7", mask24),
			never: "non-rdma-route",
		},
		{
			name: "an answer within a quote",
			text: quoted(oldPort("eth0", ether, "10.0.0.1", mask24)) + "That is one subnet\n" +
				quoted(oldPort("ib0", ipoib, "10.0.0.2", mask24)),
			must: "shared-subnet",
		},
		{name: "a patch", text: bob + patch, never: "non-rdma-route", says: "description of a patch"},
		{
			name:  "a report after a patch",
			text:  bob + patch + rejected,
			must:  "cm-rejected",
			never: "non-rdma-route",
		},
		{
			name:  "an answer to a patch",
			text:  ann + "Subject: Re: [PATCH] Find the device\n" + quoted(noDevice) + "Now I get\n" + rejected,
			must:  "cm-rejected",
			never: "non-rdma-route",
		},
		{
			name: "two captures",
			text: "$ tcpdump -tn\n" + "ARP, Reply 10.0.0.1 is-at 02:00:00:00:00:01, length 46\n" +
				"With a new card\n" + "$ tcpdump -tn\n" +
				"ARP, Reply 10.0.0.1 is-at 02:00:00:00:00:02, length 46\n",
			never: "multiple-responders",
		},
	})
}

func TestProseNamesTheHost(t *testing.T) {
	other := ipLoopback + ipPort(2, "eth0", "10.0.0.3/24", 3, 9000)
	const prompts = "me@wren:~$ uname\nme@finch:~$ uname\n"
	const log = "1.0: acm_svr_resolve_dest: notice - unknown local end point\n"
	checkCases(t, []textCase{
		{
			name: "headings",
			text: "On gpu01:\n" + twoPorts + "On gpu02:\n" + other + "=== gpu01 ===\n$ sysctl -a\n" + arpSettings(0),
			must: "arp-flux",
			says: "gpu01",
		},
		{
			name: "an address",
			text: "a# ip a\n" + twoPorts + "b# ip a\n" + other + "#10.0.0.2\n# sysctl -a\n" + arpSettings(0),
			must: "arp-flux",
		},
		{name: "a port is no host", text: "On eth0:\n" + twoPorts, must: "shared-subnet", says: "host 1"},
		{name: "a sentence", text: "And this is the client:\n" + twoPorts, must: "shared-subnet", says: "client"},
		{
			name:  "a log",
			text:  prompts + "The log on wren:\n" + log,
			must:  "ibacm-unknown-source",
			says:  "wren",
			omits: "finch",
		},
		{
			name:  "a destination",
			text:  prompts + "When it talks to wren:\n" + log,
			must:  "ibacm-unknown-source",
			says:  "finch",
			omits: "wren",
		},
		{
			name:  "the other side",
			text:  prompts + "On the other side I see:\n" + log,
			must:  "ibacm-unknown-source",
			omits: "finch",
		},
		{
			name:  "away from a heading",
			text:  "Server:\neth0 UP 10.0.0.1/24\nMy laptop has\nwlan0 UP 10.0.0.2/24\n",
			never: "shared-subnet",
		},
		{
			name: "the card's next port",
			text: oldPort("eth2", "Ethernet HWaddr 00:02:c9:00:00:10", "10.0.0.1", mask24) +
				"Worker 1 binds this one\n" +
				oldPort("eth3", "Ethernet HWaddr 00:02:c9:00:00:11", "10.0.0.2", mask24),
			must: "shared-subnet",
		},
		{
			name: "a proposed endpoint",
			text: "a# cat ibacm_addr.cfg\n" + "a-1 mlx4_0 1 default\n" + "You should add\n" +
				"10.0.0.1 mlx4_0 1 default\n",
			says: "used line 2.",
		},
	})
}

func TestPortsOfOneCard(t *testing.T) {
	port := func(name, mac string, host int) string {
		return oldPort(name, "Ethernet HWaddr "+mac, fmt.Sprint("10.0.0.", host), mask24)
	}
	ib := func(name, guid string, host int) string {
		return withLinkLocal(oldPort(name, ipoib, fmt.Sprint("10.0.0.", host), mask24), guid)
	}
	first := port("e0", "00:02:c9:00:00:10", 1)
	second := port("e1", "00:02:c9:00:00:11", 2)
	invented := port("e0", "02:00:00:00:00:10", 1)
	next := port("e1", "02:00:00:00:00:11", 2)
	checkCases(t, []textCase{
		{name: "under two headings", text: "worker0:\n" + first + "worker1:\n" + second, must: "shared-subnet"},
		{name: "the other one", text: first + "and the other one:\n" + second, must: "shared-subnet"},
		{
			name:  "two cards",
			text:  "worker0:\n" + first + "worker1:\n" + port("e1", "00:02:c9:00:00:12", 2),
			never: "shared-subnet",
		},
		{name: "invented addresses", text: invented + "This one is slow\n" + next, must: "shared-subnet"},
		{
			name:  "invented, under two headings",
			text:  "Server:\n" + invented + "Client:\n" + next,
			never: "shared-subnet",
		},
		{
			name: "in the next post",
			text: "From: Ann\n" + first + "From: Bob\nAnd e1?\nFrom: Ann\n" + second,
			must: "shared-subnet",
		},
		{
			name: "GUIDs in a row",
			text: ib("ib0", "11", 1) + "and the other one:\n" + ib("ib1", "12", 2),
			must: "shared-subnet",
		},
		{name: "after words", text: "My ifconfig: " + invented + next, must: "shared-subnet"},
		{name: "in a list", text: "1. " + invented + "2. " + next, must: "shared-subnet"},
		{name: "a bare and", text: ib("ib0", "11", 1) + "and\n" + ib("ib1", "21", 2), must: "shared-subnet"},
	})
}
