package format

import (
	"slices"
	"strings"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/input/paste/listing"
	"github.com/arpflux/arpflux/internal/input/paste/word"
)

// arp is arp -n, /proc/net/arp and arp -a:
//
//	192.0.2.11  ether  02:00:00:00:01:01  C  eth0
//	192.0.2.11  0x1  0x2  02:00:00:00:01:01  *  eth0
//	? (192.0.2.11) at 02:00:00:00:01:01 [ether] on eth0
//
// All three cut an IPoIB address short, so only Ethernet's is kept.
var arp = &Format{
	Kind:     listing.Neighbors,
	Tool:     "arp",
	Programs: []string{"arp"},
	Clues:    "HW ether infiniband (incomplete)",
	Lines: []Line{
		{Starts: startsARPHeading, Continues: upTo(6), Read: readHeading},
		{Starts: startsProcARP, Continues: upTo(6), Read: readProcARP},
		{Starts: startsARPRow, Continues: continuesARPRow, Read: readARPRow},
		{Starts: startsARPSentence, Continues: continuesARPSentence, Read: readARPSentence},
	},
}

// These are ARPHRD_ETHER and ARPHRD_INFINIBAND, as /proc/net/arp prints them.
const (
	procEthernet   = "0x1"
	procInfiniBand = "0x20"
)

func startsARPHeading(w []string) bool {
	switch w[0] {
	case "Address":
		return word.At(w, 1) == "HWtype"
	case "IP":
		return word.Begin(w[1:], "address", "HW", "type")
	}
	return false
}

func startsProcARP(w []string) bool {
	return len(w) > 3 && (w[1] == procEthernet || w[1] == procInfiniBand) &&
		strings.HasPrefix(w[2], "0x") && word.IsAddress(w[0])
}

func readProcARP(p *Parser, w []string) bool {
	const (
		complete  = 2 // ATF_COM
		permanent = 4 // ATF_PERM
		published = 8 // ATF_PUBL
	)
	flags, ok := parseNumber(w[2])
	if !ok || len(w) != 6 {
		return false
	}
	n := evidence.Neighbor{Port: w[5], Proxy: flags&published != 0}
	switch {
	case flags&complete == 0:
		n.State = "incomplete"
	case w[1] == procEthernet:
		n.HWAddr = parseHWAddr(w[3])
	}
	if flags&permanent != 0 {
		n.State = "permanent"
	}
	return p.addNeighbor(w[0], n)
}

func startsARPRow(w []string) bool {
	switch word.At(w, 1) {
	case "ether", "infiniband", "(incomplete)":
		// Without -n the first word is a name, and then the flags show what the line is.
		return word.IsAddress(w[0]) || (len(w) == 5 && w[3][0] == 'C')
	}
	return false
}

func continuesARPRow(w, next []string) bool {
	if w[1] == "(incomplete)" {
		return fits(3, w, next)
	}
	return fits(5, w, next)
}

func readARPRow(p *Parser, w []string) bool {
	n := evidence.Neighbor{Port: w[len(w)-1]}
	if w[1] == "(incomplete)" && len(w) == 3 {
		n.State = "incomplete"
		return p.addNeighbor(w[0], n)
	}
	if len(w) != 5 {
		return false
	}
	if w[1] == "ether" {
		n.HWAddr = parseHWAddr(w[2])
	}
	if strings.Contains(w[3], "M") {
		n.State = "permanent"
	}
	return p.addNeighbor(w[0], n)
}

func startsARPSentence(w []string) bool {
	return len(w) > 2 && w[2] == "at" && w[1][0] == '(' && word.IsAddress(strings.Trim(w[1], "()"))
}

func continuesARPSentence(w, next []string) bool {
	return word.After(w, "on") == "" && fits(9, w, next)
}

func readARPSentence(p *Parser, w []string) bool {
	n := evidence.Neighbor{Port: word.After(w, "on"), Proxy: slices.Contains(w, "PUB")}
	if n.Port == "" {
		return false
	}
	switch {
	case slices.Contains(w, "<incomplete>"):
		n.State = "incomplete"
	case slices.Contains(w, "PERM"):
		n.State = "permanent"
	}
	if slices.Contains(w, "[ether]") {
		n.HWAddr = parseHWAddr(word.After(w, "at"))
	}
	return p.addNeighbor(strings.Trim(w[1], "()"), n)
}
