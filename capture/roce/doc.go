// Package roce decodes and builds the headers of RDMA over Converged Ethernet as gopacket layers.
// It covers the transport headers of a datagram and the connection manager (CM), with which RDMA
// hosts set up, refuse and end their connections. A CM packet is this stack:
//
//	IPv4 or IPv6, UDP to port 4791    gopacket's own layers
//	BTH                               the base transport header, and the ICRC at the packet's end
//	DETH                              the datagram header
//	MAD                               the header of a management datagram
//	REQ, REP, RTU and so on           the CM message, whose payload is its private data
//	IPCM                              the IP addresses, in the private data of a request
//
// Importing the package registers UDP port 4791, so that gopacket.NewPacket goes on into these
// layers. With a gopacket.DecodingLayerParser they decode without allocating, and their slices
// point into the input.
//
// RoCEv1 and native InfiniBand use the same layers from the BTH on, so start a parser there.
//
// Comments cite sections of the InfiniBand Architecture Specification, volume 1, as "IBTA".
// In the diagrams, each row is four bytes and starts with its offset.
package roce
