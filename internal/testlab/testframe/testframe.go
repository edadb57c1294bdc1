// Package testframe builds frames and capture files for tests. It writes RDMA headers and files
// byte by byte, so that it shares no mistake with the code that reads them. Package unwrap checks
// its output against tshark.
//
// A test names a port by a number, from which MAC and Addr give its addresses.
package testframe

import (
	"encoding/binary"
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/capture/roce"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/wire"
)

var (
	be = binary.BigEndian
	le = binary.LittleEndian
)

// MAC returns the hardware address of port n.
func MAC(n int) evidence.HWAddr {
	return evidence.HWAddrFrom([]byte{2, 0, 0, 0, byte(n >> 8), byte(n)})
}

// Addr returns the address of port n.
func Addr(n int) netip.Addr { return netip.AddrFrom4([4]byte{198, 18, byte(n >> 8), byte(n)}) }

// Request builds one port's broadcast for the address of another.
func Request(from, to int) []byte {
	a := wire.ARP{SenderHW: MAC(from), Sender: Addr(from), Target: Addr(to)}
	return wire.Ethernet(wire.Broadcast, MAC(from), wire.TypeARP, a.Marshal())
}

// Reply builds one port's answer to another.
func Reply(from, to int) []byte {
	a := wire.ARP{Reply: true, SenderHW: MAC(from), Sender: Addr(from), TargetHW: MAC(to), Target: Addr(to)}
	return wire.Ethernet(MAC(to), MAC(from), wire.TypeARP, a.Marshal())
}

// IPv4 builds a frame between two ports.
func IPv4(from, to int, proto wire.Proto, payload ...[]byte) []byte {
	ip := wire.IP{Src: Addr(from), Dst: Addr(to), Proto: proto, TTL: 64, Payload: slices.Concat(payload...)}
	return wire.Ethernet(MAC(to), MAC(from), wire.TypeIPv4, ip.Marshal())
}

// UDP builds a datagram to a port, without a checksum.
func UDP(port uint16, payload ...[]byte) []byte {
	body := slices.Concat(payload...)
	header := make([]byte, 8)
	be.PutUint16(header, 0xc000)
	be.PutUint16(header[2:], port)
	be.PutUint16(header[4:], uint16(len(header)+len(body)))
	return append(header, body...)
}

// RoCE builds a RoCEv2 frame between two ports.
func RoCE(from, to int, transport []byte) []byte {
	return IPv4(from, to, wire.ProtoUDP, UDP(roce.UDPPort, transport))
}

// Transport builds a base transport header, a body, and an ICRC of zero.
func Transport(opcode roce.Opcode, qp uint32, body ...[]byte) []byte {
	header := make([]byte, 12)
	header[0] = byte(opcode)
	be.PutUint16(header[2:], roce.DefaultPKey)
	be.PutUint32(header[4:], qp)
	return slices.Concat(header, slices.Concat(body...), make([]byte, 4))
}

// MAD builds a CM message around the start of its body, from the base transport header on.
func MAD(attribute roce.Attribute, tid uint64, body []byte) []byte {
	deth := []byte{0x80, 1, 0, 0, 0, 0, 0, 1}
	mad := make([]byte, 256)
	copy(mad, []byte{roce.MADBaseVersion, roce.ClassCM, roce.ClassVersionCM, roce.MethodSend})
	be.PutUint64(mad[8:], tid)
	be.PutUint16(mad[16:], uint16(attribute))
	copy(mad[24:], body)
	return Transport(roce.OpcodeUDSendOnly, roce.GSIQP, deth, mad)
}

// REQ builds the body of a request to connect to a TCP port, between two IPv4 addresses.
func REQ(id uint32, client, server netip.Addr, port uint16) []byte {
	const (
		serviceAt   = 8
		clientGIDAt = 56
		serverGIDAt = 72
		ipVersionAt = 141
		clientIPAt  = 156
		serverIPAt  = 172

		tcpService = 0x0106 << 16
	)
	body := make([]byte, 232)
	be.PutUint32(body, id)
	be.PutUint64(body[serviceAt:], tcpService|uint64(port))
	*(*[16]byte)(body[clientGIDAt:]) = client.As16()
	*(*[16]byte)(body[serverGIDAt:]) = server.As16()
	body[ipVersionAt] = 4 << 4
	copy(body[clientIPAt:], client.AsSlice())
	copy(body[serverIPAt:], server.AsSlice())
	return body
}

// IDs builds the start of any other message's body: the sender's communication ID, and its peer's.
func IDs(local, remote uint32) []byte {
	return be.AppendUint32(be.AppendUint32(nil, local), remote)
}

// CM builds a message of a connection between two ports, from the base transport header on. The
// client's ID is id, and the server sends only the REP and the DREP.
func CM(attribute roce.Attribute, id uint32, client, server int) []byte {
	serverID := ^id
	switch attribute {
	case roce.AttrREQ:
		return MAD(attribute, uint64(id), REQ(id, Addr(client), Addr(server), 7471))
	case roce.AttrREP, roce.AttrDREP:
		return MAD(attribute, uint64(id), IDs(serverID, id))
	default:
		return MAD(attribute, uint64(id), IDs(id, serverID))
	}
}
