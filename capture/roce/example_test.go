package roce_test

import (
	"fmt"
	"log"
	"net"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"

	"github.com/arpflux/arpflux/capture/roce"
)

// This example builds the reject that a host sends when nothing listens on a port, and decodes it.
func Example() {
	ip := &layers.IPv4{
		Version:  4,
		TTL:      64,
		Protocol: layers.IPProtocolUDP,
		SrcIP:    net.IP{192, 0, 2, 11},
		DstIP:    net.IP{192, 0, 2, 20},
	}
	udp := &layers.UDP{SrcPort: 0xc000, DstPort: roce.UDPPort}
	bth := &roce.BTH{Opcode: roce.OpcodeUDSendOnly, PKey: roce.DefaultPKey, DestQP: roce.GSIQP}
	deth := &roce.DETH{QKey: roce.GSIQKey, SrcQP: roce.GSIQP}
	mad := &roce.MAD{
		BaseVersion:  roce.MADBaseVersion,
		Class:        roce.ClassCM,
		ClassVersion: roce.ClassVersionCM,
		Method:       roce.MethodSend,
		Attribute:    roce.AttrREJ,
	}
	rej := &roce.REJ{RemoteCommID: 7, Reason: roce.RejectInvalidServiceID}

	// Both checksums cover headers outside their own layer.
	bth.SetLayersForICRC(ip, udp)
	if err := udp.SetNetworkLayerForChecksum(ip); err != nil {
		log.Fatal(err)
	}
	buffer := gopacket.NewSerializeBuffer()
	options := gopacket.SerializeOptions{FixLengths: true, ComputeChecksums: true}
	if err := gopacket.SerializeLayers(buffer, options, ip, udp, bth, deth, mad, rej); err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(buffer.Bytes()), "bytes; valid ICRC:", roce.ValidICRC(buffer.Bytes()))

	packet := gopacket.NewPacket(buffer.Bytes(), layers.LayerTypeIPv4, gopacket.Default)
	if reject, ok := packet.Layer(roce.LayerTypeREJ).(*roce.REJ); ok {
		fmt.Printf("request %d: %s\n", reject.RemoteCommID, reject.Reason)
	}
	// Output:
	// 308 bytes; valid ICRC: true
	// request 7: invalid service ID: nothing listens on that port of that RDMA device
}

// This example decodes into layers that can be used again for each packet, with no allocation.
func Example_decodingLayerParser() {
	var bth roce.BTH
	parser := gopacket.NewDecodingLayerParser(roce.LayerTypeBTH, &bth, &roce.DETH{}, &roce.MAD{})
	parser.IgnoreUnsupported = true

	// This is the UDP payload of an acknowledgement: a BTH, four bytes of its own, and the ICRC.
	payload := []byte{0x11, 0, 0xff, 0xff, 0, 0, 0, 17, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 0, 0}
	var decoded []gopacket.LayerType
	if err := parser.DecodeLayers(payload, &decoded); err != nil {
		log.Fatal(err)
	}
	fmt.Println(decoded, "to queue pair", bth.DestQP, "with sequence number", bth.PSN)
	// Output: [BTH] to queue pair 17 with sequence number 256
}
