package format

import (
	"github.com/arpflux/arpflux/internal/input/paste/listing"
	"github.com/arpflux/arpflux/internal/input/paste/word"
)

// ibacmAddresses is ibacm_addr.cfg, whose lines have a name or an address, a device, a port and a partition:
//
//	192.0.2.10 mlx4_0 1 default
var ibacmAddresses = &Format{
	Kind:  listing.Endpoints,
	Lines: []Line{{Starts: startsEndpoint, Read: readEndpoint}},
}

func startsEndpoint(w []string) bool {
	if len(w) != 4 || w[0][0] == '#' {
		return false
	}
	isPort := len(w[2]) == 1 && word.IsNumber(w[2])
	return isPort && w[1][0] >= 'a' && word.HasDigit(w[1]) && isPartition(w[3])
}

// isPartition reports whether s is "default" or a key such as ffff or 0x8001. Digits alone could be anything.
func isPartition(s string) bool {
	if s == "default" {
		return true
	}
	return len(s) >= 4 && len(s) <= 6 && word.IsMadeOf(s, "0123456789abcdefABCDEFx") && !word.IsNumber(s)
}

func readEndpoint(p *Parser, w []string) bool {
	name := w[0]
	if a := p.standIns.Address(name); a.IsValid() {
		name = a.String()
	}
	p.addEndpoint(name, w[1], w[2])
	return true
}
