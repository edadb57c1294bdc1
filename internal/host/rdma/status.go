package rdma

import "fmt"

// These errors have Linux's numbers, whatever system reads the text.
const (
	errNoDevice = 19
	errNoData   = 61
	errTimedOut = 110
	errHostDown = 112
)

// errnos has the errors that the CM is known to report.
var errnos = map[int64]wording{
	1:           {"EPERM", "not permitted"},
	6:           {"ENXIO", "no such device or address"},
	12:          {"ENOMEM", "out of memory"},
	13:          {"EACCES", "permission denied"},
	errNoDevice: {"ENODEV", "no RDMA device"},
	22:          {"EINVAL", "invalid argument"},
	errNoData:   {"ENODATA", "no neighbour entry or GID"},
	95:          {"EOPNOTSUPP", "the device does not support this"},
	97:          {"EAFNOSUPPORT", "the address family is not supported"},
	98:          {"EADDRINUSE", "the address and port are in use"},
	99:          {"EADDRNOTAVAIL", "the source address is not usable on this host"},
	100:         {"ENETDOWN", "the interface is down"},
	101:         {"ENETUNREACH", "no route to the network"},
	102:         {"ENETRESET", "the port was reset"},
	104:         {"ECONNRESET", "the peer reset the connection"},
	105:         {"ENOBUFS", "no buffer space, as when the neighbour table is full"},
	errTimedOut: {"ETIMEDOUT", "timed out"},
	111:         {"ECONNREFUSED", "the peer refused the connection"},
	errHostDown: {"EHOSTDOWN", "the host is down"},
	113:         {"EHOSTUNREACH", "no route to the host"},
}

// explainErrno words an error. A few say something more exact in the light of their event.
func explainErrno(e Event, errno int64) string {
	text, known := errnos[errno]
	switch {
	case !known:
		return fmt.Sprintf("error -%d", errno)
	case e == EventAddrError && errno == errNoDevice:
		text.meaning = "the local interface has no RDMA device, or no GID for the source address"
	case e == EventAddrError && errno == errTimedOut:
		text.meaning = "nobody answered ARP or neighbour discovery"
	case e == EventRouteError && errno == errTimedOut:
		text.meaning = "the subnet manager did not answer the path query"
	case e == EventUnreachable && errno == errTimedOut:
		text.meaning = "the remote CM never answered"
	}
	return fmt.Sprintf("%s (%s, -%d)", text.meaning, text.name, errno)
}

// sidrStatuses words the status of a SIDR_REP.
var sidrStatuses = []string{
	1: "nothing listens for that service",
	2: "the application refused",
	3: "it has no queue pair available",
	4: "ask another port",
	5: "it does not support this CM version",
}
