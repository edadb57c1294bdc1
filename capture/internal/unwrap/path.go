package unwrap

import (
	"bytes"
	"fmt"
	"net/netip"
)

// hop is one VLAN, partition or tunnel around a packet.
type hop struct {
	kind hopKind
	id   uint32
	// ends tell GRE tunnels apart. VXLAN and Geneve have many ends to one segment, so keep none.
	ends [2][16]byte
}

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

// maxPaths bounds the cache of worded paths.
const maxPaths = 8192

func (u *Unwrapper) push(kind hopKind, id uint32) bool {
	if u.depth == MaxDepth {
		return false
	}
	u.hops[u.depth] = hop{kind: kind, id: id}
	u.depth++
	return true
}

// setEnds takes an IP header. Both directions of a tunnel get the same ends; a mirror has only one.
func (h *hop) setEnds(ip []byte) {
	if ip[0]>>4 == 4 {
		h.ends = [2][16]byte{netip.AddrFrom4([4]byte(ip[12:])).As16(), netip.AddrFrom4([4]byte(ip[16:])).As16()}
	} else {
		h.ends = [2][16]byte{[16]byte(ip[8:]), [16]byte(ip[24:])}
	}
	if h.kind != hopERSPAN && bytes.Compare(h.ends[0][:], h.ends[1][:]) > 0 {
		h.ends[0], h.ends[1] = h.ends[1], h.ends[0]
	}
}

func (h *hop) String() string {
	a, b := netip.AddrFrom16(h.ends[0]).Unmap(), netip.AddrFrom16(h.ends[1]).Unmap()
	switch h.kind {
	case hopVLAN:
		return fmt.Sprintf("vlan %d", h.id)
	case hopPartition:
		return fmt.Sprintf("pkey %#04x", h.id|0x8000)
	case hopVXLAN:
		return fmt.Sprintf("vxlan %d", h.id)
	case hopGeneve:
		return fmt.Sprintf("geneve %d", h.id)
	case hopGRE:
		return fmt.Sprintf("gre %s-%s", a, b)
	case hopKeyedGRE:
		return fmt.Sprintf("gre %s-%s key %d", a, b, h.id)
	case hopERSPAN:
		return fmt.Sprintf("erspan %d from %s", h.id, a)
	}
	return ""
}

// path is Packet's Path and Carrier.
type path struct {
	text    string
	carrier int
}

func (u *Unwrapper) path() path {
	if u.depth == 0 {
		return path{}
	}
	clear(u.hops[u.depth:])
	p, ok := u.paths[u.hops]
	if ok {
		return p
	}
	for _, h := range u.hops[:u.depth] {
		if h.kind == hopVLAN && h.id == 0 { // which only carries a priority, as RoCE's often does
			continue
		}
		if p.text != "" {
			if p.carrier == len(p.text) {
				p.carrier++
			}
			p.text += "/"
		}
		if h.kind == hopVXLAN || h.kind == hopGeneve {
			p.carrier = len(p.text)
		}
		if p.text += h.String(); h.kind == hopERSPAN {
			p.carrier = len(p.text)
		}
	}
	if u.paths == nil || len(u.paths) == maxPaths {
		u.paths = map[[MaxDepth]hop]path{}
	}
	u.paths[u.hops] = p
	return p
}
