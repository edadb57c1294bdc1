package rtnl

import (
	"context"
	"errors"
	"sync"

	"github.com/vishvananda/netlink/nl"
	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"
)

// dumpAttempts bounds how often a dump starts again because the table changed under it.
const dumpAttempts = 10

var errMalformed = errors.New("the kernel's answer is malformed")

// Conn is a netlink socket. It stays in the namespace where it was dialled, and any goroutine may use it. The one
// exception is a listing with a limit, which must run on a thread in that namespace: a socket that stops part-way
// through a dump has to be replaced.
type Conn struct {
	mu      sync.Mutex
	sockets map[int]*nl.SocketHandle // just NETLINK_ROUTE, in the form that a request takes
}

// Dial opens a Conn in the calling thread's network namespace. Reading needs no privilege.
func Dial() (*Conn, error) {
	c := &Conn{}
	if err := c.open(); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *Conn) open() error {
	socket, err := nl.GetNetlinkSocketAt(netns.None(), netns.None(), unix.NETLINK_ROUTE)
	if err != nil {
		return err
	}
	// From Linux 4.20 this makes the kernel apply our filters. For older kernels the decoders filter too.
	_ = unix.SetsockoptInt(socket.GetFd(), unix.SOL_NETLINK, unix.NETLINK_GET_STRICT_CHK, 1)
	c.sockets = map[int]*nl.SocketHandle{unix.NETLINK_ROUTE: {Socket: socket}}
	return nil
}

// Close closes the socket.
func (c *Conn) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sockets[unix.NETLINK_ROUTE].Close()
	return nil
}

// execute sends a request, and calls each with every message of the answer until it returns false.
func (c *Conn) execute(request *nl.NetlinkRequest, each func(message []byte) bool) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	request.Sockets = c.sockets
	abandoned := false
	err := request.ExecuteIter(unix.NETLINK_ROUTE, 0, func(message []byte) bool {
		if each(message) {
			return true
		}
		// The library would read the rest and discard it, and an Internet table has a million routes.
		c.sockets[unix.NETLINK_ROUTE].Close()
		abandoned = true
		return false
	})
	if abandoned {
		return c.open()
	}
	return err
}

// newRequest makes a request from its fixed header and its attributes.
func newRequest(kind, flags int, parts ...nl.NetlinkRequestData) *nl.NetlinkRequest {
	request := nl.NewNetlinkRequest(kind, flags)
	request.Data = parts
	return request
}

// decoder turns the messages of an answer into values.
type decoder[T any] struct {
	headerSize int
	// decode gets a message's fixed header and its attributes. It returns false to leave the message out.
	decode func(header []byte, attrs attributes) (T, bool)
}

// list decodes the answer to a request, and asks again if a change interrupts it. With an error, it returns what it
// has read.
func list[T any](c *Conn, request *nl.NetlinkRequest, d decoder[T], limit int) ([]T, error) {
	var values []T
	for range dumpAttempts {
		values = values[:0]
		var malformed, tooMany bool
		err := c.execute(request, func(message []byte) bool {
			if len(message) < d.headerSize {
				malformed = true
				return true
			}
			value, wanted := d.decode(message[:d.headerSize], message[d.headerSize:])
			if !wanted {
				return true
			}
			if len(values) == limit {
				tooMany = true
				return false
			}
			values = append(values, value)
			return true
		})
		switch {
		case errors.Is(err, nl.ErrDumpInterrupted):
			continue
		case err != nil:
			return values, err
		case malformed:
			return values, errMalformed
		case tooMany:
			return values, ErrTooMany
		}
		return values, nil
	}
	return values, ErrChanging
}

// first is list for a question that has one answer.
func first[T any](c *Conn, request *nl.NetlinkRequest, d decoder[T]) (T, error) {
	var none T
	values, err := list(c, request, d, NoLimit)
	if err != nil {
		return none, err
	}
	if len(values) == 0 {
		return none, errors.ErrUnsupported
	}
	return values[0], nil
}

// change sends a request that has no answer but success or an error.
func (c *Conn) change(request *nl.NetlinkRequest) error {
	request.Flags |= unix.NLM_F_ACK
	return c.execute(request, func([]byte) bool { return true })
}

// Await calls ready at once, and again after each change to a link or an IPv6 address in the calling thread's
// namespace. It returns when ready says yes or fails, or when ctx ends. ErrChanging from ready is no failure.
func Await(ctx context.Context, ready func() (bool, error)) error {
	ask := func() (bool, error) {
		for {
			done, err := ready()
			if !errors.Is(err, ErrChanging) {
				return done, err
			}
		}
	}
	// Most waits are over before they begin, and then need no socket.
	done, err := ask()
	if done || err != nil {
		return err
	}
	notices, err := nl.Subscribe(unix.NETLINK_ROUTE, unix.RTNLGRP_LINK, unix.RTNLGRP_IPV6_IFADDR)
	if err != nil {
		return err
	}
	defer notices.Close()
	stop := context.AfterFunc(ctx, notices.Close)
	defer stop()
	for {
		done, err := ask()
		if done || err != nil {
			return err
		}
		_, _, err = notices.Receive()
		if ctx.Err() != nil {
			return ctx.Err()
		}
		// Only the waking matters, so a lost notice does no harm.
		if err != nil && !errors.Is(err, unix.ENOBUFS) {
			return err
		}
	}
}
