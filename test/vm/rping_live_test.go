//go:build vm && linux

package vm

import (
	"bufio"
	"context"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/host/ns"
	"github.com/arpflux/arpflux/internal/testlab"
	"github.com/arpflux/arpflux/internal/testlab/lab"
	"github.com/arpflux/arpflux/probe"
)

// session starts an endless rping that checks its data, and counts its pings. Reading them
// slowly paces it, since at full speed it would take the whole processor.
func (l *simLab) session(addr string) *atomic.Int64 {
	l.t.Helper()
	const page = 4096
	path := filepath.Join(l.t.TempDir(), "pings")
	if err := unix.Mkfifo(path, 0o600); err != nil {
		l.t.Fatal(err)
	}
	fd, err := unix.Open(path, unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err == nil {
		_, err = unix.FcntlInt(uintptr(fd), unix.F_SETPIPE_SZ, page)
	}
	if err != nil {
		l.t.Fatal(err)
	}
	pipe := os.NewFile(uintptr(fd), path)
	l.t.Cleanup(func() { _ = pipe.Close() })

	_, port := l.serve("server", addr, "-S", fmt.Sprint(page))
	// A long line fills the pipe, so that few pings wait in it.
	l.on("client", "sh", "-c", fmt.Sprintf(`exec rping -c -a %s -p %d -S %d -v -V >"$0"`, addr, port, page), path)
	var pings atomic.Int64
	go func() {
		lines := bufio.NewScanner(pipe)
		for lines.Scan() {
			pings.Add(1)
			time.Sleep(200 * time.Millisecond)
		}
	}()
	return &pings
}

// resources is what `rdma resource` says of the server's devices.
func (l *simLab) resources() []string {
	l.t.Helper()
	var lines []string
	const script = `rdma resource; for kind in cm_id pd cq mr; do rdma resource show $kind; done`
	for line := range strings.Lines(lab.Start(l.t, "", "sh", "-ec", script).Output()) {
		aboutServer := func(path string) bool {
			name := filepath.Base(path)
			return strings.Contains(line, name) && (strings.HasSuffix(name, "_1_0") || strings.HasSuffix(name, "_1_1"))
		}
		if slices.ContainsFunc(l.devices(), aboutServer) {
			lines = append(lines, line)
		}
	}
	return lines
}

// The target has flux, and the session's own client is among the probers: the worst case, since
// each wrong reply is a chance to spoil the neighbour entry that the session uses.
func TestRpingSurvivesAThousandProbes(t *testing.T) {
	const probers = 16 // a probe waits far longer than it works
	text := `schema: arpflux.scenario/1
hosts:
  - {name: client, ports: [{name: eth0, addresses: [192.0.2.1/24]}]}
  - {name: server, ports: [{name: eth0, addresses: [` + addrA + `/24]}, {name: eth1, addresses: [` + addrB + `/24]}]}
`
	hosts := []string{"client"}
	for i := 1; i < probers; i++ {
		hosts = append(hosts, fmt.Sprint("peer", i))
		text += fmt.Sprintf("  - {name: peer%d, rdma: false, ports: [{name: eth0, addresses: [192.0.2.%d/24]}]}\n", i, 100+i)
	}
	file := filepath.Join(t.TempDir(), "lab.yaml")
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	l := startSimLab(t, file)
	t.Setenv("ARPFLUX_LAB", l.handle)

	pings := l.session(addrB) // eth1 wins the race, so its address works
	advance := func(what string) {
		goal := pings.Load() + 10
		testlab.Await(t, what, func() bool { return pings.Load() > goal })
	}
	advance("the session to start")
	resources := l.resources()
	log := lab.Start(t, "", "dmesg").Output()
	if !strings.Contains(strings.Join(resources, ""), "state CONNECT") || log == "" {
		t.Fatalf("no connection or no kernel log to watch: %q", resources)
	}

	defer debug.SetGCPercent(debug.SetGCPercent(2000)) // collecting is slow under emulation
	ctx, cancel := context.WithTimeout(t.Context(), 3*lab.Patience)
	defer cancel()
	var all sync.WaitGroup
	var answered atomic.Int64
	for _, host := range hosts {
		all.Go(func() {
			heard, err := probeRepeatedly(ctx, host, &answered)
			if err != nil || heard == 0 {
				t.Errorf("%s: %d probes heard CM: %v", host, heard, err)
			} else if host == "client" {
				t.Logf("the session's client made %d of the probes", heard)
			}
		})
	}
	all.Wait()
	t.Logf("%d probes heard the target's CM, during %d pings", answered.Load(), pings.Load())

	advance("the session to go on")
	if after := l.resources(); !slices.Equal(after, resources) {
		t.Errorf("rdma resource, before:\n%s\nafter:\n%s", resources, after)
	}
	if after := lab.Start(t, "", "dmesg").Output(); after != log {
		t.Errorf("the kernel logged:\n%s", strings.TrimPrefix(after, log))
	}
}

// probeRepeatedly runs whole probes in this process, which is far quicker under emulation than
// starting the binary. One that was too hurried to hear CM does not count.
func probeRepeatedly(ctx context.Context, host string, answered *atomic.Int64) (heard int, err error) {
	n, _, err := ns.Join(host)
	if err != nil {
		return 0, err
	}
	defer n.Close()
	cfg := probe.Config{
		Targets: []netip.Addr{netip.MustParseAddr(addrB)},
		Rounds:  1, Window: 100 * time.Millisecond, CM: probe.CMRaw,
	}
	err = n.DoWithSysfs(func() error {
		for answered.Load() < 1000 && ctx.Err() == nil {
			e, err := probe.Run(ctx, cfg)
			if err != nil {
				return err
			}
			if slices.ContainsFunc(e.Tests, answeredByCM) {
				heard++
				answered.Add(1)
			}
		}
		return ctx.Err()
	})
	return heard, err
}

func answeredByCM(t evidence.Test) bool {
	return t.Question == evidence.QuestionCM && t.Reaction == evidence.ReactionAnswer
}
