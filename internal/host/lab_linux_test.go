package host

import (
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/host/ns"
	"github.com/arpflux/arpflux/internal/testlab"
)

var denied error

func TestMain(m *testing.M) {
	denied = ns.Elevate()
	m.Run()
}

// lab is a network namespace with no way out.
type lab struct {
	testing.TB
	*ns.Net
}

func newLab(t testing.TB) lab {
	testlab.Tool(t, "ip")
	n, err := ns.New()
	testlab.Need(t, err == nil, "no network namespace: %v %v", err, denied)
	t.Cleanup(func() { n.Close() })
	l := lab{t, n}
	// Addresses that appear by themselves would race the comparison.
	l.run("", "sh", "-c", "echo 1 >/proc/sys/net/ipv6/conf/default/addr_gen_mode")
	return l
}

func (l lab) run(stdin, tool string, args ...string) string {
	l.Helper()
	if !filepath.IsAbs(tool) {
		tool = testlab.Tool(l, tool)
	}
	var stdout, stderr strings.Builder
	cmd := exec.Command(tool, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	if err := l.Do(cmd.Run); err != nil {
		l.Fatalf("%s %q: %v\n%s", tool, args, err, &stderr)
	}
	return stdout.String()
}

func (l lab) ip(lines string) { l.Helper(); l.run(lines+"\n", "ip", "-batch", "-") }

func (l lab) ask(into any, args string) {
	l.Helper()
	if err := json.Unmarshal([]byte(l.run("", "ip", strings.Fields("-j -d "+args)...)), into); err != nil {
		l.Fatalf("ip %s: %v", args, err)
	}
}

func (l lab) read() evidence.Host { l.Helper(); return l.readUpTo(maxEntries) }

func (l lab) readUpTo(limit int) (h evidence.Host) {
	l.Helper()
	if err := l.Do(func() (err error) { h, err = read(Options{}, limit); return err }); err != nil {
		l.Fatal(err)
	}
	return h
}

// rails adds n ports, each with an address.
func (l lab) rails(n int) {
	var b strings.Builder
	for i := range n {
		if i%2 == 0 {
			fmt.Fprintf(&b, "link add p%d type veth peer name p%d\n", i, i+1)
		}
		fmt.Fprintf(&b, "addr add 10.%d.%d.1/24 dev p%d\nlink set p%[3]d up\n", i/256, i%256, i)
	}
	l.ip(b.String())
}

func portNamed(t testing.TB, h evidence.Host, name string) evidence.Port {
	t.Helper()
	for _, p := range h.Ports {
		if p.Name == name {
			return p
		}
	}
	t.Fatalf("no port %q", name)
	return evidence.Port{}
}
