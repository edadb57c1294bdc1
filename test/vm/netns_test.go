//go:build vm && linux

package vm

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/arpflux/arpflux/internal/testlab"
	"github.com/arpflux/arpflux/internal/testlab/lab"
)

// The outer host has an eth0 too, and of the two only one has an RDMA device.
func TestNetns(t *testing.T) {
	l := newLab(t)
	target := l.Host(addrA, addrB)
	pod := l.Host(addrProber)
	outer := l.Initial()
	outer.Plug(lab.LAN, "198.51.100.1")
	a := target.Ports[0]
	b := target.Ports[1]

	path := pod.Path()
	pid := pod.Start("sleep", "170").Cmd.Process.Pid
	testlab.Await(t, "the pod's process", func() bool {
		want, _ := os.Stat(path)
		got, _ := os.Stat(fmt.Sprintf("/proc/%d/ns/net", pid))
		return os.SameFile(got, want)
	})
	for _, name := range []string{pod.Name, path, fmt.Sprint(pid)} {
		wantFlux(outer.Probe("--netns", name, addrA, addrB), "eth0", a, b)
	}
	cure(target)
	wantFixed(outer.Probe("--netns", pod.Name, "--cm", "kernel", addrA, addrB), "eth0", a, b)
}

func TestNetnsIgnoresTheOuterSysfs(t *testing.T) {
	l := newLab(t)
	l.Host(addrA)
	pod := l.Host()
	outer := l.Initial(addrProber)
	pod.Plug(lab.LAN, "192.0.2.91")

	r := outer.Start(binary, "probe", "--netns", pod.Name, "--cm", "counter", addrA).Wait()
	if r.Code != 2 || !strings.Contains(r.Stderr, "eth0 has no RDMA device") {
		t.Errorf("the pod's eth0 was taken for the outer one: %v", r)
	}
}
