package paste

import (
	"fmt"
	"strings"
	"testing"

	"github.com/arpflux/arpflux/diagnose"
)

// verdictCase is a text, its verdict, and what its report must hold.
type verdictCase struct {
	textCase
	verdict diagnose.Verdict
}

func checkVerdicts(t *testing.T, cases []verdictCase) {
	for _, c := range cases {
		checkCases(t, []textCase{c.textCase})
		if r := diagnose.Judge(mustRead(t, c.text)); r.Verdict != c.verdict {
			t.Errorf("%s: got %s, want %s: %q", c.name, r.Verdict, c.verdict, r.Coverage.Untested)
		}
	}
}

func TestOneAddressOnTwoHosts(t *testing.T) {
	port := func(name, address string, mac int) string { return ipPort(2, name, address, mac, 1500) }
	first := port("net1", "10.78.0.2/24", 1)
	second := port("net1", "10.78.0.2/24", 2)
	on := func(form, a, b string) string {
		return fmt.Sprintf(form+"\n", "pod-a") + a + fmt.Sprintf(form+"\n", "pod-b") + b
	}
	const (
		kubectl = "$ kubectl exec %s -- ip a"
		prompt  = "root@%s:/# ip a"
		brief   = "eth0 UP 10.78.0.2/24\n"
	)
	var cases []textCase
	for _, form := range []string{
		kubectl, prompt, "me@n1:~$ kubectl exec -it --namespace ml %s -c main -- sh -c 'ip a'",
		"$ oc rsh %s ip a", "$ oc -n ml exec pod/%s -- ip a", "# docker exec %s ip a", "$ sudo podman exec -it %s ip a",
		"# crictl exec -i %s ip a", "n1# ip netns exec %s ip a", "n1# ip -n %s a", "# nsenter --net=/run/netns/%s ip a",
		"$ ssh %s ip a",
	} {
		cases = append(cases, textCase{name: form, text: on(form, first, second), must: "duplicate-ip@10.78.0.2"})
	}
	for name, text := range map[string]string{
		"headings":             "Server:\n" + first + "Client:\n" + second,
		"brief, by prompts":    on(prompt, brief, brief),
		"brief, attached":      on(kubectl, "net1@if5 UP 10.78.0.2/24\n", "net1@if5 UP 10.78.0.2/24\n"),
		"brief, another port":  on(kubectl, "eth9 UP 10.244.1.5/24\n"+brief, "eth9 UP 10.244.2.7/24\n"+brief),
		"a pod's only address": on(kubectl, port("eth0", "10.78.0.2/32", 1), port("eth0", "10.78.0.2/32", 2)),
	} {
		cases = append(cases, textCase{name: name, text: text, must: "duplicate-ip@10.78.0.2", omits: "with :"})
	}
	both := func(name, address string) string { return on(prompt, port(name, address, 1), port(name, address, 2)) }
	for name, text := range map[string]string{
		"shown twice":        strings.ReplaceAll(on(kubectl, first, first), "pod-b", "pod-a"),
		"restarted":          strings.ReplaceAll(on(kubectl, first, second), "pod-b", "pod-a"),
		"replaced":           on(kubectl, first+"$ kubectl delete pod pod-a\n", second),
		"replaced, in prose": on(kubectl, first+"After the pod was recreated:\n", second),
		"moved":              on(prompt, first+"root@pod-a:/# ip a del 10.78.0.2/24 dev net1\n", second),
		"host networking":    on(kubectl, twoPorts, twoPorts),
		"the same, brief":    on(kubectl, brief+"eth1 UP 10.79.0.2/24\n", brief+"eth1 UP 10.79.0.2/24\n"),
		"docker0":            both("docker0", "172.17.0.1/16"),
		"behind docker0":     both("eth0", "172.17.0.2/16"),
		"a private bridge":   both("mgmt0", "10.255.0.1/24"),
		"a service address":  both("kube-ipvs0", "10.96.0.1/32"),
		"a BMC":              both("enp0s20f0u1u6", "16.1.15.2/30"),
		"a standby port":     on(prompt, brief, "eth0 DOWN 10.78.0.2/24\n"),
		"two writers":        "From: Ann\n" + on(kubectl, first+"From: Bob\n", second),
	} {
		cases = append(cases, textCase{name: name, text: text, never: "duplicate-ip", omits: "shown twice"})
	}
	checkCases(t, append(cases,
		textCase{name: "nothing tells", text: on(kubectl, brief, brief), never: "duplicate-ip", says: "shown twice"},
		textCase{name: "no names", text: first + second, never: "duplicate-ip", says: "shown twice"},
		textCase{
			name:  "floating",
			text:  on(prompt, "eth0 UP 10.0.0.1/24 10.0.0.9/32\n", "eth0 UP 10.0.0.2/24 10.0.0.9/32\n"),
			never: "duplicate-ip",
			says:  "floating address",
		},
	))
}

func TestErrorsAreHeldAgainstTheFacts(t *testing.T) {
	const (
		onePort = "c# ip -br a\nlo UNKNOWN 127.0.0.1/8\neth0 UP 10.0.0.1/24\n"
		netdev  = "c# ibdev2netdev\nmlx5_4 port 1 ==> eth0 (Up)\n"
		rping   = "c# rping -c -a 10.0.0.7\n"
		timeout = "cma event RDMA_CM_EVENT_ADDR_ERROR, error -110\n"
		route   = "c# ip r\n10.0.0.0/24 dev eth0 proto kernel scope link src 10.0.0.1\n"
	)
	var cases []verdictCase
	for name, text := range map[string]string{
		"ibdev2netdev": onePort + netdev + rping,
		"rdma link":    onePort + "c# rdma link\nlink rxe0/1 state ACTIVE physical_state LINK_UP netdev eth0\n" + rping,
		"show_gids": onePort + "c# show_gids\n" +
			"mlx5_0 1 3 0000:0000:0000:0000:0000:ffff:0a00:0001 10.0.0.1 v2 eth0\n" + rping,
		"ibstat":       onePort + "c# ibstat\nCA 'mlx5_0'\nPort 1:\nState: Active\nLink layer: Ethernet\n" + rping,
		"a route":      onePort + route + netdev + rping,
		"a routed one": onePort + netdev + "c# rping -c -a 10.9.0.7\n",
		"no address":   onePort + netdev + "c# ./job\n",
		"a second net": onePort + "eth1 UP 10.244.0.5/24\n" + netdev + rping,
		"no prompts":   strings.ReplaceAll(onePort+netdev+rping, "c# ", ""),
	} {
		c := textCase{name: name, text: text + noDevice, never: "non-rdma-route", says: "no GID for its address"}
		cases = append(cases, verdictCase{c, diagnose.VerdictInconclusive})
	}
	checkVerdicts(t, cases)
	checkCases(t, []textCase{
		{
			name: "the way is another port",
			text: onePort + "eth1 UP 10.1.0.1/24\n" + netdev + "c# rping -c -a 10.1.0.7\n" + noDevice,
			must: "non-rdma-route@10.1.0.7",
		},
		{
			name: "the device is another host's",
			text: onePort + netdev + "d# rping -c -a 10.0.0.7\n" + noDevice,
			must: "non-rdma-route@10.0.0.7",
		},
		{
			name:  "a neighbour that answers",
			text:  rping + timeout + "c# ip n\n10.0.0.7 dev eth0 lladdr 02:00:00:00:00:07 REACHABLE\n",
			never: "no-answer",
			says:  "reachable neighbour",
		},
		{name: "one that does not", text: rping + timeout + "c# ip n\n10.0.0.7 dev eth0 FAILED\n", must: "no-answer"},
		{
			name:  "a mismatch with one port",
			text:  onePort + netdev + "c# dtest\naccept: port mismatch(2!=1)\n",
			never: "cm-port-mismatch",
			says:  "only one RDMA port",
		},
		{
			name: "protection with one device",
			text: onePort + "eth1 UP 10.1.0.1/24\n" + netdev + rping + "cq completion failed status 4\n",
			must: "local-protection-error",
			says: "not shown with two",
		},
	})
}

func TestWhatWasReadAndNotUsed(t *testing.T) {
	healthy := "a# ip a\n" + twoPorts + "a# ip r; ip rule\ndefault via 10.0.0.254 dev eth0\n" +
		"10.0.0.0/24 dev eth0 proto kernel scope link src 10.0.0.1\n" +
		"10.0.0.0/24 dev eth1 proto kernel scope link src 10.0.0.2\n" +
		"0: from all lookup local\n32766: from all lookup main\n32767: from all lookup default\n" +
		"a# sysctl -a\n" + arpSettings(1)
	entry := func(host, mac int) string {
		return fmt.Sprintf("10.0.0.%d dev eth0 lladdr 02:00:00:00:09:%02d STALE\n", host, mac)
	}
	ping := func(port string, received int) string {
		return fmt.Sprintf("a# ping -I %s 10.0.0.7\n4 packets transmitted, %d received, %d%% packet loss, time 3ms\n",
			port, received, 100-25*received)
	}
	const (
		ok   = diagnose.VerdictOK
		open = diagnose.VerdictInconclusive
		link = "a# rdma link\nlink mlx5_0/1 state ACTIVE physical_state LINK_UP netdev eth0\n"
		down = " state DOWN physical_state DISABLED netdev "
	)
	var cases []verdictCase
	for _, c := range []struct {
		name, more string
		verdict    diagnose.Verdict
		says       string
	}{
		{"nothing", "", ok, ""},
		{"a router", "a# ip n\n" + entry(254, 1) + entry(253, 1), ok, "its router"},
		{
			"a second shared address", "a# ip n\n" + entry(254, 1) + entry(253, 1) + entry(7, 2) + entry(8, 2) + entry(9, 2),
			open, "and 10.0.0.9",
		},
		{"distinct neighbours", "a# ip n\n" + entry(7, 1) + entry(8, 2), ok, ""},
		{"a failed entry", "a# ip n\n10.0.0.7 dev eth1 FAILED\n", open, "no ARP reply for 10.0.0.7"},
		{"failed on one rail", "a# ip n\n10.0.0.7 dev eth1 FAILED\n" + entry(7, 1), ok, "no ARP reply"},
		{"a failed ping", ping("eth0", 0), open, "to 10.0.0.7 lost 4 of 4"},
		{"a ping that recovers", ping("eth0", 0) + ping("eth0", 4), ok, "lost 4 of 4"},
		{"another port's ping", ping("eth1", 0) + ping("eth0", 4), open, "lost 4 of 4"},
		{"an interrupted ping", ping("eth0", 3), ok, ""},
		{"unreachable", "a# ping 10.0.0.7\nFrom 10.0.0.1 icmp_seq=1 Destination Host Unreachable\n", open, "ping from a"},
		{"no device", "a# ibv_devinfo\nNo IB devices found\n", open, "finds no RDMA device"},
		{"a port in use is down", link + "link mlx5_1/1" + down + "eth1\n", open, "mlx5_1/1"},
		{
			"a spare port is down",
			link + "link mlx5_1/1 state ACTIVE physical_state LINK_UP netdev eth1\nlink mlx5_2/1" + down + "lo\n",
			ok, "mlx5_2/1",
		},
		{"a value in a file", "a# cat /etc/sysctl.conf\nnet.ipv4.conf.all.accept_local = 1\n", ok, "only a file shows"},
		{"nobody's settings", "And this morning:\n" + arpSettings(0), open, "whose the settings"},
		{"flushed requests", "a# rping -s\ncq completion failed status 5\n", ok, "flushed"},
	} {
		cases = append(cases, verdictCase{textCase{name: c.name, text: healthy + c.more, says: c.says}, c.verdict})
	}
	checkVerdicts(t, cases)
}
