// Package capture turns a pcap or pcapng file, or a live pipe of one, into evidence.
package capture
