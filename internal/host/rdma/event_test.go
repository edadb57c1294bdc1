package rdma

import (
	"math"
	"strings"
	"testing"
)

func TestExplain(t *testing.T) {
	for _, c := range []struct {
		event  Event
		status int32
		want   string
	}{
		{1, -19, "local interface has no RDMA device"},
		{1, -110, "nobody answered ARP"},
		{3, -110, "subnet manager"},
		{7, -110, "never answered"},
		{7, 1, "answered: nothing listens"},
		{7, 8, "(status 8)"},
		{8, 8, "invalid service ID"},
		{8, 28, "refused by the application"},
		{8, 34, "unknown reason 34"},
		{8, 1<<16 + 8, "(status 65544)"},
		{8, -111, "ECONNREFUSED"},
		{99, math.MinInt32, "unknown event: error -2147483648"},
	} {
		if got := Explain(c.event, c.status); !strings.Contains(got, c.want) {
			t.Errorf("%v %d: %q lacks %q", c.event, c.status, got, c.want)
		}
	}
}

func FuzzParseEvent(f *testing.F) {
	f.Add("RDMA_CM_EVENT_ADDR_ERROR", uint32(1), int32(-19))
	f.Add(" rejected\n", uint32(15), int32(8))
	f.Add("", uint32(16), int32(6))
	f.Fuzz(func(t *testing.T, name string, number uint32, status int32) {
		if e, ok := ParseEvent(name); ok && !strings.Contains(strings.ToUpper(name), e.String()) {
			t.Errorf("%q read as %v", name, e)
		}
		e := Event(number)
		known := e <= EventTimewaitExit
		got, ok := ParseEvent("rdma_cm_event_" + e.String())
		if ok != known || (known && got != e) {
			t.Errorf("%v read back as %v, %v", e, got, ok)
		}
		if Explain(e, status) == "" {
			t.Errorf("no words for %v %d", e, status)
		}
	})
}
