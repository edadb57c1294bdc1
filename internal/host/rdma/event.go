package rdma

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/arpflux/arpflux/capture/roce"
)

// Event is an rdma_cm event, numbered as the kernel and librdmacm do.
type Event uint32

// These are in the order of enum rdma_cm_event_type.
const (
	EventAddrResolved Event = iota
	EventAddrError
	EventRouteResolved
	EventRouteError
	EventConnectRequest
	EventConnectResponse
	EventConnectError
	EventUnreachable
	EventRejected
	EventEstablished
	EventDisconnected
	EventDeviceRemoval
	EventMulticastJoin
	EventMulticastError
	EventAddrChange
	EventTimewaitExit
)

// wording is the name of an event or an error, and what it means.
type wording struct {
	name    string
	meaning string
}

var events = []wording{
	EventAddrResolved:    {"ADDR_RESOLVED", "the address resolved to a neighbour and a local RDMA port"},
	EventAddrError:       {"ADDR_ERROR", "the address did not resolve"},
	EventRouteResolved:   {"ROUTE_RESOLVED", "a path to the remote port was found"},
	EventRouteError:      {"ROUTE_ERROR", "no path to the remote port was found"},
	EventConnectRequest:  {"CONNECT_REQUEST", "a peer asks to connect"},
	EventConnectResponse: {"CONNECT_RESPONSE", "the peer accepted the connection"},
	EventConnectError:    {"CONNECT_ERROR", "setting up the connection failed"},
	EventUnreachable:     {"UNREACHABLE", "the remote service was not reached"},
	EventRejected:        {"REJECTED", "the peer rejected the connection"},
	EventEstablished:     {"ESTABLISHED", "the connection is up"},
	EventDisconnected:    {"DISCONNECTED", "the connection was closed"},
	EventDeviceRemoval:   {"DEVICE_REMOVAL", "the local RDMA device was removed"},
	EventMulticastJoin:   {"MULTICAST_JOIN", "the multicast group was joined"},
	EventMulticastError:  {"MULTICAST_ERROR", "the multicast group could not be joined, or was lost"},
	EventAddrChange:      {"ADDR_CHANGE", "the local interface changed its link address, as in a bond's failover"},
	EventTimewaitExit:    {"TIMEWAIT_EXIT", "the queue pair can be used again"},
}

// String gives the name without librdmacm's prefix, such as ADDR_ERROR.
func (e Event) String() string {
	if e < Event(len(events)) {
		return events[e].name
	}
	return fmt.Sprintf("EVENT_%d", uint32(e))
}

// ParseEvent reads a name in any case, with or without RDMA_CM_EVENT_ before it.
func ParseEvent(name string) (Event, bool) {
	name = strings.TrimPrefix(strings.ToUpper(strings.TrimSpace(name)), "RDMA_CM_EVENT_")
	i := slices.IndexFunc(events, func(e wording) bool { return e.name == name })
	return Event(max(i, 0)), i >= 0
}

// Explain puts an event and its status into words. A negative status is a Linux errno. A positive one is a reject
// reason for REJECTED, and a SIDR status for UNREACHABLE.
func Explain(e Event, status int32) string {
	meaning := "an unknown event"
	if e < Event(len(events)) {
		meaning = events[e].meaning
	}
	switch {
	case status == 0:
		return meaning
	case status < 0:
		return meaning + ": " + explainErrno(e, -int64(status))
	case e == EventRejected && status <= math.MaxUint16:
		return fmt.Sprintf("%s: %s (reason %d)", meaning, roce.RejectReason(status), status)
	case e == EventUnreachable && int(status) < len(sidrStatuses):
		return fmt.Sprintf("the remote CM answered: %s (SIDR status %d)", sidrStatuses[status], status)
	}
	return fmt.Sprintf("%s (status %d)", meaning, status)
}
