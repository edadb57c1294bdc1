package rdma

import "fmt"

// Linux's numbers, whatever system reads the text.
const (
	errNoDevice = 19
	errNoData   = 61
	errTimedOut = 110
	errHostDown = 112
)

var errnos = map[int64]struct{ name, meaning string }{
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

var sidrStatuses = []string{
	1: "nothing listens for that service",
	2: "the application refused",
	3: "it has no queue pair available",
	4: "ask another port",
	5: "it does not support this CM version",
}

var rejectReasons = []string{
	1:  "no queue pair available",
	2:  "no end-to-end context available",
	3:  "no resources available",
	4:  "timeout",
	5:  "unsupported request",
	6:  "invalid communication ID",
	7:  "invalid communication instance",
	8:  "invalid service ID: nothing listens on that port of that RDMA device",
	9:  "invalid transport type",
	10: "stale connection",
	11: "the reliable datagram channel does not exist",
	12: "invalid GID",
	13: "invalid LID",
	14: "invalid service level",
	15: "invalid traffic class",
	16: "invalid hop limit",
	17: "invalid packet rate",
	18: "invalid alternate GID",
	19: "invalid alternate LID",
	20: "invalid alternate service level",
	21: "invalid alternate traffic class",
	22: "invalid alternate hop limit",
	23: "invalid alternate packet rate",
	24: "redirected to another port and CM",
	25: "redirected to another port",
	26: "invalid path MTU",
	27: "too few responder resources",
	28: "refused by the application, or by the kernel because the request does not fit the listener",
	29: "invalid receiver-not-ready retry count",
	30: "duplicate local communication ID",
	31: "unsupported CM version",
	32: "invalid flow label",
	33: "invalid alternate flow label",
	35: "vendor option not supported",
}

// RejectReason puts the reason in a CM REJ message into words.
func RejectReason(r uint16) string {
	if int(r) < len(rejectReasons) && rejectReasons[r] != "" {
		return rejectReasons[r]
	}
	return fmt.Sprintf("unknown reason %d", r)
}
