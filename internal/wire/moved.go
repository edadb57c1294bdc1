package wire

import (
	"github.com/arpflux/arpflux/capture/roce"
	"github.com/arpflux/arpflux/internal/wire/timing"
)

// These names stay until their callers use packages roce and timing.
const (
	SameFrame    = timing.SameFrame
	Patience     = timing.Patience
	RoCEPort     = roce.UDPPort
	OpcodeUDSend = 0x64
	AttrSIDRReq  = roce.AttrSIDRReq
	AttrSIDRRep  = roce.AttrSIDRRep
)

// ValidICRC is roce.ValidICRC.
func ValidICRC(packet []byte) bool { return roce.ValidICRC(packet) }
