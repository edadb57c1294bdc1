package probe

import (
	"golang.org/x/net/bpf"

	"github.com/arpflux/arpflux/internal/wire"
)

// snapLen holds a CM frame, and an ICMP error that quotes one.
const snapLen = 640

// filter keeps a busy port's traffic in the kernel. It passes what this port receives of ARP and
// neighbour discovery, of ICMP that could be a reaction, and of SIDR replies.
// Offsets count from the network header,
// so that they hold on any link.
func filter() ([]bpf.RawInstruction, error) {
	const (
		network   = 0xfff00000 // SKF_NET_OFF
		otherHost = 3          // PACKET_OTHERHOST; outgoing frames are higher still
		udpLen    = 8
	)
	keep, drop := bpf.RetConstant{Val: snapLen}, bpf.RetConstant{}
	type program = []bpf.Instruction
	// when runs body, which must return, if the loaded value is v.
	when := func(v uint32, body ...bpf.Instruction) program {
		return append(program{bpf.JumpIf{Cond: bpf.JumpEqual, Val: v, SkipFalse: uint8(len(body))}}, body...)
	}
	join := func(parts ...program) (all program) {
		for _, p := range parts {
			all = append(all, p...)
		}
		return all
	}
	load := func(offset uint32, size int) program { // from the transport header
		return program{bpf.LoadIndirect{Off: network + offset, Size: size}}
	}
	need := func(v uint32) program {
		return program{bpf.JumpIf{Cond: bpf.JumpEqual, Val: v, SkipTrue: 1}, drop}
	}

	sidrReply := join(
		load(2, 2), need(wire.RoCEPort),
		load(udpLen, 1), need(wire.OpcodeUDSend),
		load(udpLen+wire.AttrOffset, 2), need(uint32(wire.AttrSIDRRep)), program{keep},
	)
	icmp := join(load(0, 1), when(0, keep), when(3, keep), when(11, keep), program{drop})
	ipv4 := join(
		program{bpf.LoadMemShift{Off: network}, bpf.LoadAbsolute{Off: network + 9, Size: 1}},
		when(uint32(wire.ProtoUDP), sidrReply...), when(uint32(wire.ProtoICMP), icmp...), program{drop},
	)
	icmp6 := join(load(0, 1), when(1, keep), when(3, keep), when(129, keep), when(135, keep), when(136, keep), program{drop})
	ipv6 := join(
		program{bpf.LoadConstant{Dst: bpf.RegX, Val: 40}, bpf.LoadAbsolute{Off: network + 6, Size: 1}},
		when(uint32(wire.ProtoUDP), sidrReply...), when(uint32(wire.ProtoICMPv6), icmp6...), program{drop},
	)
	return bpf.Assemble(join(
		program{
			bpf.LoadExtension{Num: bpf.ExtType},
			bpf.JumpIf{Cond: bpf.JumpLessThan, Val: otherHost, SkipTrue: 1}, drop,
			bpf.LoadExtension{Num: bpf.ExtVLANTagPresent},
		},
		// A tagged frame belongs to a VLAN above this port, unless the tag only sets a priority.
		program{
			bpf.JumpIf{Cond: bpf.JumpEqual, Val: 0, SkipTrue: 3},
			bpf.LoadExtension{Num: bpf.ExtVLANTag},
			bpf.JumpIf{Cond: bpf.JumpBitsNotSet, Val: 0x0fff, SkipTrue: 1}, drop,
			bpf.LoadExtension{Num: bpf.ExtProto},
		},
		when(uint32(wire.TypeARP), keep), when(uint32(wire.TypeIPv4), ipv4...), when(uint32(wire.TypeIPv6), ipv6...),
		program{drop},
	))
}
