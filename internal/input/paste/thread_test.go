package paste

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"
)

// TestThreads has what long threads, and the archives that keep them, do to a report.
func TestThreads(t *testing.T) {
	const (
		show  = "[root@a ~]# ip -br a\nlo UNKNOWN 127.0.0.1/8\neth0 UP 10.0.0.1/24\neth1 UP 10.0.0.2/24\n"
		table = "Destination Gateway Genmask Flags Metric Ref Use Iface\n"
		ib1   = "10.0.0.0 0.0.0.0 255.255.255.0 U 0 0 0 ib1\n"
		link  = "10.0.0.0/24 dev eth0 proto kernel scope link src 10.0.0.1\n" +
			"10.0.0.0/24 dev eth1 proto kernel scope link src 10.0.0.2\n"
		rules = "0: from all lookup local\n32766: from all lookup main\n32767: from all lookup default\n"
	)
	zeros := arpSettings(0)
	host := show + "[root@a ~]# ip r; ip rule\n" + link + rules
	fluxing := host + "[root@a ~]# sysctl -a\n" + zeros
	mixed := fixture(t, "ethernet-and-ipoib-one-subnet.txt")
	unheaded := regexp.MustCompile(`(?m)^\w+ box$`).ReplaceAllString(mixed, "")
	checkCases(t, []textCase{
		{
			name:  "repeat cut in a route",
			text:  fluxing + "From: me\n[root@a ~]# ip r\n10.0.0.0/24 dev et",
			must:  "arp-flux wrong-egress",
			omits: "change",
		},
		{
			name: "a peer's port changes",
			text: mixed + "ops@blade2:~$ ip -br a show ib0\nib0 UP 10.45.0.2/16\n",
			must: "wrong-neighbor@10.44.8.101",
		},
		{
			name: "file with a long head",
			text: host + "[root@a ~]# cat /etc/sysctl.conf\n" + strings.Repeat("# A remark\nvm.swappiness = 1\n", 5) +
				zeros,
			must:  "shared-subnet",
			never: "arp-flux",
		},
		{
			name:  "another's settings",
			text:  host + "For comparison, my own has\n" + zeros,
			must:  "shared-subnet",
			never: "arp-flux",
		},
		{
			name: "starred user",
			text: strings.ReplaceAll(unheaded, "ops@", "***@"),
			must: "non-rdma-route@10.44.8.101",
			says: "blade2 has it at",
		},
		{
			name: "spelled at",
			text: strings.ReplaceAll(unheaded, "ops@", "ops at "),
			must: "non-rdma-route@10.44.8.101",
			says: "blade2 has it at",
		},
		{
			name:  "hidden host",
			text:  regexp.MustCompile(`ops@blade\d`).ReplaceAllString(unheaded, "[email protected]"),
			must:  "non-rdma-route@10.44.8.101",
			says:  "leaves by eno1",
			omits: "host 3",
		},
		{
			name:  "crossed out host",
			text:  regexp.MustCompile(`blade\d`).ReplaceAllString(unheaded, "xxxxxx"),
			must:  "wrong-neighbor@10.44.8.101",
			says:  "host 2 (line 25) has it at",
			omits: "xxx",
		},
		{
			name: "run together",
			text: "a# ip a 2: e0: <BROADCAST,UP,LOWER_UP> mtu 1500 link/ether 02:00:00:00:00:01 " +
				"inet 10.0.0.1/24 scope global e0 " +
				"3: e1: <BROADCAST,UP,LOWER_UP> mtu 1500 link/ether 02:00:00:00:00:02 " +
				"inet 10.0.0.2/24 scope global e1\n",
			must: "shared-subnet@10.0.0.2",
		},
		{
			name: "wrapped pane",
			text: "a@n1:~# udaddy │a@n2:~# udaddy -s 10.0.0.1\n" + "│udaddy: event: RDMA_CM_EVENT_ADDR_ERROR,\n" +
				"error: -19\n" + "│test complete\n",
			must: "non-rdma-route@10.0.0.1",
		},
		{
			name: "member of a bond",
			text: "a# ifconfig\n" + "bond0 Link encap:Ethernet HWaddr 02:00:00:00:00:01\n" +
				"inet addr:10.0.0.1 Mask:255.255.255.0\n" + "UP RUNNING MASTER MTU:1500 Metric:1\n" +
				"eth1 Link encap:Ethernet HWaddr 02:00:00:00:00:02\n" + "UP RUNNING SLAVE MTU:1500 Metric:1\n" +
				"b# arp -n\n" + "10.0.0.1 ether 02:00:00:00:00:02 C eth0\n",
			never: "wrong-neighbor",
		},
		{
			name: "the next port",
			text: "ib0 UP 10.0.0.1/24\nand the second port:\nib1 UP 10.0.0.2/24\n",
			must: "shared-subnet@10.0.0.2",
		},
		{
			name:  "the next host's port",
			text:  "ib0 UP 10.0.0.1/24\nand the second port of the client:\nib1 UP 10.0.0.2/24\n",
			never: "shared-subnet",
		},
		{
			name:  "route alone",
			text:  table + strings.Replace(ib1, "ib1", "ib0", 1) + ib1,
			must:  "shared-subnet",
			never: "arp-flux",
		},
		{
			name: "zeroconf routes",
			text: table + "169.254.0.0 0.0.0.0 255.255.0.0 U 1002 0 0 ib0\n" +
				"169.254.0.0 0.0.0.0 255.255.0.0 U 1003 0 0 ib1\n",
			never: "shared-subnet",
		},
		{name: "ip route alone", text: link, must: "shared-subnet@10.0.0.2", never: "arp-flux"},
		{
			name: "talk of patches",
			text: "Handle DAT_CONNECTION_EVENT_NON_PEER_REJECTED in the consumer.\n" +
				"It also documents the local protection error.\n",
			never: "cm-rejected local-protection-error",
		},
		{
			name: "ibacm asked for an empty path",
			text: "1.0: acm_client_resolve_resp: client 0, status 0x6\n" + "1.0: acm_svr_resolve_path: client 0\n" +
				"1.0: acm_get_ep: notice - could not find SLID(0) DLID(0)\n" +
				"1.0: acm_svr_resolve_path: notice - unknown local end point\n" +
				"1.0: acm_client_resolve_resp: client 0, status 0x7\n",
			never: "ibacm-unknown-source",
		},
		{
			name: "wrapped ibacm log",
			text: "1.0: acm_svr_resolve_dest: src\n" + "10.0.0.5\n" + "1.0: acm_get_ep: notice - could not find\n" +
				"10.0.0.5\n" + "1.0: acm_svr_resolve_dest: notice - unknown local\nend point\n",
			must: "ibacm-unknown-source@10.0.0.5",
		},
		{
			name: "ibacm's only live port",
			text: fixture(t, "ibacm-unknown-source.txt") +
				"io5 ~ $ ibstat\nCA 'mlx4_0'\nPort 1:\nState: Down\nPort 2:\nState: Active\n",
			must:  "ibacm-unknown-source@10.7.1.5",
			says:  "10.7.1.5 mlx4_0 2 default",
			omits: "DEVICE",
		},
	})
}

func TestTheLocalTableShowsThatAllAreListed(t *testing.T) {
	const text = "10.0.0.0/24 dev eth0 proto kernel scope link src 10.0.0.1\n" +
		"local 10.0.0.1 dev eth0 table local proto kernel scope host src 10.0.0.1\n"
	if h := mustRead(t, text).Hosts[0]; !h.Read.Routes {
		t.Errorf("got %+v", h.Read)
	}
}

func TestExcerptsChangeNothing(t *testing.T) {
	mixed := fixture(t, "ethernet-and-ipoib-one-subnet.txt")
	healthy := fixture(t, "source-routed-healthy.txt")
	silent := fixture(t, "arp-filter-without-rules.txt")
	const routes = "10.44.0.0 0.0.0.0 255.255.0.0 U 0 0 0 eno1\n10.44.0.0 0.0.0.0 255.255.0.0 U 0 0 0 ib0\n"
	const stranger = "From: Zed\nz# ip -br a\nib0 UP 10.44.8.101/16\nz# ip -br a\nib0 UP 10.46.8.101/16\n"
	checkCases(t, []textCase{
		{name: "quoted routes", text: mixed + quoted(routes), must: "wrong-neighbor", omits: "host 3"},
		{
			name:  "routes quoted with no marks",
			text:  mixed + "Post by Ann\n" + routes,
			must:  "wrong-neighbor",
			omits: "host 3",
		},
		{
			name:  "some rules",
			text:  healthy + "Post by Ann\n[root@st2 ~]# ip rule\n32764: from 10.20.0.22 lookup 101\n",
			never: "shared-subnet",
			omits: "change",
		},
		{
			name:  "rules cut in a word",
			text:  silent + "[root@st1 ~]# ip rule\n0: from all lookup local\n32766: from all lookup m",
			must:  "silent-port",
			omits: "change",
		},
		{
			name: "a stranger renumbers",
			text: "From: Ann\n" + mixed + stranger,
			must: "wrong-neighbor@10.44.8.101",
		},
		{
			name:  "a proposed command",
			text:  twoIPoIB + quoted("sysctl -w net.ipv4.conf.all.arp_ignore=1\nnet.ipv4.conf.ib0.arp_ignore=1\n"),
			must:  "shared-subnet",
			says:  "proposal",
			omits: "host 2",
		},
		{
			name:  "a list of defaults",
			text:  twoPorts + "The defaults are\n" + arpSettings(0),
			must:  "shared-subnet",
			never: "arp-flux",
		},
		{
			name:  "a quoted patch",
			text:  "Subject: Re: [PATCH] Find it\n" + quoted(noDevice),
			never: "non-rdma-route",
			says:  "description of a patch",
		},
	})
}

func TestGitHubJSON(t *testing.T) {
	post := func(key, login, body string) string {
		text, _ := json.Marshal(body)
		const form = `{"%s": {"login": %q, "id": 7}, "assignee": {"login": "bot"}, "labels": [], "body": %s}`
		return fmt.Sprintf(form, key, login, text)
	}
	ports := "$ ip a\n" + twoPorts
	settings := "$ sysctl -a\n" + arpSettings(0)
	checkCases(t, []textCase{
		{
			name: "the API",
			text: post("user", "ann", ports) + "\n[" + post("user", "ann", settings) + "]",
			must: "arp-flux",
			says: "not of the JSON",
		},
		{
			name:  "two authors",
			text:  `{"comments": [` + post("author", "ann", ports) + "," + post("author", "bob", settings) + "]}",
			must:  "shared-subnet",
			never: "arp-flux",
		},
		{
			name: "a title",
			text: `{"body": "", "title": "RDMA_CM_EVENT_ADDR_ERROR (-19)"}`,
			must: "non-rdma-route",
		},
		{name: "cut short", text: "[" + post("user", "ann", ports) + `, {"body": "And th`, must: "shared-subnet"},
		{
			name: "text after it",
			text: post("user", "ann", ports) + "\nIt says\n" + noDevice,
			must: "shared-subnet non-rdma-route",
		},
	})
}
