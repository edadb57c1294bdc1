package sim

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/mdlayher/socket"
	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

const (
	readyTimeout     = 30 * time.Second
	bridgeForwarding = 3 // BR_STATE_FORWARDING
)

// await asks ready again at each change to a link or an IPv6 address in the calling thread's
// namespace, until it says yes.
func await(ctx context.Context, what string, ready func() (bool, error)) error {
	check := func() (bool, error) {
		for {
			if ok, err := ready(); !errors.Is(err, nl.ErrDumpInterrupted) {
				return ok, err
			}
		}
	}
	if ok, err := check(); ok || err != nil {
		return err
	}
	events, err := socket.Socket(unix.AF_NETLINK, unix.SOCK_RAW, unix.NETLINK_ROUTE, "netlink", nil)
	if err != nil {
		return err
	}
	defer events.Close()
	if err := events.Bind(&unix.SockaddrNetlink{Groups: unix.RTMGRP_LINK | unix.RTMGRP_IPV6_IFADDR}); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	for {
		if ok, err := check(); ok || err != nil {
			return err
		}
		// Only the waking matters, so a cut or lost message does no harm.
		if _, _, err := events.Recvfrom(ctx, make([]byte, 1), 0); err != nil && !errors.Is(err, unix.ENOBUFS) {
			return fmt.Errorf("waiting for %s: %w", what, err)
		}
	}
}

// awaitForwarding runs in the switch, and waits for that many bridge ports.
func awaitForwarding(ctx context.Context, ports int) error {
	return await(ctx, "the bridges to forward", func() (bool, error) {
		ready, err := forwarding()
		return len(ready) == ports, err
	})
}

// forwarding lists the bridge ports that pass frames. The kernel takes note of a carrier in the
// background. Until then a new veth's state is "unknown", which a bridge takes for up, while
// its queue still drops everything: so the bridge's word alone is not enough.
func forwarding() (indexes []int, err error) {
	request := nl.NewNetlinkRequest(unix.RTM_GETLINK, unix.NLM_F_DUMP)
	request.AddData(nl.NewIfInfomsg(unix.AF_BRIDGE))
	links, err := request.Execute(unix.NETLINK_ROUTE, unix.RTM_NEWLINK)
	for _, link := range links {
		attrs := link[unix.SizeofIfInfomsg:]
		state := attribute(attribute(attrs, unix.IFLA_PROTINFO), unix.IFLA_BRPORT_STATE)
		if bytes.Equal(state, []byte{bridgeForwarding}) && bytes.Equal(attribute(attrs, unix.IFLA_OPERSTATE), []byte{netlink.OperUp}) {
			indexes = append(indexes, int(nl.DeserializeIfInfomsg(link).Index))
		}
	}
	return indexes, err
}

func attribute(b []byte, kind uint16) []byte {
	attrs, _ := nl.ParseRouteAttr(b)
	for _, a := range attrs {
		if a.Attr.Type&^unix.NLA_F_NESTED == kind {
			return a.Value
		}
	}
	return nil
}
