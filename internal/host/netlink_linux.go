package host

import (
	"encoding/binary"
	"errors"
	"iter"
	"net/netip"
	"slices"

	"golang.org/x/sys/unix"
)

var (
	errChanging = errors.New("they kept changing while being read")
	errTooMany  = errors.New("there are too many to read")
	errGarbled  = errors.New("the kernel's answer is malformed")

	native = binary.NativeEndian
)

// conn dumps rtnetlink tables. Package netlink cannot stop a dump part-way, and drops nexthop
// objects, some rule selectors and the per-port sysctls.
type conn struct {
	fd  int
	buf []byte
}

func dial() (*conn, error) {
	c := &conn{fd: -1, buf: make([]byte, 64<<10)}
	return c, c.open()
}

func (c *conn) open() error {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_ROUTE)
	if err != nil {
		return err
	}
	c.fd = fd
	// From Linux 4.20 this makes the kernel apply our filters. Callers filter too.
	_ = unix.SetsockoptInt(fd, unix.SOL_NETLINK, unix.NETLINK_GET_STRICT_CHK, 1)
	return nil
}

func (c *conn) close() {
	if c.fd >= 0 {
		_ = unix.Close(c.fd)
		c.fd = -1
	}
}

// list decodes the messages of a dump, which start with a header of this size, and starts again if
// the table changes meanwhile. With an error it returns what it has. decode must not keep the bytes.
func list[T any](c *conn, kind uint16, request []byte, header, limit int, decode func(head []byte, a attrs) (T, bool)) (all []T, err error) {
	for range 5 {
		all = all[:0]
		err = c.dump(kind, request, func(m []byte) error {
			if len(m) < header {
				return errGarbled
			}
			if one, ok := decode(m[:header], m[header:]); ok {
				if len(all) == limit {
					return errTooMany
				}
				all = append(all, one)
			}
			return nil
		})
		if !errors.Is(err, errChanging) {
			break
		}
	}
	return all, err
}

func (c *conn) dump(kind uint16, request []byte, each func([]byte) error) (err error) {
	if c.fd < 0 {
		if err := c.open(); err != nil {
			return err
		}
	}
	defer func() {
		if err != nil {
			c.close() // the only way to abandon a dump
		}
	}()
	head := make([]byte, unix.SizeofNlMsghdr)
	native.PutUint32(head, uint32(len(head)+len(request)))
	native.PutUint16(head[4:], kind)
	native.PutUint16(head[6:], unix.NLM_F_REQUEST|unix.NLM_F_DUMP)
	if err := unix.Sendto(c.fd, slices.Concat(head, request), 0, &unix.SockaddrNetlink{Family: unix.AF_NETLINK}); err != nil {
		return err
	}
	var outcome error
	for {
		data, err := c.receive()
		if err != nil {
			return err
		}
		for len(data) >= unix.SizeofNlMsghdr {
			size := int(native.Uint32(data))
			if size < unix.SizeofNlMsghdr || size > len(data) {
				return errGarbled
			}
			if native.Uint16(data[6:])&unix.NLM_F_DUMP_INTR != 0 {
				outcome = errChanging
			}
			body := data[unix.SizeofNlMsghdr:size]
			if t := native.Uint16(data[4:]); t == unix.NLMSG_DONE || t == unix.NLMSG_ERROR {
				if code := int32(u32(body)); code < 0 {
					return unix.Errno(-code)
				}
				return outcome
			}
			if err := each(body); err != nil {
				return err
			}
			data = data[min(align(size), len(data)):]
		}
	}
}

func (c *conn) receive() ([]byte, error) {
	for {
		n, from, err := unix.Recvfrom(c.fd, c.buf, unix.MSG_TRUNC)
		if errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil {
			return nil, err
		}
		if sender, ok := from.(*unix.SockaddrNetlink); ok && sender.Pid != 0 {
			continue // not the kernel
		}
		if n == 0 || n > len(c.buf) {
			return nil, errGarbled
		}
		return c.buf[:n], nil
	}
}

func align(n int) int { return (n + 3) &^ 3 }

// request is a header of this size that names only a family.
func request(size int, family byte) []byte {
	b := make([]byte, size)
	b[0] = family
	return b
}

func withAttr(b []byte, kind uint16, value uint32) []byte {
	return native.AppendUint32(native.AppendUint16(native.AppendUint16(b, 8), kind), value)
}

// attrs is a run of netlink attributes.
type attrs []byte

func (a attrs) all() iter.Seq2[uint16, []byte] {
	return func(yield func(uint16, []byte) bool) {
		for rest := a; len(rest) >= 4; {
			size := int(native.Uint16(rest))
			if size < 4 || size > len(rest) || !yield(native.Uint16(rest[2:])&^(unix.NLA_F_NESTED|unix.NLA_F_NET_BYTEORDER), rest[4:size]) {
				return
			}
			rest = rest[min(align(size), len(rest)):]
		}
	}
}

// get is nil if there is no such attribute.
func (a attrs) get(kind uint16) attrs {
	for k, value := range a.all() {
		if k == kind {
			return value
		}
	}
	return nil
}

// padded is the first 8 bytes of b, so that a short attribute cannot cause a panic.
func padded(b []byte) (p [8]byte) {
	copy(p[:], b)
	return p
}

func u16(b []byte) uint16 { p := padded(b); return native.Uint16(p[:]) }
func u32(b []byte) uint32 { p := padded(b); return native.Uint32(p[:]) }

func address(b []byte) netip.Addr {
	a, _ := netip.AddrFromSlice(b)
	return a
}

func isIP(family byte) bool { return family == unix.AF_INET || family == unix.AF_INET6 }
