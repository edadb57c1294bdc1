package paste

import (
	"testing"

	"github.com/arpflux/arpflux/diagnose"
)

// Each text is a host that reads ok, with one line or command more.
func TestOneSignAgainstAHealthyHost(t *testing.T) {
	const (
		ok   = diagnose.VerdictOK
		open = diagnose.VerdictInconclusive

		arping = "a# arping -D -I eth0 10.0.0.1\nARPING 10.0.0.1 from 0.0.0.0 eth0\n"
		routeN = "a# route -n\nKernel IP routing table\nDestination Gateway Genmask Flags Metric Ref Use Iface\n"
	)
	settings := "a# sysctl -a | grep -E 'all|eth0'\n" + conf(0, 0, "all", "eth0")
	ports := ipLoopback + ipPort(2, "eth0", "10.0.0.1/24", 1, 1500)
	host := settings + "a# ip a\n" + ports
	listedBy := func(command string) string { return "a# " + command + "\n" + ports + settings }
	var cases []verdictCase
	add := func(name, text string, want diagnose.Verdict, says string) {
		cases = append(cases, verdictCase{textCase{name: name, text: text, says: says}, want})
	}
	add("nothing more", host, ok, "")
	add("a question", host+"... any ideas?\n", ok, "")
	add("an aside", host+"(this is the new node)\n", ok, "")
	for _, mark := range []string{
		"[Message clipped]  View entire message", "(rest of the output cut)", "[trimmed]", "<output elided>",
		"(other ports left out)", "Connection to a closed by remote host.", "[1]+  Stopped    ip a | less",
	} {
		add(mark, host+mark+"\n", open, "the rest of the ports of a")
	}
	for _, command := range []string{
		"ip a s lo; ip a s eth0", "for p in lo eth0; do ip a s $p; done", "ip a | grep -m8 .", "ip a | head -8",
	} {
		add(command, listedBy(command), open, "the rest of the ports of a")
	}
	add("head cut nothing", listedBy("ip a | head -n 100"), ok, "")

	add("ip link has a port more", host+"a# ip -br l\neth1 UP 02:00:00:00:00:02 <BROADCAST,UP>\n", open, "names eth1")
	add("the last route has", host+routeN+"10.0.0.0 0.0.0.0 255.255.255.0 U 0 0 0 eth1\n", open, "names eth1")
	add("arping has", host+"a# arping -I eth1 10.0.0.9\nARPING 10.0.0.9 from 10.0.0.2 eth1\n"+
		"Unicast reply from 10.0.0.9 [02:00:00:00:09:09]  0.7ms\n", open, "names eth1")

	add("an address is added", host+"a# ip addr add 10.0.0.2/24 dev eth1\n", open, "adds an address")
	add("and listed", host+"a# ip addr add 10.0.0.1/24 dev eth0\na# ip a\n"+ports, ok, "")
	add("a link is changed", host+"a# ip link set eth0 up\n", ok, "")

	add("a stranger has the address", host+arping+"Unicast reply from 10.0.0.1 [02:00:00:00:09:09]  0.7ms\n",
		open, "who 02:00:00:00:09:09 is")
	add("nobody has", host+arping+"Received 0 response(s)\n", ok, "")
	add("fping fails", host+"a# fping 10.0.0.8 10.0.0.9\n10.0.0.9 is unreachable\n", open, "to 10.0.0.9 failed")
	checkVerdicts(t, cases)
}

func TestWritesThatDoNotHold(t *testing.T) {
	const (
		key   = "net.ipv4.conf.all.arp_ignore"
		write = "sysctl -w " + key + "=1\n" + key + " = 1\n"
		saved = "a# echo " + key + "=1 >> /etc/sysctl.conf\n"
	)
	flux := "a# ip a\n" + twoPorts + "a# sysctl -a | grep arp\n" + conf(0, 0, "all", "eth0", "eth1")
	var cases []verdictCase
	for text, want := range map[string]diagnose.Verdict{
		"a# " + write:             diagnose.VerdictOK,
		"a# unshare -rn " + write: diagnose.VerdictFault,
		"a# docker run --rm --privileged alpine " + write:                     diagnose.VerdictFault,
		"a# docker run --network host --privileged alpine " + write:           diagnose.VerdictOK,
		"a# " + write + "a# reboot\n":                                         diagnose.VerdictInconclusive,
		"a# " + write + "a# shutdown -r now\n":                                diagnose.VerdictInconclusive,
		"a# " + write + saved + "a# reboot\n":                                 diagnose.VerdictOK,
		"a# " + write + "a# reboot\na# sysctl " + key + "\n" + key + " = 1\n": diagnose.VerdictOK,
	} {
		cases = append(cases, verdictCase{textCase{name: text, text: flux + text}, want})
	}
	checkVerdicts(t, cases)
}
