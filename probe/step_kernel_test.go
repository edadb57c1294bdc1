package probe

import (
	"strings"
	"testing"
	"testing/synctest"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/host/rdma"
)

func TestWithoutPrivilege(t *testing.T) {
	cases := []struct {
		cachedB  evidence.HWAddr
		outcomeB rdma.Outcome
		want     string
	}{
		{portB, rdma.Answered, "ok"},
		{portA, rdma.Silent, "fault wrong-neighbor"},
		{portB, rdma.Silent, "inconclusive"},
		{evidence.HWAddr{}, rdma.NoNeighbor, "fault no-answer"},
		{portB, rdma.Failed, "inconclusive"},
	}
	for _, c := range cases {
		synctest.Test(t, func(t *testing.T) {
			r := fakeProbe{
				method:   cmMethod{method: evidence.MethodKernel},
				netlink:  caching(portA, c.cachedB),
				kernelCM: fakeKernelCM{addrA: rdma.Answered, addrB: c.outcomeB},
			}.judge(t.Context(), t)
			untested := strings.Join(r.Coverage.Untested, "\n")
			if summary(r) != c.want || !strings.Contains(untested, "CAP_NET_RAW") {
				t.Errorf("%v through %s: got %s, want %s; untested: %q",
					c.outcomeB, c.cachedB, summary(r), c.want, untested)
			}
		})
	}
}
