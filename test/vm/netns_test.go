//go:build vm && linux

package vm

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/arpflux/arpflux/internal/testlab"
)

// The outer host has an eth0 too, and of the two only one has an RDMA device.
func TestNetns(t *testing.T) {
	l := newLab(t)
	target, pod, outer := l.host(addrA, addrB), l.host(addrProber), l.initial()
	outer.plug("198.51.100.1")
	a, b := target.ports[0], target.ports[1]

	path, pid := "/run/netns/"+pod.ns, pod.start("sleep", "170").Cmd.Process.Pid
	testlab.Await(t, "the pod's process", func() bool {
		want, _ := os.Stat(path)
		got, _ := os.Stat(fmt.Sprintf("/proc/%d/ns/net", pid))
		return os.SameFile(got, want)
	})
	for _, name := range []string{pod.ns, path, fmt.Sprint(pid)} {
		outer.probe("--netns", name, addrA, addrB).wantFlux("eth0", a, b)
	}
	target.fix()
	outer.probe("--netns", pod.ns, "--cm", "kernel", addrA, addrB).wantFixed("eth0", a, b)
}

func TestNetnsIgnoresTheOuterSysfs(t *testing.T) {
	l := newLab(t)
	l.host(addrA)
	pod, outer := l.host(), l.initial(addrProber)
	pod.plug("192.0.2.91")

	r := outer.start(binary, "probe", "--netns", pod.ns, "--cm", "counter", addrA).Wait()
	if r.Code != 2 || !strings.Contains(r.Stderr, "eth0 has no RDMA device") {
		t.Errorf("the pod's eth0 was taken for the outer one: %v", r)
	}
}
