package test

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/arpflux/arpflux/internal/testlab"
)

// probeArgv is the command line of a probe. A later --window in args overrides this one.
func (l *lab) probeArgv(args ...string) []string {
	return append([]string{l.binary, "probe", "--window", testlab.Stretch(time.Second).String()}, args...)
}

// startProbe starts `arpflux probe --json` in the host.
func (h *host) startProbe(args ...string) *process {
	h.t.Helper()
	return h.start(h.probeArgv(append([]string{"--json"}, args...)...)...)
}

func (h *host) probe(args ...string) report {
	h.t.Helper()
	return h.startProbe(args...).probeReport()
}

// withCaps wraps argv so that it runs with the named capabilities and no others.
func (l *lab) withCaps(argv []string, caps ...string) []string {
	l.t.Helper()
	set := strings.Join(append([]string{"-all"}, caps...), ",+")
	return append([]string{testlab.Tool(l.t, "setpriv"), "--inh-caps=-all", "--bounding-set=" + set}, argv...)
}

var arpingReply = regexp.MustCompile(`reply from \S+ \[([0-9A-Fa-f:]{17})\]`)

// arping returns, for each address, the sorted MACs that `arping -b` hears on the first port.
func (h *host) arping(addrs ...string) map[string][]string {
	h.t.Helper()
	tool := testlab.Tool(h.t, "arping")
	testlab.Need(h.t, strings.Contains(h.start(tool, "-V").Wait().Stdout, "iputils"),
		"arping is not the one from iputils; on Debian: apt-get install iputils-arping")
	running := map[string]*process{}
	for _, addr := range addrs {
		running[addr] = h.start(tool, "-b", "-c", "2", "-I", h.ports[0].name, addr)
	}
	heard := map[string][]string{}
	for addr, p := range running {
		r := p.Wait()
		if !strings.Contains(r.Stdout, "Sent ") {
			h.t.Fatal(r)
		}
		var macs []string
		for _, match := range arpingReply.FindAllStringSubmatch(r.Stdout, -1) {
			macs = append(macs, strings.ToLower(match[1]))
		}
		slices.Sort(macs)
		heard[addr] = slices.Compact(macs)
	}
	return heard
}

// neighbour is what lasts of an entry: the kernel moves freely among the unpinned states.
type neighbour struct {
	MAC    string
	Pinned bool
}

// neighbours returns the first port's entries for addrs.
func (h *host) neighbours(addrs ...string) map[string]neighbour {
	h.t.Helper()
	out := h.start(h.ipTool, "-json", "neigh", "show", "nud", "all", "dev", h.ports[0].name).Output()
	var entries []struct {
		Dst, Lladdr string
		State       []string
		// ip prints a flag that is set as a key with the value null.
		Managed     json.RawMessage
		ExternLearn json.RawMessage `json:"extern_learn"`
	}
	if err := json.Unmarshal([]byte(out), &entries); err != nil {
		h.t.Fatalf("%v in %s", err, out)
	}
	table := map[string]neighbour{}
	for _, e := range entries {
		if slices.Contains(addrs, e.Dst) {
			pinned := slices.Contains(e.State, "PERMANENT") || slices.Contains(e.State, "NOARP") ||
				e.Managed != nil || e.ExternLearn != nil
			table[e.Dst] = neighbour{e.Lladdr, pinned}
		}
	}
	return table
}

// outliveLocktime waits until the kernel will let a reply overwrite the entries made so far.
func outliveLocktime() { time.Sleep(1200 * time.Millisecond) }

// follow runs a report's advice as root would, whose PATH has ip and sysctl.
func (h *host) follow(commands []string) {
	path := "PATH=" + filepath.Dir(h.ipTool) + ":" + filepath.Dir(testlab.Tool(h.t, "sysctl")) + ":/usr/bin:/bin"
	h.start("env", path, "sh", "-ec", strings.Join(commands, "\n")).Output()
}
