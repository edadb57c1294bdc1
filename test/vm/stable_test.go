//go:build vm && linux

package vm

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/arpflux/arpflux/internal/testlab"
)

func TestInitialTarget(t *testing.T) {
	l := newLab(t)
	target, prober := l.initial(addrA, addrB), l.host()
	prober.plug(addrProber)
	a, b := target.ports[0], target.ports[1]

	prober.probe(addrA, addrB).wantFlux("eth0", a, b)
	target.fix()
	prober.probe(addrA, addrB).wantFixed("eth0", a, b)
}

// On an old kernel only one end of a link can have rxe. So here the prober's is real, with its
// counters and its CM, and the target is a lab host whose CM is emulated.
func TestInitialProber(t *testing.T) {
	t.Run("flux", func(t *testing.T) { waysOnFlux(borrowPort(t, "flux")) })
	t.Run("fixed", func(t *testing.T) { waysOnFixed(borrowPort(t, "fixed")) })
}

// borrowPort moves the prober's port out of a built-in lab into the initial namespace.
func borrowPort(t *testing.T, scenario string) (prober *host, a, b port) {
	file := filepath.Join(t.TempDir(), "macs")
	holder := start(t, "", binary, "sim", "exec", scenario, "--", "sh", "-ec", `
		ip link set eth0 netns 1
		"$0" sim on server -- cat /sys/class/net/eth0/address /sys/class/net/eth1/address >"$1"
		exec sleep 600`, binary, file)
	t.Cleanup(func() {
		_ = holder.Cmd.Process.Signal(syscall.SIGTERM)
		if r := holder.Wait(); t.Failed() {
			t.Log(r)
		}
	})
	var macs []string
	testlab.Await(t, "the lab", func() bool {
		text, _ := os.ReadFile(file)
		macs = strings.Fields(string(text))
		return len(macs) == 2
	})

	prober = (&host{lab: &lab{t: t}, ports: []port{{name: "eth0"}}}).furnish(nil)
	t.Cleanup(func() { prober.ip("link delete eth0") })
	prober.up(prober.ports[0], addrProber)
	prober.rxe(prober.ports[0])
	testlab.Await(t, "the port", func() bool { return prober.start("ping", "-c1", "-W1", addrA).Wait().Code == 0 })
	prober.ip("neighbour flush dev eth0")
	return prober, port{mac: macs[0]}, port{mac: macs[1]}
}
