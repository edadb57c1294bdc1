package unwrap

import (
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/wire"
	"github.com/arpflux/arpflux/internal/wire/observe"
)

// InfiniBand Architecture Specification, 7.7, 8.3, 9.2 and 13.4; RFC 4391 section 6.
const (
	lrhLen  = 8
	grhLen  = 40
	bthLen  = 12
	dethLen = 8

	nextBTH = 2
	nextGRH = 3

	opcodeRCSendOnly = 0x04
	qpMask           = 0xffffff
	cmQP             = 1
	madOffset        = bthLen + dethLen
	cmLen            = madOffset + 256
	classCM          = 7

	firstGroupLID    = 0xc000
	defaultPartition = 0x7fff // and the mask that drops the membership bit
	ipoibHeaderLen   = 4
)

// transport sorts a packet by its base transport header, b.
func (u *Unwrapper) transport(typ wire.EtherType, payload, b []byte, cut bool) Kind {
	switch {
	case len(b) > 0 && b[0] != wire.OpcodeUDSend,
		len(b) >= 8 && be.Uint32(b[4:])&qpMask != cmQP,
		len(b) > madOffset+1 && b[madOffset+1] != classCM:
		return RDMA
	case len(b) >= cmLen:
		return u.found(CM, typ, payload)
	case cut:
		return Cut
	}
	return short
}

func (u *Unwrapper) infiniBand(b []byte) Kind {
	if len(b) < lrhLen {
		return short
	}
	u.Native, u.header, u.link = true, headerInfiniBand, b
	start := lrhLen
	if next := b[1] & 3; next == nextGRH {
		start += grhLen
	} else if next != nextBTH {
		return Other
	}
	if len(b) < start+bthLen {
		return short
	}
	bth := b[start:]
	if partition := be.Uint16(bth[2:]) & defaultPartition; partition != defaultPartition {
		u.push(hopPartition, uint32(partition))
	}
	if k := u.transport(observe.TypeInfiniBand, bth, bth, false); k != RDMA {
		return k
	}
	switch {
	case bth[0] == wire.OpcodeUDSend && be.Uint32(bth[4:])&qpMask > cmQP:
		return u.ipoib(bth[min(madOffset, len(bth)):], true)
	case bth[0] == opcodeRCSendOnly: // connected mode
		return u.ipoib(bth[bthLen:], false)
	}
	return RDMA
}

// ipoib looks for IPoIB in a send. Nothing marks it as such, so what does not parse is somebody's
// data, not a bad packet. Neighbours are only ever resolved by datagram.
func (u *Unwrapper) ipoib(b []byte, datagram bool) Kind {
	if len(b) < ipoibHeaderLen {
		if datagram && u.cut {
			return Cut
		}
		return RDMA
	}
	typ := wire.EtherType(be.Uint16(b))
	if be.Uint16(b[2:]) != 0 || (typ != wire.TypeIPv4 && typ != wire.TypeIPv6 && (typ != wire.TypeARP || !datagram)) {
		return RDMA
	}
	k := u.network(typ, b[ipoibHeaderLen:])
	if k >= ARP || (datagram && u.cut && (k == Cut || k == short)) {
		return k
	}
	return RDMA
}

func fillInfiniBand(p *observe.Packet, b []byte) {
	p.DstLID, p.SrcLID = be.Uint16(b[2:]), be.Uint16(b[6:])
	p.Broadcast = p.DstLID >= firstGroupLID
	if b[1]&3 != nextGRH {
		return
	}
	grh, bth := b[lrhLen:], b[lrhLen+grhLen:]
	var srcQP []byte
	if bth[0] == wire.OpcodeUDSend {
		srcQP = bth[bthLen+5 : bthLen+8]
	}
	p.Src, p.Dst = ipoibAddress(srcQP, grh[8:24]), ipoibAddress(bth[5:8], grh[24:40])
}

// fillIPoIB reads the header of link type 242. It names the source only if it is a GRH.
func fillIPoIB(p *observe.Packet, b []byte) {
	if b[0]>>4 == 6 {
		p.Src, p.Dst = ipoibAddress(nil, b[8:24]), ipoibAddress(nil, b[24:40])
	} else {
		p.Dst = ipoibAddress(b[21:24], b[24:40])
	}
	p.Broadcast = b[24] == 0xff
}

func ipoibAddress(qp, gid []byte) evidence.HWAddr {
	if [16]byte(gid) == [16]byte{} {
		return evidence.HWAddr{}
	}
	var b [20]byte
	copy(b[1:4], qp)
	copy(b[4:], gid)
	return evidence.HWAddrFrom(b[:])
}

// PlainData is a short cut for most of a fabric's Ethernet frames: RoCEv2 over IPv4, with one VLAN
// tag at most, that is no datagram. Where it is true, Peel would give RDMA.
func PlainData(b []byte) bool {
	const ip, udp, bth = 14, 14 + ipv4Len, 14 + ipv4Len + udpLen
	if len(b) < bth+bthLen {
		return false
	}
	h := (*[bth + 1]byte)(b)
	if be.Uint16(h[12:]) == typeVLAN {
		h = (*[bth + 1]byte)(b[4:])
	}
	return be.Uint32(h[12:])>>8 == uint32(wire.TypeIPv4)<<8|0x45 && be.Uint16(h[ip+2:]) > bth-ip &&
		be.Uint32(h[ip+6:])&0x1fff00ff == uint32(wire.ProtoUDP) && // and not a later fragment
		be.Uint16(h[udp+2:]) == wire.RoCEPort && h[bth] != wire.OpcodeUDSend
}
