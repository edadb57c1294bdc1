package socket

import (
	"bytes"
	"slices"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/wire"
)

var ibPort = Port{
	HWAddr: evidence.HWAddrFrom([]byte("\x80\x00\x00\x48\xfe\x80\x00\x00\x00\x00\x00\x00" +
		"\x00\x02\xc9\x03\x00\x00\x00\x01")),
	Broadcast: evidence.HWAddrFrom([]byte("\x00\xff\xff\xff\xff\x12\x40\x1b\x80\x02\x00\x00" +
		"\x00\x00\x00\x00\xff\xff\xff\xff")),
}

func TestIPoIBSocketAddress(t *testing.T) {
	header := unix.RawSockaddrLinklayer{
		Family: unix.AF_PACKET, Protocol: networkOrder(unix.ETH_P_ARP), Ifindex: 0x010203, Halen: 20,
	}
	beforeAddress := unsafe.Slice((*byte)(unsafe.Pointer(&header)), unsafe.Offsetof(header.Addr))
	want := slices.Concat(beforeAddress, ibPort.Broadcast.Bytes())
	got := sockaddr(0x010203, wire.TypeARP, ibPort.Broadcast)
	if len(got) != 32 || !bytes.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
}

func TestIPoIBReceiveHeader(t *testing.T) {
	destinations := map[uint8]evidence.HWAddr{unix.PACKET_HOST: ibPort.HWAddr, unix.PACKET_BROADCAST: ibPort.Broadcast}
	for kind, dst := range destinations {
		got := ipoibHeader(ibPort, &unix.SockaddrLinklayer{Protocol: networkOrder(unix.ETH_P_ARP), Pkttype: kind})
		want := slices.Concat(make([]byte, 20), dst.Bytes(), []byte{8, 6, 0, 0})
		if !bytes.Equal(got, want) {
			t.Errorf("got %x, want %x", got, want)
		}
	}
}
