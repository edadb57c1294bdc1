package paste

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

func TestExcerptsChangeNothing(t *testing.T) {
	mixed := fileText(t, fixtures+"ethernet-and-ipoib-one-subnet.txt")
	healthy, silent := fileText(t, fixtures+"source-routed-healthy.txt"), fileText(t, fixtures+"arp-filter-without-rules.txt")
	const routes = "10.44.0.0 0.0.0.0 255.255.0.0 U 0 0 0 eno1\n10.44.0.0 0.0.0.0 255.255.0.0 U 0 0 0 ib0\n"
	const stranger = "From: Zed\nz# ip -br a\nib0 UP 10.44.8.101/16\nz# ip -br a\nib0 UP 10.46.8.101/16\n"
	checkCases(t, []threadCase{
		{"quoted routes", mixed + quoted(routes), "wrong-neighbor", "-", "", "host 3"},
		{"routes quoted with no marks", mixed + "Post by Ann\n" + routes, "wrong-neighbor", "-", "", "host 3"},
		{"some rules", healthy + "Post by Ann\n[root@st2 ~]# ip rule\n32764: from 10.20.0.22 lookup 101\n", "-", "shared-subnet", "", "change"},
		{"rules cut in a word", silent + "[root@st1 ~]# ip rule\n0: from all lookup local\n32766: from all lookup m", "silent-port", "-", "", "change"},
		{"a stranger renumbers", "From: Ann\n" + mixed + stranger, "wrong-neighbor@10.44.8.101", "-", "", ""},
		{"a proposed command", twoIPoIB + quoted("sysctl -w net.ipv4.conf.all.arp_ignore=1\nnet.ipv4.conf.ib0.arp_ignore=1\n"), "shared-subnet", "-", "proposal", "host 2"},
		{"a list of defaults", twoPorts + "The defaults are\n" + arpSettings(0), "shared-subnet", "arp-flux", "", ""},
		{"a quoted patch", "Subject: Re: [PATCH] Find it\n" + quoted(noDevice), "-", "non-rdma-route", "description of a patch", ""},
	})
}

func TestPortsOfOneCard(t *testing.T) {
	port := func(name, mac string, host int) string {
		return oldPort(name, "Ethernet HWaddr "+mac, fmt.Sprint("10.0.0.", host), mask24)
	}
	ib := func(name, guid string, host int) string {
		return strings.Replace(oldPort(name, ipoib, fmt.Sprint("10.0.0.", host), mask24), "UP", "inet6 addr: fe80::202:c903:0:"+guid+"/64 Scope:Link\nUP", 1)
	}
	first, second := port("e0", "00:02:c9:00:00:10", 1), port("e1", "00:02:c9:00:00:11", 2)
	invented, next := port("e0", "02:00:00:00:00:10", 1), port("e1", "02:00:00:00:00:11", 2)
	checkCases(t, []threadCase{
		{"under two headings", "worker0:\n" + first + "worker1:\n" + second, "shared-subnet", "-", "", ""},
		{"the other one", first + "and the other one:\n" + second, "shared-subnet", "-", "", ""},
		{"two cards", "worker0:\n" + first + "worker1:\n" + port("e1", "00:02:c9:00:00:12", 2), "-", "shared-subnet", "", ""},
		{"invented addresses", invented + "This one is slow\n" + next, "shared-subnet", "-", "", ""},
		{"invented, under two headings", "Server:\n" + invented + "Client:\n" + next, "-", "shared-subnet", "", ""},
		{"in the next post", "From: Ann\n" + first + "From: Bob\nAnd e1?\nFrom: Ann\n" + second, "shared-subnet", "-", "", ""},
		{"GUIDs in a row", ib("ib0", "11", 1) + "and the other one:\n" + ib("ib1", "12", 2), "shared-subnet", "-", "", ""},
		{"after words", "My ifconfig: " + invented + next, "shared-subnet", "-", "", ""},
		{"in a list", "1. " + invented + "2. " + next, "shared-subnet", "-", "", ""},
		{"a bare and", ib("ib0", "11", 1) + "and\n" + ib("ib1", "21", 2), "shared-subnet", "-", "", ""},
	})
}

func TestWhichCommandFailed(t *testing.T) {
	const failed = "udaddy: event: RDMA_CM_EVENT_ADDR_ERROR, error: -19\n"
	checkCases(t, []threadCase{
		{"wrapped after an option", "$ udaddy -s\n10.0.0.9\n" + failed, "non-rdma-route@10.0.0.9", "-", "", ""},
		{"wrapped before one", "$ udaddy -b 10.0.0.1\n-s 10.0.0.9\n" + failed, "non-rdma-route@10.0.0.9", "-", "", ""},
		{"in a sentence", "When I run `udaddy -s 10.0.0.9` on the client I get:\n" + failed, "non-rdma-route@10.0.0.9", "-", "", ""},
		{"a wrap that lost its quoting", quoted("$ udaddy -s 10.0.0.9\n[1,0]<stdout> 10:15:02.100211 udaddy: event: RDMA_CM_EVENT_ADDR_ERROR,\n") + "error: -19\n",
			"non-rdma-route@10.0.0.9", "-", "", ""},
		{"a run that ended well", "$ udaddy -s 10.0.0.9\nreturn status 0\nThe next gives\n" + failed, "non-rdma-route", "-", "", "10.0.0.9"},
	})
}

func TestTrackerJSON(t *testing.T) {
	post := func(key, login, body string) string {
		text, _ := json.Marshal(body)
		return fmt.Sprintf(`{"%s": {"login": %q, "id": 7}, "assignee": {"login": "bot"}, "labels": [], "body": %s}`, key, login, text)
	}
	ports, settings := "$ ip a\n"+twoPorts, "$ sysctl -a\n"+arpSettings(0)
	checkCases(t, []threadCase{
		{"the API", post("user", "ann", ports) + "\n[" + post("user", "ann", settings) + "]", "arp-flux", "-", "not of the JSON", ""},
		{"two authors", `{"comments": [` + post("author", "ann", ports) + "," + post("author", "bob", settings) + "]}", "shared-subnet", "arp-flux", "", ""},
		{"a title", `{"body": "", "title": "RDMA_CM_EVENT_ADDR_ERROR (-19)"}`, "non-rdma-route", "-", "", ""},
		{"cut short", "[" + post("user", "ann", ports) + `, {"body": "And th`, "shared-subnet", "-", "", ""},
		{"text after it", post("user", "ann", ports) + "\nIt says\n" + noDevice, "shared-subnet non-rdma-route", "-", "", ""},
	})
}
