package wire

import (
	"encoding/binary"
	"net/netip"
)

// ProbeService is the service ID that we ask for. A first byte of 2 marks a locally
// administered ID, so no rdma_cm listener can have it, and the kernel counts up from zero when
// it assigns such IDs. The rest spells "arpflux".
const ProbeService = 0x02_61_72_70_66_6c_75_78

const (
	sidrUnsupported = 1
	entropyBase     = 0xc000 // RoCEv2 source ports start here
)

// SourcePort is the UDP source port that we send transaction tid from: its low 14 bits. An ICMP
// error is not sure to quote more of a question than that.
func SourcePort(tid uint64) uint16 { return entropyBase | uint16(tid) }

// SIDRRequest builds the IP packet of a SIDR_REQ for ProbeService. It is the only CM question
// that this package can build: unlike a REQ or DREQ it can neither wake a service nor match a
// connection. Its TTL is 1, so that a proxy cannot pass it on and seem to be the owner.
func SIDRRequest(src, dst netip.Addr, tid uint64) []byte {
	body := make([]byte, madLen-madHeaderLen)
	be.PutUint32(body, uint32(tid))
	be.PutUint16(body[4:], defaultPKey)
	be.PutUint64(body[8:], ProbeService)
	return cmPacket(IP{Src: src, Dst: dst, TTL: 1}, AttrSIDRReq, tid, body)
}

// SIDRReply builds the IP packet with which a kernel says that nobody listens for request.
func SIDRReply(src, dst netip.Addr, request CM) []byte {
	body := make([]byte, madLen-madHeaderLen)
	be.PutUint32(body, request.LocalID)
	body[4] = sidrUnsupported
	be.PutUint64(body[12:], request.ServiceID)
	return cmPacket(IP{Src: src, Dst: dst, TTL: 64}, AttrSIDRRep, request.TID, body)
}

func cmPacket(ip IP, attr Attr, tid uint64, body []byte) []byte {
	udp := make([]byte, udpLen+madOffset+madLen+icrcLen)
	be.PutUint16(udp, SourcePort(tid))
	be.PutUint16(udp[2:], RoCEPort)
	be.PutUint16(udp[4:], uint16(len(udp)))

	bth := udp[udpLen:]
	bth[0] = OpcodeUDSend
	be.PutUint16(bth[2:], defaultPKey)
	be.PutUint32(bth[4:], cmQP)
	be.PutUint32(bth[bthLen:], cmQKey)
	be.PutUint32(bth[bthLen+4:], cmQP)

	mad := bth[madOffset:]
	mad[0], mad[1], mad[2], mad[3] = 1, classCM, 2, methodSend
	be.PutUint64(mad[8:], tid)
	be.PutUint16(bth[AttrOffset:], uint16(attr))
	copy(mad[madHeaderLen:], body)

	ip.Proto, ip.Payload = ProtoUDP, udp
	packet := ip.Marshal()
	crc, _ := ICRC(packet)
	binary.LittleEndian.PutUint32(packet[len(packet)-icrcLen:], crc)
	if ip.Src.Is6() { // where a UDP checksum is not optional for a host without RoCE
		udp = packet[ipv6Len:]
		sum := checksum6(ip.Src, ip.Dst, ProtoUDP, udp)
		if sum == 0 {
			sum = 0xffff
		}
		be.PutUint16(udp[6:], sum)
	}
	return packet
}
