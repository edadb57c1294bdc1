package explain

import (
	"fmt"
	"net/netip"
	"strings"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/input/paste/line"
)

// requestReach is the most lines that may lie between a request and its error.
const requestReach = 24

// acmRequest is the request that ibacm is logging. Its source address comes some lines before its error.
type acmRequest struct {
	source        netip.Addr // invalid if it is a name, or is masked
	line          int
	commandNumber int
	// forPath means that it has no source. ib_acme -v asks for the empty path that a failure left.
	forPath bool
}

// startRequest reports whether the match names a request.
func (r *reader) startRequest(l line.Line, m match) bool {
	source := m.group("addr")
	if strings.HasSuffix(source, ":") { // it is the next line's timestamp
		return false
	}
	r.flush()
	isGIDOfPath := r.requests[l.Host].forPath && strings.HasPrefix(source, "fe80:")
	remember(r.requests, l.Host, acmRequest{
		source:        parseAddress(source),
		line:          l.Number,
		commandNumber: l.CommandNumber,
		forPath:       m.Role == rolePath || strings.Contains(source, "LID(") || isGIDOfPath,
	})
	return true
}

// answerRequest gives an error about an unknown source the address of its request. It reports whether
// the error is only the expected answer to a request for an empty path.
func (r *reader) answerRequest(l line.Line, m match, s *sighting) (isExpected bool) {
	request := r.requests[l.Host]
	isResponse := m.group("acm") != ""
	if isResponse {
		delete(r.requests, l.Host)
	}
	isNear := request.commandNumber == l.CommandNumber && l.Number-request.line <= requestReach
	if s.Kind != evidence.SymptomUnknownSource || !isNear {
		return false
	}
	if request.forPath {
		return isResponse
	}
	s.address = request.source
	return false
}

// acmStatuses has the statuses of ibacm's responses.
var acmStatuses = map[int32]meaning{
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

func decodeACMStatus(text string) meaning {
	status, ok := parseNumber(text)
	if !ok {
		return meaning{}
	}
	m := acmStatuses[status]
	m.words = fmt.Sprintf("status %d, %s", status, m.words)
	return m
}
