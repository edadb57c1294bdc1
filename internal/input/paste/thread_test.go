package paste

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/internal/testlab"
)

// threadCase is a text, the findings that it must and must not give, and words that the report says and omits.
type threadCase struct{ name, text, must, never, says, omits string }

func checkCases(t *testing.T, cases []threadCase) {
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			ev := mustRead(t, c.text)
			testlab.CheckFindings(t, findings(ev), c.must, c.never)
			r := diagnose.Judge(ev)
			words := slices.Concat(r.Notes, r.Coverage.Untested)
			for _, f := range r.Findings {
				words = append(append(words, f.Host, f.Summary), f.Evidence...)
			}
			for _, a := range r.Advice {
				words = append(append(words, a.Where+": "+a.Why), a.Commands...)
			}
			if all := strings.Join(words, "\n"); !strings.Contains(all, c.says) || c.omits != "" && strings.Contains(all, c.omits) {
				t.Errorf("want %q and not %q in:\n%s", c.says, c.omits, all)
			}
		})
	}
}

// TestThreads has what long threads, and the archives that keep them, do to a report.
func TestThreads(t *testing.T) {
	const (
		show  = "[root@a ~]# ip -br a\nlo UNKNOWN 127.0.0.1/8\neth0 UP 10.0.0.1/24\neth1 UP 10.0.0.2/24\n"
		table = "Destination Gateway Genmask Flags Metric Ref Use Iface\n"
		ib1   = "10.0.0.0 0.0.0.0 255.255.255.0 U 0 0 0 ib1\n"
		link  = "10.0.0.0/24 dev eth0 proto kernel scope link src 10.0.0.1\n10.0.0.0/24 dev eth1 proto kernel scope link src 10.0.0.2\n"
		rules = "0: from all lookup local\n32766: from all lookup main\n32767: from all lookup default\n"
	)
	zeros := arpSettings(0)
	host := show + "[root@a ~]# ip r; ip rule\n" + link + rules
	fluxing := host + "[root@a ~]# sysctl -a\n" + zeros
	mixed := fileText(t, fixtures+"ethernet-and-ipoib-one-subnet.txt")
	unheaded := regexp.MustCompile(`(?m)^\w+ box$`).ReplaceAllString(mixed, "")
	checkCases(t, []threadCase{
		{"repeat cut in a route", fluxing + "From: me\n[root@a ~]# ip r\n10.0.0.0/24 dev et", "arp-flux wrong-egress", "-", "", "change"},
		{"a peer's port changes", mixed + "ops@blade2:~$ ip -br a show ib0\nib0 UP 10.45.0.2/16\n", "wrong-neighbor@10.44.8.101", "-", "", ""},
		{"file with a long head", host + "[root@a ~]# cat /etc/sysctl.conf\n" + strings.Repeat("# A remark\nvm.swappiness = 1\n", 5) + zeros, "shared-subnet", "arp-flux", "", ""},
		{"another's settings", host + "For comparison, my own has\n" + zeros, "shared-subnet", "arp-flux", "", ""},
		{"starred user", strings.ReplaceAll(unheaded, "ops@", "***@"), "non-rdma-route@10.44.8.101", "-", "blade2 has it at", ""},
		{"spelled at", strings.ReplaceAll(unheaded, "ops@", "ops at "), "non-rdma-route@10.44.8.101", "-", "blade2 has it at", ""},
		{"hidden host", regexp.MustCompile(`ops@blade\d`).ReplaceAllString(unheaded, "[email protected]"), "non-rdma-route@10.44.8.101", "-", "leaves by eno1", "host 3"},
		{"crossed out host", regexp.MustCompile(`blade\d`).ReplaceAllString(unheaded, "xxxxxx"), "wrong-neighbor@10.44.8.101", "-", "host 2 (line 25) has it at", "xxx"},
		{"run together", "a# ip a 2: e0: <BROADCAST,UP,LOWER_UP> mtu 1500 link/ether 02:00:00:00:00:01 inet 10.0.0.1/24 scope global e0 " +
			"3: e1: <BROADCAST,UP,LOWER_UP> mtu 1500 link/ether 02:00:00:00:00:02 inet 10.0.0.2/24 scope global e1\n", "shared-subnet@10.0.0.2", "-", "", ""},
		{"wrapped pane", "a@n1:~# udaddy │a@n2:~# udaddy -s 10.0.0.1\n│udaddy: event: RDMA_CM_EVENT_ADDR_ERROR,\nerror: -19\n│test complete\n",
			"non-rdma-route@10.0.0.1", "-", "", ""},
		{"member of a bond", "a# ifconfig\nbond0 Link encap:Ethernet HWaddr 02:00:00:00:00:01\ninet addr:10.0.0.1 Mask:255.255.255.0\nUP RUNNING MASTER MTU:1500 Metric:1\n" +
			"eth1 Link encap:Ethernet HWaddr 02:00:00:00:00:02\nUP RUNNING SLAVE MTU:1500 Metric:1\nb# arp -n\n10.0.0.1 ether 02:00:00:00:00:02 C eth0\n", "-", "wrong-neighbor", "", ""},
		{"the next port", "ib0 UP 10.0.0.1/24\nand the second port:\nib1 UP 10.0.0.2/24\n", "shared-subnet@10.0.0.2", "-", "", ""},
		{"the next host's port", "ib0 UP 10.0.0.1/24\nand the second port of the client:\nib1 UP 10.0.0.2/24\n", "-", "shared-subnet", "", ""},
		{"route alone", table + strings.Replace(ib1, "ib1", "ib0", 1) + ib1, "shared-subnet", "arp-flux", "", ""},
		{"zeroconf routes", table + "169.254.0.0 0.0.0.0 255.255.0.0 U 1002 0 0 ib0\n169.254.0.0 0.0.0.0 255.255.0.0 U 1003 0 0 ib1\n", "-", "shared-subnet", "", ""},
		{"ip route alone", link, "shared-subnet@10.0.0.2", "arp-flux", "", ""},
		{"talk of patches", "Handle DAT_CONNECTION_EVENT_NON_PEER_REJECTED in the consumer.\nIt also documents the local protection error.\n",
			"-", "cm-rejected local-protection-error", "", ""},
		{"ibacm asked for an empty path", "1.0: acm_client_resolve_resp: client 0, status 0x6\n1.0: acm_svr_resolve_path: client 0\n" +
			"1.0: acm_get_ep: notice - could not find SLID(0) DLID(0)\n1.0: acm_svr_resolve_path: notice - unknown local end point\n" +
			"1.0: acm_client_resolve_resp: client 0, status 0x7\n", "-", "ibacm-unknown-source", "", ""},
		{"wrapped ibacm log", "1.0: acm_svr_resolve_dest: src\n10.0.0.5\n1.0: acm_get_ep: notice - could not find\n10.0.0.5\n" +
			"1.0: acm_svr_resolve_dest: notice - unknown local\nend point\n", "ibacm-unknown-source@10.0.0.5", "-", "", ""},
		{"ibacm's only live port", fileText(t, fixtures+"ibacm-unknown-source.txt") + "io5 ~ $ ibstat\nCA 'mlx4_0'\nPort 1:\nState: Down\nPort 2:\nState: Active\n",
			"ibacm-unknown-source@10.7.1.5", "-", "10.7.1.5 mlx4_0 2 default", "DEVICE"},
	})
	if h := mustRead(t, link+"local 10.0.0.1 dev eth0 table local proto kernel scope host src 10.0.0.1\n").Hosts[0]; !h.Read.Routes {
		t.Errorf("all tables, with no prompt: %+v", h.Read)
	}
}

func TestCheckSize(t *testing.T) {
	if CheckSize(maxBytes) != nil || !errors.Is(CheckSize(maxBytes+1), errTooLong) {
		t.Error("the limit is not at maxBytes")
	}
}

// arpSettings is what sysctl prints for eth0 and eth1, with defaults but for arp_ignore.
func arpSettings(ignore int) (text string) {
	for _, port := range []string{"all", "eth0", "eth1"} {
		text += fmt.Sprintf("net.ipv4.conf.%s.arp_ignore = %d\n", port, ignore)
		for _, name := range []string{"arp_announce", "arp_filter", "rp_filter"} {
			text += "net.ipv4.conf." + port + "." + name + " = 0\n"
		}
	}
	return text
}
