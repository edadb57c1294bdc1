package traffic

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/internal/input"
	"github.com/arpflux/arpflux/internal/testlab"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func capturePath(t *testing.T, name string) string {
	return filepath.Join(testlab.Root(t), "testdata", "captures", name)
}

// saved writes text to a file, and returns its path.
func saved(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "beside.txt")
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// analyze judges standard input beside some files. Input that cannot be read at all gives no verdict.
func analyze(t *testing.T, stdin []byte, paths ...string) diagnose.Report {
	reader := input.Reader{Stdin: bytes.NewReader(stdin)}
	gathered, err := reader.Gather(t.Context(), append([]string{"-"}, paths...), nil)
	if err != nil {
		return diagnose.Report{}
	}
	return gathered.Fleet.Judge(gathered.Evidence)
}

// outline words a report's verdict and its faults.
func outline(r diagnose.Report) string {
	words := []string{string(r.Verdict)}
	for _, f := range r.Findings {
		if f.Severity == diagnose.SeverityFault {
			words = append(words, string(f.ID))
		}
	}
	return strings.Join(words, " ")
}

// healthyServer lists the server of the labs, with settings that predict no fault.
const healthyServer = `root@server:~# ip -br address
lo    UNKNOWN 127.0.0.1/8
eth0  UP      192.0.2.10/24
eth1  UP      192.0.2.11/24
root@server:~# ip route
192.0.2.0/24 dev eth0 proto kernel scope link src 192.0.2.10
192.0.2.0/24 dev eth1 proto kernel scope link src 192.0.2.11
root@server:~# sysctl -a | grep -E 'arp_|rp_filter'
net.ipv4.conf.all.arp_announce = 2
net.ipv4.conf.all.arp_filter = 0
net.ipv4.conf.all.arp_ignore = 1
net.ipv4.conf.all.rp_filter = 0
net.ipv4.conf.eth0.arp_announce = 0
net.ipv4.conf.eth0.arp_filter = 0
net.ipv4.conf.eth0.arp_ignore = 0
net.ipv4.conf.eth0.rp_filter = 0
net.ipv4.conf.eth1.arp_announce = 0
net.ipv4.conf.eth1.arp_filter = 0
net.ipv4.conf.eth1.arp_ignore = 0
net.ipv4.conf.eth1.rp_filter = 0
`
