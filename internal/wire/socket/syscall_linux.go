package socket

import (
	"encoding/binary"
	"errors"
	"net"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// blocking makes a system call on a non-blocking socket, and waits until it no longer fails with
// EAGAIN. The argument wait is the Read or Write method of the socket's syscall.RawConn.
func blocking(wait func(func(fd uintptr) bool) error, name string, call func(fd int) error) error {
	var callErr error
	waitErr := wait(func(fd uintptr) bool {
		callErr = call(int(fd))
		for errors.Is(callErr, unix.EINTR) {
			callErr = call(int(fd))
		}
		return !errors.Is(callErr, unix.EAGAIN)
	})
	if waitErr != nil {
		return cause(waitErr)
	}
	return os.NewSyscallError(name, callErr)
}

// control makes a system call on a socket once, without waiting.
func control(conn syscall.RawConn, name string, call func(fd int) error) error {
	var callErr error
	err := conn.Control(func(fd uintptr) { callErr = call(int(fd)) })
	if err != nil {
		return cause(err)
	}
	return os.NewSyscallError(name, callErr)
}

func setOption(conn syscall.RawConn, level, option, value int) error {
	return control(conn, "setsockopt", func(fd int) error { return unix.SetsockoptInt(fd, level, option, value) })
}

// cause strips the operation and address that a net.OpError adds, because callers name the port
// in their own words.
func cause(err error) error {
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Err
	}
	return err
}

// networkOrder converts between the host's byte order and the network's, in either direction.
func networkOrder(v uint16) uint16 {
	var b [2]byte
	binary.BigEndian.PutUint16(b[:], v)
	return binary.NativeEndian.Uint16(b[:])
}
