package format

import (
	"strings"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/input/paste/listing"
	"github.com/arpflux/arpflux/internal/input/paste/word"
)

// ipBrief is ip -br addr and ip -br link:
//
//	eth0  UP  192.0.2.10/24 fe80::ff:fe00:100/64
//	eth0  UP  02:00:00:00:01:00 <BROADCAST,MULTICAST,UP,LOWER_UP>
var ipBrief = &Format{
	Kind:      listing.Ports,
	Tool:      "ip -br",
	Clues:     "UP UNKNOWN DOWN LOWERLAYERDOWN DORMANT",
	Lines:     []Line{{Starts: startsBriefPort, Continues: continuesBriefPort, Read: readBriefPort}},
	ParsePort: parseBriefPort,
}

// parseOperState is empty for a word that is no state of a port.
func parseOperState(s string) evidence.State {
	switch s {
	case "UP", "UNKNOWN":
		return evidence.StateUp
	case "DOWN":
		return evidence.StateDown
	case "LOWERLAYERDOWN", "DORMANT":
		return evidence.StateNoCarrier
	}
	return ""
}

func startsBriefPort(w []string) bool {
	if len(w) < 2 || parseOperState(w[1]) == "" {
		return false
	}
	name := w[0]
	return name[0] >= 'a' && !strings.HasSuffix(name, ":") && name != "state" && areBriefValues(w[2:])
}

func continuesBriefPort(_, next []string) bool {
	return areBriefValues(next) && !StartsLine(next)
}

// areBriefValues reports whether each word is one that ip -br prints after a port's state.
func areBriefValues(w []string) bool {
	for _, s := range w {
		switch {
		case word.IsAddress(s), word.LooksLikeHWAddr(s), isFlags(s):
		case s == "peer", s == "metric", word.IsNumber(s):
		case strings.Contains(s, "::") && strings.Contains(s, "/"): // a masked IPv6 address
		default:
			return false
		}
	}
	return true
}

func readBriefPort(p *Parser, w []string) bool {
	ok := p.addPort(w[0], 0, w[1:])
	p.port = nil // the line is all there is of the port
	return ok
}

func parseBriefPort(port *listing.Port, standIns *listing.StandIns) {
	port.State = parseOperState(port.Words[0])
	for w := port.Words[1:]; len(w) > 0; w = w[1:] {
		switch value := w[0]; {
		case isFlags(value):
			setFlags(port, value, ipCarrier)
			port.Partial = true // only ip link prints flags, and it shows no addresses
		case word.LooksLikeHWAddr(value):
			setBriefHWAddr(port, value)
		case len(w) > 2 && w[1] == "peer":
			_, length, _ := strings.Cut(w[2], "/")
			a := addAddress(port, standIns.Prefix(value+"/"+length))
			a.Peer = standIns.Prefix(w[2])
			w = w[2:]
		case !word.IsAddress(value):
		case isCutShort(value, standIns):
			port.Partial = true
		default:
			addAddress(port, standIns.Prefix(value))
		}
	}
}

// setBriefHWAddr also tells the link type, which ip -br does not print, from the address's length.
func setBriefHWAddr(port *listing.Port, text string) {
	port.HWAddr = parseHWAddr(text)
	switch len(text) + 1 {
	case 20 * len("00:"):
		port.Link = evidence.LinkInfiniBand
	case 6 * len("00:"):
		port.Link = evidence.LinkEthernet
	}
}

// isCutShort reports whether an address has lost its length, or a digit of it as "/2" has.
func isCutShort(address string, standIns *listing.StandIns) bool {
	if !strings.Contains(address, "/") {
		return true
	}
	return !strings.Contains(address, ":") && standIns.Prefix(address).Bits() < 4
}
