package format

import (
	"strconv"
	"strings"

	"github.com/arpflux/arpflux/evidence"
)

// parseNumber reads decimal, or hexadecimal after 0x.
func parseNumber(s string) (uint32, bool) {
	n, err := strconv.ParseUint(s, 0, 32)
	return uint32(n), err == nil
}

// parseHWAddr is zero for an address that is masked, or cut short and padded as old tools do for IPoIB.
func parseHWAddr(s string) evidence.HWAddr {
	hw, err := evidence.ParseHWAddr(s)
	if err != nil || !hw.IsUnicast() {
		return evidence.HWAddr{}
	}
	if hw.IsInfiniBand() && [6]byte(hw.Bytes()[14:]) == [6]byte{} {
		return evidence.HWAddr{}
	}
	return hw
}

var scopes = map[string]evidence.Scope{
	"global":   0,
	"universe": 0,
	"site":     200,
	"link":     evidence.ScopeLink,
	"host":     evidence.ScopeHost,
	"nowhere":  255,
}

func parseScope(s string) (evidence.Scope, bool) {
	if n, err := strconv.ParseUint(s, 10, 8); err == nil {
		return evidence.Scope(n), true
	}
	scope, ok := scopes[s]
	return scope, ok
}

// parseTOS is never 0, since ip prints no TOS of 0 and may print another by a name that we do not know.
func parseTOS(s string) uint8 {
	tos, _ := parseNumber(s)
	return max(uint8(tos), 1)
}

// parseLink reads a link type as any of the tools spells it. It is empty for one that we do not know.
func parseLink(s string) evidence.Link {
	switch strings.ToLower(s) {
	case "ether", "ethernet":
		return evidence.LinkEthernet
	case "infiniband", "[32]":
		return evidence.LinkInfiniBand
	case "loopback", "loop", "local":
		return evidence.LinkLoopback
	case "none", "ipip", "sit", "gre", "tunnel6", "ppp":
		return evidence.LinkOther
	}
	return ""
}

// parseRDMAState reads an RDMA port's state as any of the tools spells it. It is empty if unknown.
func parseRDMAState(s string) evidence.State {
	switch strings.TrimPrefix(strings.ToUpper(strings.Trim(s, "()")), "PORT_") {
	case "ACTIVE", "UP":
		return evidence.StateUp
	case "DOWN":
		return evidence.StateDown
	case "INIT", "INITIALIZING", "ARMED":
		return evidence.StateNoCarrier
	}
	return ""
}
