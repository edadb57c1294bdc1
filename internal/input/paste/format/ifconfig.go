package format

import (
	"slices"
	"strconv"
	"strings"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/input/paste/listing"
	"github.com/arpflux/arpflux/internal/input/paste/word"
)

// ifconfig is the tool of that name, new and old:
//
//	eth0: flags=4163<UP,BROADCAST,RUNNING,MULTICAST>  mtu 1500
//	        inet 192.0.2.10  netmask 255.255.255.0  broadcast 192.0.2.255
//
//	eth0      Link encap:Ethernet  HWaddr 02:00:00:00:01:00
//	          inet addr:192.0.2.10  Bcast:192.0.2.255  Mask:255.255.255.0
//	          UP BROADCAST RUNNING MULTICAST  MTU:1500  Metric:1
var ifconfig = &Format{
	Kind:      listing.Ports,
	Tool:      listing.Ifconfig,
	Clues:     "encap:",
	Lines:     []Line{{Starts: startsIfconfigPort, Read: readIfconfigPort}},
	Detail:    readPortDetail,
	ParsePort: parseIfconfigPort,
}

func startsIfconfigPort(w []string) bool {
	if len(w) > 1 && strings.HasPrefix(w[1], "flags=") {
		return strings.HasSuffix(w[0], ":") && (strings.Contains(w[1], "<") || word.At(w, 2) == "mtu")
	}
	return len(w) > 2 && w[1] == "Link" && strings.HasPrefix(w[2], "encap:")
}

func readIfconfigPort(p *Parser, w []string) bool {
	return p.addPort(strings.TrimSuffix(w[0], ":"), 0, w[1:])
}

func parseIfconfigPort(port *listing.Port, standIns *listing.StandIns) {
	w := port.Words
	address := ""          // an IPv4 address whose netmask is yet to come
	pastAddresses := false // a word has come that ifconfig prints after them
	for i, each := range w {
		next := word.At(w, i+1)
		key, value, _ := strings.Cut(each, ":") // the old form joins the two
		switch {
		case strings.HasPrefix(each, "flags="):
			setFlags(port, nameFlags(each), ifconfigCarrier)
		case key == "encap" && value != "":
			port.Link = parseLink(value)
		case key == "encap", each == "ether", each == "infiniband":
			port.Link = parseLink(each)
			port.HWAddr = parseHWAddr(next)
			pastAddresses = true
		case each == "HWaddr", each == "unspec":
			setIfconfigHWAddr(port, next)
		case each == "inet":
			address = strings.TrimPrefix(next, "addr:")
			if address == "" {
				address = word.At(w, i+2)
			}
		case each == "netmask" && address != "":
			addAddress(port, standIns.WithNetmask(address, next))
			address = ""
		case key == "Mask" && address != "":
			addAddress(port, standIns.WithNetmask(address, value))
			address = ""
		case each == "inet6":
			addIfconfigIPv6(port, w[i+1:], standIns)
		case each == "mtu" && word.At(w, i+2) != "": // a number that ends the text may have lost digits
			port.MTU, _ = strconv.Atoi(next)
		case key == "MTU":
			setOldFlags(port, w[:i])
			pastAddresses = true
			if next != "" {
				port.MTU, _ = strconv.Atoi(value)
			}
		case each == "txqueuelen":
			pastAddresses = true
		}
	}
	// ifconfig gets only the first bytes of an IPoIB address from the kernel.
	if port.HWAddr.IsInfiniBand() {
		port.HWAddr = evidence.HWAddr{}
	}
	if address != "" || !pastAddresses {
		port.Partial = true
	}
}

// setIfconfigHWAddr also tells IPoIB, which some versions call UNSPEC, by the GID after four bytes.
func setIfconfigHWAddr(port *listing.Port, text string) {
	switch {
	case port.Link == evidence.LinkEthernet:
		port.HWAddr = parseHWAddr(text)
	case word.LooksLikeHWAddr(text) && strings.EqualFold(text[12:14]+text[15:17], "fe80"):
		port.Link = evidence.LinkInfiniBand
	}
}

// addIfconfigIPv6 reads "fe80::1 prefixlen 64" or "addr: fe80::1/64".
func addIfconfigIPv6(port *listing.Port, w []string, standIns *listing.StandIns) {
	text := word.At(w, 0) + "/" + word.At(w, 2)
	if word.At(w, 0) == "addr:" {
		text = word.At(w, 1)
	}
	if prefix := standIns.Prefix(text); prefix.IsValid() {
		addAddress(port, prefix)
	}
}

// setOldFlags reads the words in capitals that end w.
func setOldFlags(port *listing.Port, w []string) {
	from := len(w)
	for from > 0 && word.IsMadeOf(w[from-1], "ABCDEFGHIJKLMNOPQRSTUVWXYZ") {
		from--
	}
	if from < len(w) {
		setFlags(port, strings.Join(w[from:], ","), ifconfigCarrier)
	}
}

// flagBits has the values of linux/if.h for the flags that matter.
var flagBits = map[string]uint32{"UP": 0x1, "RUNNING": 0x40, "NOARP": 0x80, "MASTER": 0x400, "SLAVE": 0x800}

// nameFlags restores the names after flags=N, for when a web page took <...> for a tag.
func nameFlags(flags string) string {
	bits, ok := parseNumber(strings.TrimPrefix(flags, "flags="))
	if !ok {
		return flags
	}
	var names []string
	for name, bit := range flagBits {
		if bits&bit != 0 {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return strings.Join(names, ",")
}
