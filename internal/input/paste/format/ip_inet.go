package format

import (
	"slices"
	"strings"

	"github.com/arpflux/arpflux/internal/input/paste/line"
	"github.com/arpflux/arpflux/internal/input/paste/listing"
	"github.com/arpflux/arpflux/internal/input/paste/word"
)

// ipInet is the address lines of ip addr without their headings, as grep leaves them:
//
//	inet 192.0.2.10/24 scope global eth0
//
// It has no Lines, since under its port's heading such a line is a detail of ipAddress.
var ipInet = &Format{
	Kind:      listing.Ports,
	Tool:      listing.IPInet,
	Detail:    readPortDetail,
	ParsePort: parseIPPort,
}

// IsAddressLine reports whether the words are an address line of ip addr that names its port.
func IsAddressLine(w []string) bool {
	return portOfAddressLine(w) != ""
}

// portOfAddressLine gives the port that an address line names at its end. It is empty for other lines.
func portOfAddressLine(w []string) string {
	if w[0] != "inet" || len(w) < 5 || !word.IsAddress(w[1]) || !slices.Contains(w[:len(w)-2], "scope") {
		return ""
	}
	label := w[len(w)-1]
	if addressFlags.Has(label) || !word.IsPortName(label) {
		return ""
	}
	name, _, _ := strings.Cut(label, ":")
	return name
}

// unheadedPort gives the port of an address line, unless the line is under that port's heading.
func (p *Parser) unheadedPort(w []string) string {
	name := portOfAddressLine(w)
	if name == "" || p.port == nil {
		return name
	}
	// Under a heading, the name may have been cut short.
	isCutShort := p.Listing.Tool != listing.IPInet && strings.HasPrefix(p.port.Name, name) && !p.seen[name]
	if p.port.Name == name || isCutShort {
		return ""
	}
	return name
}

// readUnheadedPort reads such a line. The missing heading shows that lines were left out.
func (p *Parser) readUnheadedPort(r line.Row, name string, w []string) bool {
	if p.Listing != nil && p.Listing.Kind == listing.Ports {
		p.Listing.Cut = true
	}
	p.begin(ipInet, r)
	p.Listing.Cut = true
	return p.addPort(strings.Clone(name), 0, word.Clone(w))
}
