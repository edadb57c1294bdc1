package roce

import (
	"errors"
	"fmt"
	"net/netip"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
)

// A ServiceID names what a request is for, as a port number does in TCP. The RDMA IP CM service
// makes one from an IP protocol and a port: 0x0106_1d2f is TCP port 7471 (IBTA annex A11).
type ServiceID uint64

const (
	ipServicePrefix = 0x01
	// Linux uses this protocol number for native InfiniBand addresses, which need no IPCM header.
	infiniBandProtocol = 0x3f
)

// Port returns the destination port, and reports whether the service belongs to an IP protocol.
func (s ServiceID) Port() (uint16, bool) {
	if s>>24 != ipServicePrefix || byte(s>>16) == infiniBandProtocol {
		return 0, false
	}
	return uint16(s), true
}

// privateLayerType returns the type of the private data in a request for the service.
func (s ServiceID) privateLayerType() gopacket.LayerType {
	if _, isIP := s.Port(); isIP {
		return LayerTypeIPCM
	}
	return gopacket.LayerTypePayload
}

// IPCM is the header of the RDMA IP CM service, which starts the private data of a REQ or a
// SIDR_REQ (IBTA annex A11). Its payload is the application's own private data.
//
//	   +---------------------------------------------------------------+
//	 0 |    Version    |IP ver.|       |            SrcPort            |
//	 4 |                         Src (16 bytes)                        |
//	20 |                         Dst (16 bytes)                        |
//	   +---------------------------------------------------------------+
//
// An IPv4 address follows twelve zero bytes, unlike in a GID. The destination port is part of the
// request's ServiceID.
type IPCM struct {
	layers.BaseLayer
	Version  uint8 // the major version in the high four bits, and the minor in the low; always 0
	SrcPort  uint16
	Src, Dst netip.Addr // both IPv4 or both IPv6
}

const (
	ipcmVersion   = 0
	ipcmIPVersion = 1
	ipcmSrcPort   = 2
	ipcmSrc       = 4
	ipcmSrcIPv4   = 16
	ipcmDst       = 20
	ipcmDstIPv4   = 32
	ipcmLen       = 36
)

// LayerType returns LayerTypeIPCM.
func (*IPCM) LayerType() gopacket.LayerType { return LayerTypeIPCM }

// CanDecode returns LayerTypeIPCM.
func (*IPCM) CanDecode() gopacket.LayerClass { return LayerTypeIPCM }

// NextLayerType returns gopacket.LayerTypePayload, for the private data.
func (*IPCM) NextLayerType() gopacket.LayerType { return gopacket.LayerTypePayload }

// DecodeFromBytes implements gopacket.DecodingLayer.
func (h *IPCM) DecodeFromBytes(data []byte, feedback gopacket.DecodeFeedback) error {
	if len(data) < ipcmLen {
		return truncated(feedback, "an IP CM header", len(data), ipcmLen)
	}
	ipVersion := bits(data[ipcmIPVersion], 7, 4)
	switch ipVersion {
	case 4:
		h.Src = netip.AddrFrom4([4]byte(data[ipcmSrcIPv4:]))
		h.Dst = netip.AddrFrom4([4]byte(data[ipcmDstIPv4:]))
	case 6:
		h.Src = netip.AddrFrom16([16]byte(data[ipcmSrc:]))
		h.Dst = netip.AddrFrom16([16]byte(data[ipcmDst:]))
	default:
		return fmt.Errorf("roce: an IP CM header has the IP version %d", ipVersion)
	}
	h.Contents = data[:ipcmLen]
	h.Payload = data[ipcmLen:]
	h.Version = data[ipcmVersion]
	h.SrcPort = be.Uint16(data[ipcmSrcPort:])
	return nil
}

// SerializeTo implements gopacket.SerializableLayer.
func (h *IPCM) SerializeTo(buffer gopacket.SerializeBuffer, _ gopacket.SerializeOptions) error {
	b, err := prependZeros(buffer, ipcmLen)
	if err != nil {
		return err
	}
	b[ipcmVersion] = h.Version
	be.PutUint16(b[ipcmSrcPort:], h.SrcPort)
	switch {
	case h.Src.Is4() && h.Dst.Is4():
		b[ipcmIPVersion] = toBits(4, 7, 4)
		copy(b[ipcmSrcIPv4:], h.Src.AsSlice())
		copy(b[ipcmDstIPv4:], h.Dst.AsSlice())
	case h.Src.Is6() && h.Dst.Is6():
		b[ipcmIPVersion] = toBits(6, 7, 4)
		copy(b[ipcmSrc:], h.Src.AsSlice())
		copy(b[ipcmDst:], h.Dst.AsSlice())
	default:
		return errors.New("roce: an IP CM header needs two IPv4 or two IPv6 addresses")
	}
	return nil
}
