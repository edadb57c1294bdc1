package unwrap

import (
	"fmt"
	"net/netip"
	"strings"
)

// hop is one VLAN, partition or tunnel around a packet.
type hop struct {
	kind hopKind
	id   uint32 // the VLAN, partition, virtual network, key or mirror session
	// ends tell GRE tunnels apart. VXLAN and Geneve have many ends to one segment, and leave them
	// zero. They are bytes so that the garbage collector need not look at a hop.
	ends [2][16]byte
}

// hopKind says how to read and word the other fields of a hop.
type hopKind uint32

const (
	hopVLAN hopKind = iota + 1
	hopPartition
	hopVXLAN
	hopGeneve
	hopGRE
	hopKeyedGRE
	hopERSPAN
)

func (h hop) String() string {
	first := netip.AddrFrom16(h.ends[0]).Unmap()
	second := netip.AddrFrom16(h.ends[1]).Unmap()
	switch h.kind {
	case hopVLAN:
		return fmt.Sprintf("vlan %d", h.id)
	case hopPartition:
		return fmt.Sprintf("pkey %#04x", h.id|pkeyMember)
	case hopVXLAN:
		return fmt.Sprintf("vxlan %d", h.id)
	case hopGeneve:
		return fmt.Sprintf("geneve %d", h.id)
	case hopGRE:
		return fmt.Sprintf("gre %s-%s", first, second)
	case hopKeyedGRE:
		return fmt.Sprintf("gre %s-%s key %d", first, second, h.id)
	case hopERSPAN:
		return fmt.Sprintf("erspan %d from %s", h.id, first)
	}
	return ""
}

// push adds a hop inside the others, and reports whether MaxDepth allows it.
func (u *Unwrapper) push(h hop) bool {
	if u.depth == MaxDepth {
		return false
	}
	u.hops[u.depth] = h
	u.depth++
	return true
}

// path is a list of hops in words. Its fields are the Path and Carrier of an observe.Packet.
type path struct {
	text    string
	carrier int
}

// maxPaths bounds the cache of worded paths.
const maxPaths = 8192

// path returns the last frame's path.
func (u *Unwrapper) path() path {
	if u.depth == 0 {
		return path{}
	}
	clear(u.hops[u.depth:])
	if known, ok := u.paths[u.hops]; ok {
		return known
	}
	if u.paths == nil || len(u.paths) == maxPaths {
		u.paths = map[[MaxDepth]hop]path{}
	}
	worded := wordPath(u.hops[:u.depth])
	u.paths[u.hops] = worded
	return worded
}

func wordPath(hops []hop) path {
	var words []string
	carriers := 0 // how many of the words are for hops that only carried the frame
	for _, h := range hops {
		switch {
		case h.kind == hopVLAN && h.id == 0:
			continue // The tag only carries a priority, as RoCE's often does.
		case h.kind == hopVXLAN, h.kind == hopGeneve:
			carriers = len(words)
		case h.kind == hopERSPAN:
			carriers = len(words) + 1
		}
		words = append(words, h.String())
	}
	text := strings.Join(words, "/")
	segment := strings.Join(words[carriers:], "/")
	return path{text: text, carrier: len(text) - len(segment)}
}
