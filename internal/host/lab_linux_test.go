package host

import (
	"fmt"
	"testing"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/testlab/lab"
)

func TestMain(m *testing.M) { lab.Main(m) }

// newHost makes a host with no way out.
func newHost(t testing.TB) *lab.Host {
	t.Helper()
	h := lab.New(t, lab.Options{IPv6: true}).Host()
	// Link-local addresses that appear by themselves would race a comparison.
	h.Sysctl("ipv6/conf/default/addr_gen_mode", 1)
	return h
}

// readHost is Read inside h, with the outer /sys.
func readHost(h *lab.Host) evidence.Host {
	h.T.Helper()
	return readHostWith(h, Options{}, maxEntries)
}

func readHostWith(h *lab.Host, o Options, limit int) evidence.Host {
	h.T.Helper()
	var got evidence.Host
	h.Do(func() (err error) {
		got, err = read(o, limit)
		return err
	})
	return got
}

// addRails adds the ports p0, p1 and so on, cabled in pairs, each with a subnet of its own.
func addRails(h *lab.Host, count int) {
	h.T.Helper()
	var lines []string
	for i := range count {
		if i%2 == 0 {
			lines = append(lines, fmt.Sprintf("link add p%d type veth peer name p%d", i, i+1))
		}
		lines = append(lines, fmt.Sprintf("addr add 10.%d.%d.1/24 dev p%d", i/256, i%256, i))
		lines = append(lines, fmt.Sprintf("link set p%d up", i))
	}
	h.IP(lines...)
}

func portNamed(t testing.TB, h evidence.Host, name string) evidence.Port {
	t.Helper()
	for _, port := range h.Ports {
		if port.Name == name {
			return port
		}
	}
	t.Fatalf("no port %q", name)
	return evidence.Port{}
}
