package paste

import (
	"fmt"
	"strings"
)

// These are the pieces from which the tests build their texts.
const (
	ipLoopback = "1: lo: <LOOPBACK,UP,LOWER_UP> mtu 65536 qdisc noqueue\n" +
		"    link/loopback 00:00:00:00:00:00\n" +
		"    inet 127.0.0.1/8 scope host lo\n"
	ether  = "Ethernet  HWaddr 02:00:00:00:00:01"
	ipoib  = "InfiniBand  HWaddr 80:00:00:48:FE:80:00:00:00:00:00:00:00:00:00:00:00:00:00:00"
	mask24 = "255.255.255.0"

	ifconfigWarning = "Ifconfig uses the ioctl access method to get the full address information, which limits " +
		"hardware addresses to 8 bytes. Because Infiniband address has 20 bytes, only the first 8 bytes are " +
		"displayed correctly. Ifconfig is obsolete! For replacement check ip."
	noDevice = "cma event RDMA_CM_EVENT_ADDR_ERROR, error -19\n"
	rejected = "cma event RDMA_CM_EVENT_REJECTED, error 8\n"
)

// These are hosts with two ports in one subnet.
var (
	twoPorts = ipLoopback + ipPort(2, "eth0", "10.0.0.1/24", 1, 9000) + ipPort(3, "eth1", "10.0.0.2/24", 2, 9000)
	twoIPoIB = oldPort("ib0", ipoib, "10.0.0.1", mask24) + oldPort("ib1", ipoib, "10.0.0.2", mask24)
)

// ipPort is a port as ip addr prints it.
func ipPort(index int, name, address string, mac, mtu int) string {
	const form = "%d: %s: <BROADCAST,MULTICAST,UP,LOWER_UP> mtu %d qdisc mq state UP group default qlen 1000\n" +
		"    link/ether 02:00:00:00:00:%02x brd ff:ff:ff:ff:ff:ff\n" +
		"    inet %s scope global noprefixroute %s\n"
	return fmt.Sprintf(form, index, name, mtu, mac, address, name)
}

// oldPort is a port as old ifconfig prints it.
func oldPort(name, link, address, mask string) string {
	const form = "%-9s Link encap:%s\n" +
		"          inet addr:%s  Bcast:10.255.255.255  Mask:%s\n" +
		"          UP BROADCAST RUNNING MULTICAST  MTU:1500  Metric:1\n\n"
	return fmt.Sprintf(form, name, link, address, mask)
}

// withLinkLocal gives the first oldPort an IPv6 address, made from a GUID that ends so.
func withLinkLocal(ports, guidEnd string) string {
	return strings.Replace(ports, "UP", "inet6 addr: fe80::202:c903:0:"+guidEnd+"/64 Scope:Link\nUP", 1)
}

// arpSettings is what sysctl prints for eth0 and eth1, with defaults but for arp_ignore.
func arpSettings(ignore int) string {
	var b strings.Builder
	for _, port := range []string{"all", "eth0", "eth1"} {
		fmt.Fprintf(&b, "net.ipv4.conf.%s.arp_ignore = %d\n", port, ignore)
		for _, name := range []string{"arp_announce", "arp_filter", "rp_filter"} {
			fmt.Fprintf(&b, "net.ipv4.conf.%s.%s = 0\n", port, name)
		}
	}
	return b.String()
}
