package unwrap

import (
	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"

	"github.com/arpflux/arpflux/internal/wire"
)

// These are the EtherTypes of what may stand between an Ethernet header and its packet.
const (
	typeVLAN     = wire.EtherType(layers.EthernetTypeDot1Q)
	typeQinQ     = wire.EtherType(layers.EthernetTypeQinQ)
	typeOldQinQ  = 0x9100
	typeJumboLLC = 0x8870
	// maxLLCLength is the highest number that is no EtherType, but the length of an LLC frame.
	maxLLCLength = 1500

	vlanTagLen = 4
)

// Only these two LLC and SNAP headers are followed by an EtherType (RFC 1042, IEEE 802.1H).
const (
	snapRFC1042      = "\xaa\xaa\x03\x00\x00\x00"
	snapBridgeTunnel = "\xaa\xaa\x03\x00\x00\xf8"
	snapTypeAt       = 6
	snapLen          = 8
)

func isVLANTag(typ wire.EtherType) bool {
	return typ == typeVLAN || typ == typeQinQ || typ == typeOldQinQ
}

func (u *Unwrapper) peelEthernet(b []byte) wire.Kind {
	if len(b) < wire.EthernetLen {
		return wire.KindShort
	}
	_ = u.ethernet.DecodeFromBytes(b, gopacket.NilDecodeFeedback) // It fails only on fewer bytes.
	u.link = linkKindEthernet
	// The layer's own payload ends at an LLC frame's stated length. A wrong length would then look
	// like a frame that the capture cut.
	return u.peelTags(wire.EtherType(u.ethernet.EthernetType), b[wire.EthernetLen:])
}

// peelTags passes any VLAN tags and SNAP headers at the start of b, which a header calls typ.
func (u *Unwrapper) peelTags(typ wire.EtherType, b []byte) wire.Kind {
	for {
		switch {
		case isVLANTag(typ):
			var tag layers.Dot1Q
			if err := tag.DecodeFromBytes(b, gopacket.NilDecodeFeedback); err != nil {
				return wire.KindShort
			}
			if !u.push(hop{kind: hopVLAN, id: uint32(tag.VLANIdentifier)}) {
				return wire.KindTooDeep
			}
			typ = wire.EtherType(tag.Type)
			b = b[vlanTagLen:]
		case typ <= maxLLCLength || typ == typeJumboLLC:
			if len(b) > 0 && b[0] != snapRFC1042[0] {
				return wire.KindOther
			}
			if len(b) < snapLen {
				return wire.KindShort
			}
			snap := string(b[:snapTypeAt])
			if snap != snapRFC1042 && snap != snapBridgeTunnel {
				return wire.KindOther
			}
			typ = wire.EtherType(be.Uint16(b[snapTypeAt:]))
			b = b[snapLen:]
		default:
			return u.decode(typ, b)
		}
	}
}

// decode gives a packet to the decoder, and goes on into it if it turns out to be a tunnel.
func (u *Unwrapper) decode(typ wire.EtherType, b []byte) wire.Kind {
	kind := u.decoder.Decode(typ, b, u.message)
	if kind == wire.KindND && u.message.IP.Truncated {
		return wire.KindCut // The option that names the port may be what is missing.
	}
	isIP := typ == wire.TypeIPv4 || typ == wire.TypeIPv6
	if kind == wire.KindOther && isIP {
		return u.peelTunnel()
	}
	return kind
}
