package rtnl

import (
	"testing"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

// decodeAs decodes a message as list would.
func decodeAs[T any](d decoder[T], message []byte) (value T, ok bool) {
	if len(message) < d.headerSize {
		return value, false
	}
	return d.decode(message[:d.headerSize], message[d.headerSize:])
}

// FuzzDecode gives each message to every decoder. None may panic, or accept an entry without its address.
func FuzzDecode(f *testing.F) {
	for kind := range 64 {
		for _, headerSize := range []int{unix.SizeofIfAddrmsg, unix.SizeofRtMsg, unix.SizeofIfInfomsg} {
			header := familyHeader{headerSize, IPv4}.Serialize()
			f.Add(append(header, nl.NewRtAttr(kind, []byte{8, 0, 1}).Serialize()...))
		}
	}
	f.Fuzz(func(t *testing.T, message []byte) {
		if link, ok := decodeAs(linkDecoder, message); ok {
			link.Settings()
		}
		if address, ok := decodeAs(addressDecoder, message); ok && !address.Prefix.IsValid() {
			t.Errorf("accepted %+v", address)
		}
		if route, ok := decodeAs(routeDecoder, message); ok && !route.To.IsValid() {
			t.Errorf("accepted %+v", route)
		}
		if neighbor, ok := decodeAs(neighborDecoder, message); ok && !neighbor.Address.IsValid() {
			t.Errorf("accepted %+v", neighbor)
		}
		decodeAs(forwardingDecoder, message)
		decodeAs(nexthopDecoder, message)
		decodeAs(ruleDecoder, message)
		decodeAs(neighborTableDecoder, message)
	})
}
