package probe

import (
	"bytes"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/arpflux/arpflux/internal/wire"
)

func TestIPoIBSocketAddress(t *testing.T) {
	header := unix.RawSockaddrLinklayer{Family: unix.AF_PACKET, Protocol: networkOrder(unix.ETH_P_ARP), Ifindex: 0x010203, Halen: 20}
	want := append(bytes.Clone(unsafe.Slice((*byte)(unsafe.Pointer(&header)), unsafe.Offsetof(header.Addr))), ibBroadcast.Bytes()...)
	if got := sockaddr(0x010203, wire.TypeARP, ibBroadcast); len(got) != 32 || !bytes.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
}

func TestIPoIBReceiveHeader(t *testing.T) {
	for kind, want := range map[uint8][]byte{unix.PACKET_HOST: ibSelf.Bytes(), unix.PACKET_BROADCAST: ibBroadcast.Bytes()} {
		got := ibPort().ipoibHeader(&unix.SockaddrLinklayer{Protocol: networkOrder(unix.ETH_P_ARP), Pkttype: kind})
		if want = append(append(make([]byte, 20), want...), 8, 6, 0, 0); !bytes.Equal(got, want) {
			t.Errorf("got %x, want %x", got, want)
		}
	}
}
