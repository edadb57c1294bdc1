//go:build vm && linux

package vm

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/arpflux/arpflux/internal/testlab"
	"github.com/arpflux/arpflux/internal/testlab/lab"
)

func TestInitialTarget(t *testing.T) {
	l := newLab(t)
	target := l.Initial(addrA, addrB)
	prober := l.Host()
	prober.Plug(lab.LAN, addrProber)
	a := target.Ports[0]
	b := target.Ports[1]

	wantFlux(prober.Probe(addrA, addrB), "eth0", a, b)
	cure(target)
	wantFixed(prober.Probe(addrA, addrB), "eth0", a, b)
}

// On an old kernel only one end of a link can have rxe. So here the prober's is real, with its
// counters and its CM, and the target is a lab host whose CM is emulated.
func TestInitialProber(t *testing.T) {
	t.Run("flux", func(t *testing.T) { waysOnFlux(borrowPort(t, "flux")) })
	t.Run("fixed", func(t *testing.T) { waysOnFixed(borrowPort(t, "fixed")) })
}

// borrowPort moves the prober's port out of a built-in lab into the initial namespace.
func borrowPort(t *testing.T, scenario string) (prober *lab.Host, a, b lab.Port) {
	file := filepath.Join(t.TempDir(), "macs")
	holder := lab.Start(t, "", binary, "sim", "exec", scenario, "--", "sh", "-ec", `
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

	prober = newLab(t).Initial()
	t.Cleanup(func() { prober.IP("link delete eth0") })
	borrowed := lab.Port{Name: "eth0"}
	prober.Up(borrowed, addrProber)
	prober.RXE(borrowed)
	testlab.Await(t, "the port", func() bool { return prober.Start("ping", "-c1", "-W1", addrA).Wait().Code == 0 })
	prober.IP("neighbour flush dev eth0")
	return prober, lab.Port{MAC: macs[0]}, lab.Port{MAC: macs[1]}
}
