// Package traffic reads the printed output of tcpdump, tshark, arping and arp-scan.
package traffic

import (
	"cmp"
	"net/netip"
	"strconv"
	"strings"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/input/paste/line"
)

// maxAddresses bounds the addresses that a reader keeps.
const maxAddresses = 16384

// Each of these patterns is one group.
const (
	hwPattern   = `((?:[[:xdigit:]]{1,2}:){19}[[:xdigit:]]{1,2}|(?:[[:xdigit:]]{1,2}:){5}[[:xdigit:]]{1,2})`
	ipPattern   = `(\d{1,3}(?:\.\d{1,3}){3})`
	ipv6Pattern = `([[:xdigit:]:]+)`
)

var interfaceFlag = line.Pattern(`\s-[a-zA-Z]*[iI] ?([^\s-]\S*)`)

// interfaceOf returns what follows -i or -I in a command, or nothing.
func interfaceOf(command string) string {
	command, _, _ = strings.Cut(command, "|")
	if m := interfaceFlag().FindStringSubmatch(command); m != nil {
		return m[1]
	}
	return ""
}

// lastAddressIn returns the last word of a command that is an IP address, which is a tool's target.
func lastAddressIn(command string) netip.Addr {
	var last netip.Addr
	for word := range strings.FieldsSeq(command) {
		last = cmp.Or(parseIP(word), last)
	}
	return last
}

// placeName names an interface of a host. Either may be unknown.
func placeName(host, port string) string { return strings.TrimSpace(host + " " + port) }

// parseIP returns the zero address for anything but an IP address.
func parseIP(s string) netip.Addr {
	address, _ := netip.ParseAddr(s)
	return address
}

// parseHW also takes the octets without leading zeros that old tools print.
func parseHW(s string) evidence.HWAddr {
	var b []byte
	for octet := range strings.SplitSeq(s, ":") {
		n, err := strconv.ParseUint(octet, 16, 8)
		if err != nil {
			return evidence.HWAddr{}
		}
		b = append(b, byte(n))
	}
	return evidence.HWAddrFrom(b)
}

// parseNumber takes digits that a pattern has matched.
func parseNumber(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }
