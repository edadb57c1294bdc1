// Package capture turns a pcap or pcapng file, or a live pipe of one, into evidence.
//
// Read takes one capture, and a Series takes several for one verdict. They understand Ethernet,
// Linux's cooked headers, IPoIB and native InfiniBand, inside VLANs, VXLAN, Geneve, GRE and ERSPAN.
// A file that `arpflux probe --pcap` wrote gives the same evidence as that probe did.
//
// Package roce, below this one, has the RDMA headers as gopacket layers.
package capture
