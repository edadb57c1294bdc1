// Package wire builds the frames that arpflux sends, and decodes those that it reads, with the
// layers of gopacket, mdlayher/arp and package roce. It hands out plain values that hold only what
// the evidence needs.
//
// A Decoder is the one path from a packet's bytes to its meaning, whether a probe sent or heard
// the packet or a capture file holds it. Package observe turns its Messages into evidence.
package wire
