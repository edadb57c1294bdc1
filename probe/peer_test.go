package probe

import (
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/wire"
)

// sentFrame is an Ethernet frame of the prober's, as a fake peer reads it.
type sentFrame struct {
	to     evidence.HWAddr
	packet []byte // what follows the link header

	isARP  bool
	isCM   bool
	isEcho bool
	arp    wire.ARP
	ip     wire.IP
	cm     wire.CM
}

func readSent(frame []byte) sentFrame {
	f := sentFrame{to: evidence.HWAddrFrom(frame[:6]), packet: frame[wire.EthernetLen:]}
	f.arp, f.isARP = wire.ParseARP(f.packet)
	f.ip, _ = wire.ParseIP(f.packet)
	f.isEcho = f.ip.Proto == wire.ProtoICMP
	udp, _ := wire.ParseUDP(f.ip.Payload)
	f.cm, f.isCM = wire.ParseCM(udp.Payload)
	return f
}

func (f sentFrame) isCMForB() bool { return f.isCM && f.ip.Dst == addrB }

// arpReply is the message by which a port answers a request.
func arpReply(request wire.ARP, from evidence.HWAddr) []byte {
	reply := wire.ARP{
		Reply:    true,
		SenderHW: from,
		Sender:   request.Target,
		TargetHW: request.SenderHW,
		Target:   request.Sender,
	}
	return reply.Marshal()
}

// answer is the frame by which a port answers an ARP request or a CM question.
func (f sentFrame) answer(from evidence.HWAddr) []byte {
	if f.isARP {
		return wire.Ethernet(proberMAC, from, wire.TypeARP, arpReply(f.arp, from))
	}
	return wire.Ethernet(proberMAC, from, wire.TypeIPv4, wire.SIDRReply(f.ip.Dst, f.ip.Src, f.cm))
}

// unreachable is the ICMP error by which a port without RoCE meets a CM question.
func (f sentFrame) unreachable(from evidence.HWAddr) []byte {
	portUnreachable := append([]byte{3, 3, 0, 0, 0, 0, 0, 0}, f.packet...)
	packet := wire.IP{Src: f.ip.Dst, Dst: f.ip.Src, Proto: wire.ProtoICMP, TTL: 64, Payload: portUnreachable}
	return wire.Ethernet(proberMAC, from, wire.TypeIPv4, packet.Marshal())
}

// healthyHost has both addresses on portA.
func healthyHost(frame []byte) [][]byte {
	f := readSent(frame)
	if f.isARP || f.isCM {
		return [][]byte{f.answer(portA)}
	}
	return nil
}

// ignoringCM is healthyHost, except that the first n CM questions about addrB get no answer.
func ignoringCM(n int) peer {
	return func(frame []byte) [][]byte {
		if readSent(frame).isCMForB() && n > 0 {
			n--
			return nil
		}
		return healthyHost(frame)
	}
}
