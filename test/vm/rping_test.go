//go:build vm && linux

package vm

import (
	"encoding/json"
	"fmt"
	"maps"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/arpflux/arpflux/internal/testlab"
	"github.com/arpflux/arpflux/internal/testlab/lab"
	"github.com/arpflux/arpflux/sim"
)

// rpingPorts are unique, because `rdma resource` mixes the listeners of all labs.
var rpingPorts atomic.Int32

func newRpingPort() int { return 7700 + int(rpingPorts.Add(1)) }

func rpingServer(addr string, port int) []string {
	return []string{"rping", "-s", "-a", addr, "-p", strconv.Itoa(port)}
}

func awaitRping(t testing.TB, ports ...int) {
	t.Helper()
	testlab.Await(t, "rping to listen", func() bool {
		time.Sleep(300 * time.Millisecond) // leave it the processor
		ids := lab.Start(t, "", "rdma", "resource", "show", "cm_id").Output()
		return !slices.ContainsFunc(ports, func(port int) bool {
			return !regexp.MustCompile(fmt.Sprintf(`LISTEN.*:%d\b`, port)).MatchString(ids)
		})
	})
}

func rpingClient(addr string, port int, limit time.Duration) []string {
	seconds := fmt.Sprint(limit.Seconds())
	return []string{"timeout", seconds, "rping", "-c", "-a", addr, "-p", strconv.Itoa(port), "-C", "3", "-V"}
}

// portPair is an address, and a MAC that a client might have for it.
type portPair struct {
	addr, mac string
	port      int // of the server on the host with that MAC
}

func TestRpingConnectsExactlyWhenAnswered(t *testing.T) {
	for name, holders := range map[string]map[string][]string{
		"flux":           {addrA: {"server"}, addrB: {"server"}},
		"rp-filter-1":    {addrA: {"server"}, addrB: {"server"}},
		"duplicate":      {addrA: {"server", "intruder"}},
		"ipv6-rails":     {"2001:db8::10": {"server"}, "2001:db8::11": {"server"}},
		"ipv6-duplicate": {"2001:db8::10": {"server", "intruder"}},
	} {
		t.Run(name, func(t *testing.T) { compareWithRping(t, name, holders) })
	}
}

func compareWithRping(t *testing.T, scenario string, holders map[string][]string) {
	s, err := sim.Load(scenario)
	if err != nil {
		t.Fatal(err)
	}
	built, err := sim.Build(t.Context(), s, sim.Options{RDMA: sim.RXE})
	if err != nil {
		t.Fatal(err)
	}
	defer func() {
		if err := built.Close(); err != nil {
			t.Error(err)
		}
	}()
	in := func(host string, argv ...string) (p *lab.Process) {
		err := built.Do(host, func() error {
			p = lab.Start(t, "", argv...)
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
		return p
	}

	var out strings.Builder
	cmd := exec.Command(binary, "probe", "--json", "--window", "2s")
	cmd.Args = slices.AppendSeq(cmd.Args, maps.Keys(holders))
	cmd.Stdout = &out
	cmd.Stderr = &out
	var r lab.Report
	if _, err := built.Exec("client", cmd); err != nil || json.Unmarshal([]byte(out.String()), &r) != nil {
		t.Fatalf("%v\n%s", err, &out)
	}

	var answered, others []portPair
	var ports []int
	for addr, hosts := range holders {
		port := map[string]int{}
		for _, host := range hosts {
			port[host] = newRpingPort()
			in(host, append(rpingServer(addr, port[host]), "-P")...)
			ports = append(ports, port[host])
		}
		for _, label := range s.Labels() {
			if label.HWAddr.IsZero() || !slices.Contains(hosts, label.Host) {
				continue
			}
			pair := portPair{addr, label.HWAddr.String(), port[label.Host]}
			if r.Cells("eth0", addr)[pair.mac] == "answered" {
				answered = append(answered, pair)
			} else if !strings.Contains(addr, ":") { // over IPv6, a wrong port panics the rdma_rxe of Linux 7.3
				others = append(others, pair)
			}
		}
	}
	if len(answered) == 0 {
		t.Fatalf("no port answered, so nothing shows that rping can work\n%s", &out)
	}
	awaitRping(t, ports...)

	try := func(pair portPair, limit time.Duration) (testlab.Result, time.Duration) {
		in("client", "ip", "neigh", "replace", pair.addr, "dev", "eth0", "nud", "permanent", "lladdr", pair.mac).Output()
		began := time.Now()
		got := in("client", rpingClient(pair.addr, pair.port, limit)...).Wait()
		return got, time.Since(began)
	}
	// A hang is judged by how long a success takes on this machine.
	slowest := time.Second
	for _, pair := range answered {
		got, took := try(pair, time.Minute)
		if got.Code != 0 { // on a starved machine, the server can outwait the client's CM
			got, took = try(pair, time.Minute)
		}
		if got.Code != 0 {
			t.Errorf("%v answered the probe, but: %v", pair, got)
		}
		slowest = max(slowest, took)
	}
	const timedOut = 124
	for _, pair := range others {
		if got, _ := try(pair, 2*slowest); got.Code != timedOut && !strings.Contains(got.Stderr, "UNREACHABLE, error -110") {
			t.Errorf("%v did not answer the probe, but: %v", pair, got)
		}
	}
	t.Logf("%d pairs connected and %d hung", len(answered), len(others))
}
