package wire

import "github.com/gopacket/gopacket"

// serialize builds a stack of layers, outermost first, with their lengths and checksums. It returns
// nil if the layers cannot be built, which takes addresses that are missing or of mixed families.
func serialize(stack ...gopacket.SerializableLayer) []byte {
	return serializeWith(gopacket.SerializeOptions{FixLengths: true, ComputeChecksums: true}, stack...)
}

func serializeWith(options gopacket.SerializeOptions, stack ...gopacket.SerializableLayer) []byte {
	buffer := gopacket.NewSerializeBuffer()
	if err := gopacket.SerializeLayers(buffer, options, stack...); err != nil {
		return nil
	}
	return buffer.Bytes()
}
