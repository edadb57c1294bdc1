package explain

import (
	"cmp"
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"github.com/arpflux/arpflux/internal/host/rdma"
	"github.com/arpflux/arpflux/internal/words/safe"
)

// sighting is one error, decoded.
type sighting struct {
	*failure
	from    string
	what    string   // the same for every repeat
	extras  []string // what may differ between repeats
	address netip.Addr
	host    string
	line    int
}

func (s sighting) detail() string {
	text := s.from + ": " + s.what
	if len(s.extras) > 0 {
		text += " (" + strings.Join(s.extras, ", ") + ")"
	}
	return safe.Text(text)
}

// aimed puts the address, if known, into a command.
func (s sighting) aimed(command string) string {
	if !s.address.IsValid() {
		return command
	}
	return strings.ReplaceAll(command, "ADDRESS", s.address.String())
}

// decode fails for a name or number that is no event or status.
func (m match) decode() (sighting, bool) {
	s := sighting{from: m.From, address: parseAddress(m.group("addr"))}
	var id string
	switch event := cmp.Or(m.group("event"), m.Event); {
	case m.Error != "":
		id, s.what = m.Error, failureOf(m.Error).Title
		s.extras = []string{clip(m.text[m.at[0]:m.at[1]], 120)}
	case event != "":
		id, s.what = decodeEvent(event, m.group("status"))
	case m.group("acm") != "":
		id, s.what = decodeACM(m.group("acm"))
	case m.group("synd") != "":
		n, _ := number(m.group("synd"))
		id, s.what = bySyndrome(n).words()
	default:
		id, s.what = byStatus(m.group("wc")).words()
	}
	for _, extra := range [][2]string{{"dev", "on "}, {"peer", "peer "}, {"vendor", "vendor syndrome "}} {
		if value := m.group(extra[0]); value != "" {
			s.extras = append(s.extras, extra[1]+clip(value, 64))
		}
	}
	s.failure = failureOf(id)
	return s, s.failure != nil
}

func decodeEvent(name, statusText string) (id, words string) {
	event, ok := rdma.ParseEvent(name)
	if n, numeric := number(name); numeric {
		event, ok = rdma.Event(n), n >= 0 && rdma.Event(n) <= rdma.EventTimewaitExit
	}
	if !ok {
		return "", ""
	}
	const noDevice, timedOut = -19, -110
	status, _ := number(statusText)
	switch event {
	case rdma.EventAddrError:
		id = cmp.Or(map[int32]string{noDevice: "no-device", timedOut: "unresolved"}[status], "address-error")
	case rdma.EventRouteError:
		id = "route-error"
	case rdma.EventConnectError:
		id = "connect-error"
	case rdma.EventUnreachable:
		switch {
		case status == 0 || status == timedOut:
			id = "unanswered"
		case status > 0: // a SIDR reply, which is how a datagram service refuses
			id = "rejected"
		default:
			id = "connect-error"
		}
	case rdma.EventRejected:
		id = "rejected"
	case rdma.EventDeviceRemoval, rdma.EventAddrChange, rdma.EventMulticastError:
		id = "local-change"
	default:
		id = "no-error"
	}
	return id, event.String() + ", " + rdma.Explain(event, status)
}

var acmStatuses = map[int32]struct{ id, words string }{
	0:  {"no-error", "success"},
	1:  {"ibacm-error", "out of memory"},
	2:  {"ibacm-error", "invalid request"},
	3:  {"ibacm-error", "no data for the destination"},
	5:  {"ibacm-error", "not connected"},
	6:  {"ibacm-timeout", "timed out"},
	7:  {"unknown-source", "unknown source address"},
	8:  {"ibacm-error", "unsupported type of source"},
	9:  {"ibacm-error", "bad destination address"},
	10: {"ibacm-error", "unsupported type of destination"},
}

func decodeACM(text string) (id, words string) {
	n, ok := number(text)
	if !ok {
		return "", ""
	}
	return acmStatuses[n].id, fmt.Sprintf("status %d, %s", n, acmStatuses[n].words)
}

// number reads decimal, or hexadecimal after 0x, where 0xffffffed is -19. A leading zero is not octal.
func number(text string) (int32, bool) {
	base := 10
	if digits, ok := strings.CutPrefix(strings.ToLower(text), "0x"); ok {
		text, base = digits, 16
	}
	n, err := strconv.ParseInt(text, base, 33)
	if err != nil || base == 10 && n != int64(int32(n)) {
		return 0, false
	}
	return int32(n), true
}

// parseAddress gives the zero address for a name, a masked address or a wildcard.
func parseAddress(text string) netip.Addr {
	a, err := netip.ParseAddr(strings.Trim(text, `"'.,`))
	if err != nil || a.IsUnspecified() {
		return netip.Addr{}
	}
	return a.Unmap().WithZone("")
}

func clip(text string, most int) string {
	if len(text) <= most {
		return strings.Clone(text)
	}
	return strings.ToValidUTF8(text[:most], "") + "..."
}
