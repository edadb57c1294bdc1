package unwrap

import "github.com/arpflux/arpflux/internal/wire"

// These are the types of record in the Extensible Record Format, which ibdump writes (Endace ERF
// Types Reference Guide).
const (
	erfEthernet          = 2
	erfColorEthernet     = 11
	erfDSMColorEthernet  = 16
	erfColorHashEthernet = 20
	erfInfiniBand        = 21
	erfIPv4              = 22
	erfIPv6              = 23
	erfInfiniBandLink    = 25
	erfMeta              = 27
	erfPad               = 48
)

// These describe a record's headers.
const (
	erfTypeAt       = 8
	erfWireLenAt    = 14
	erfLen          = 16
	erfMore         = 0x80 // in a type: an extension header follows
	erfExtensionLen = 8
	erfEthernetPad  = 2
)

// peelERF reads a record. It holds the packet's length on the wire, so it may show that the packet
// was cut where the file around it does not.
func (u *Unwrapper) peelERF(b []byte) wire.Kind {
	if len(b) < erfLen {
		return wire.KindShort
	}
	recordType := b[erfTypeAt]
	wireLen := int(be.Uint16(b[erfWireLenAt:]))
	b = b[erfLen:]

	more := recordType&erfMore != 0
	for more {
		if len(b) < erfExtensionLen {
			return wire.KindShort
		}
		more = b[0]&erfMore != 0
		b = b[erfExtensionLen:]
	}

	switch recordType &^ erfMore {
	case erfEthernet, erfColorEthernet, erfDSMColorEthernet, erfColorHashEthernet:
		b = b[min(erfEthernetPad, len(b)):]
		u.cut = u.cut || wireLen > len(b)
		return u.peelEthernet(b)
	case erfInfiniBand:
		u.cut = u.cut || wireLen > len(b)
		return u.peelInfiniBand(b)
	case erfIPv4, erfIPv6:
		u.cut = u.cut || wireLen > len(b)
		return u.peelBareIP(b)
	case erfInfiniBandLink, erfMeta, erfPad:
		return wire.KindOther
	}
	return wire.KindUnsupported
}
