package roce

import "fmt"

// A RejectReason says why a REJ message refuses a connection (IBTA volume 1, section 12.6.7.2).
// Linux reports the same number as the status of RDMA_CM_EVENT_REJECTED.
type RejectReason uint16

// These are the reasons that a request to Linux's RDMA CM commonly draws.
const (
	RejectTimeout          RejectReason = 4
	RejectInvalidServiceID RejectReason = 8
	RejectStaleConnection  RejectReason = 10
	RejectInvalidGID       RejectReason = 12
	RejectConsumer         RejectReason = 28
)

// String puts the reason into words.
func (r RejectReason) String() string {
	if int(r) < len(rejectReasons) && rejectReasons[r] != "" {
		return rejectReasons[r]
	}
	return fmt.Sprintf("unknown reason %d", uint16(r))
}

var rejectReasons = [...]string{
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
