package paste

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/explain"
	"github.com/arpflux/arpflux/internal/input/paste/line"
	"github.com/arpflux/arpflux/internal/input/paste/traffic"
	"github.com/arpflux/arpflux/internal/testlab"
)

const fixtures = "../../../testdata/pastes/"

func allReaders() []line.Reader {
	return []line.Reader{traffic.NewTcpdump("t"), traffic.NewScans("t"), explain.NewReader("t")}
}

func mustRead(t testing.TB, text string) evidence.Evidence {
	t.Helper()
	ev, err := Read(t.Context(), "t", strings.NewReader(text), allReaders()...)
	if err != nil {
		t.Fatal(err)
	}
	return ev
}

func fileText(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func findings(ev evidence.Evidence) []string {
	var found []string
	for _, f := range diagnose.Judge(ev).Findings {
		found = append(found, fmt.Sprintf("%s@%s", f.ID, f.Address))
	}
	slices.Sort(found)
	return found
}

func TestExpected(t *testing.T) {
	for _, row := range testlab.Table(t, fixtures+"expected.tsv") {
		text := fileText(t, fixtures+row["file"])
		for name, damage := range damages {
			t.Run(row["file"]+"/"+name, func(t *testing.T) {
				testlab.CheckFindings(t, findings(mustRead(t, damage(text))), row["must"], row["never"])
			})
		}
	}
}

func describe(hosts []evidence.Host) string {
	var all []string
	for _, h := range hosts {
		w := []string{h.Name + ":"}
		for _, p := range h.Ports {
			for _, a := range p.Addresses {
				w = append(w, p.Name+"="+a.Prefix.String())
			}
		}
		if v, ok := h.All[evidence.ARPIgnore]; ok {
			w = append(w, fmt.Sprint("ignore=", v))
		}
		for _, b := range h.Boot {
			w = append(w, fmt.Sprint("boot=", b.Value))
		}
		for _, id := range h.Read.Tables {
			w = append(w, fmt.Sprint("whole=", id))
		}
		for _, r := range h.RDMA {
			w = append(w, fmt.Sprintf("%s/%d,%s,%s,%d", r.Device, r.Number, r.State, r.Netdev, len(r.GIDs)))
		}
		for _, e := range h.Endpoints {
			w = append(w, fmt.Sprint(e))
		}
		all = append(all, strings.Join(w, " "))
	}
	return strings.Join(all, "; ")
}

func TestHosts(t *testing.T) {
	const (
		one, two = "eth0 UP 10.0.0.1/24\n", "eth0 UP 10.0.0.2/24\n"
		key      = "net.ipv4.conf.all.arp_ignore"
		route    = "10.0.0.0/24 dev eth0 proto kernel scope link src 10.0.0.1\n"
		show     = "[root@a ~]# ip -br a\n"
		a        = "a: eth0=10.0.0.1/24"
	)
	for _, c := range []struct{ name, text, want string }{
		{"repeated name", one + two, "host 1 (line 1): eth0=10.0.0.1/24; host 2 (line 2): eth0=10.0.0.2/24"},
		{"headings", "Server:\n" + one + "On the client:\neth1 UP 10.0.0.2/24\n", "server: eth0=10.0.0.1/24; client: eth1=10.0.0.2/24"},
		{"prose between", one + "Then I looked elsewhere.\neth1 UP 10.0.0.2/24\n", "host 1 (line 1): eth0=10.0.0.1/24; host 2 (line 3): eth1=10.0.0.2/24"},
		{"changed", show + one + show + two, "a: eth0=10.0.0.2/24"},
		{"older quote", show + two + quoted(show+one), "a: eth0=10.0.0.2/24"},
		{"srun", "$ srun -l ip -br a\n0: " + one + "1: " + two, "task 0: eth0=10.0.0.1/24; task 1: eth0=10.0.0.2/24"},
		{"clush -b", "$ clush -ab sysctl " + key + "\n-----\nn[1-2] (2)\n-----\n" + key + " = 1\n", "n1: ignore=1; n2: ignore=1"},
		{"namespace", show + one + "[root@a ~]# ip -n pod -br a\n" + two, a + "; a/pod: eth0=10.0.0.2/24"},
		{"proposal", show + one + "You should try\n" + key + " = 1\n", a},
		{"proposed command", show + one + "Run\n$ sysctl -w " + key + "=1\n", a},
		{"written", show + one + "[root@a ~]# sysctl -w " + key + "=1\n" + key + " = 1\n", a + " ignore=1"},
		{"refused", show + one + "[me@a ~]$ sysctl -w " + key + "=1\nsysctl: permission denied on key\n", a},
		{"file", "[root@a ~]# cat /proc/sys/net/ipv4/conf/all/arp_ignore\n0\n[root@a ~]# cat /etc/sysctl.conf\n" + key + " = 1\n", "a: ignore=0 boot=1"},
		{"grep", "a:~ # grep . /proc/sys/net/ipv4/conf/*/arp_ignore\n/proc/sys/net/ipv4/conf/all/arp_ignore:2\n", "a: ignore=2"},
		{"whole table", show + one + "[root@a ~]# ip r\n" + route, a + " whole=254"},
		{"filtered table", show + one + "[root@a ~]# ip r | grep eth0\n" + route, a},
		{"cut table", show + one + "[root@a ~]# ip r\n" + route + "...\n", a},
		{"masked network", show + "eth0 UP x.x.1.5/24\neth1 UP x.x.1.6/24\n", "a: eth0=241.241.1.5/24 eth1=241.241.1.6/24"},
		{"masked host", show + "eth0 UP 10.0.0.xx/24\neth1 UP 10.0.0.xx/24\n", "a: eth0=10.0.0.254/24 eth1=10.0.0.253/24"},
		{"masked subnet", show + "eth0 UP 10.0.x.x/24\neth1 UP 10.0.x.x/24\n", "a:"},
		{"ibstat", "a# ibstat\nCA 'mlx4_0'\n\tNumber of ports: 1\n\tPort 1:\n\t\tState: Active\n\t\tPhysical state: LinkUp\n", "a: mlx4_0/1,up,,0"},
		{"rdma link", "a# rdma link\nlink rxe0/1 state ACTIVE physical_state LINK_UP netdev eth0\n", "a: rxe0/1,up,eth0,0"},
		{"show_gids", "a# show_gids\nmlx5_0 1 3 0000:0000:0000:0000:0000:ffff:0a00:0001 10.0.0.1 v2 eth0\nn_gids_found=1\n", "a: mlx5_0/1,,eth0,1"},
		{"ibacm", "a# cat /etc/rdma/ibacm_addr.cfg\na-1 mlx4_0 1 default\n", "a: {a-1 mlx4_0 1 2}"},
	} {
		if got := describe(mustRead(t, c.text).Hosts); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.name, got, c.want)
		}
	}
}

func TestPrompts(t *testing.T) {
	for _, text := range []string{"[root@n1 ~]# ", "me@n1.example.org:/tmp$ ", "(base) me@n1:~$ ", "me@n1 ~ % ", "n1:~ # ", "n1 ~ $ ", "n1# ", "n1:/home/me:", "[n1]$ "} {
		if p, _ := parsePrompt(text + "ip addr"); p != (prompt{"n1", "ip addr"}) {
			t.Errorf("%q gives %+v", text, p)
		}
	}
	for _, text := range []string{"Ann <ann@example.org> wrote:", "# a comment", "loss is 50% here", "ann@example.org", "2: eth0@if3: <BROADCAST,UP> mtu 1500"} {
		if p, ok := parsePrompt(text); ok {
			t.Errorf("%q gives %+v", text, p)
		}
	}
}

func TestBadInput(t *testing.T) {
	junk := make([]byte, 8192)
	_, _ = rand.NewChaCha8([32]byte{}).Read(junk)
	if _, err := Read(t.Context(), "t", bytes.NewReader(junk)); !errors.Is(err, errBinary) {
		t.Errorf("junk: %v", err)
	}
	if _, err := read(t.Context(), "t", strings.NewReader(strings.Repeat("text\n", 100)), 99, nil); !errors.Is(err, errTooLong) {
		t.Errorf("too long: %v", err)
	}
	if ev := mustRead(t, "It does not work.\n"); len(ev.Hosts) > 0 || !strings.Contains(ev.Coverage.Untested[0], whatToPaste) {
		t.Errorf("prose: %+v", ev)
	}
}

func FuzzRead(f *testing.F) {
	for _, row := range testlab.Table(f, fixtures+"expected.tsv") {
		if text := fileText(f, fixtures+row["file"]); len(text) < sniffLen { // a long seed stalls the fuzzer
			f.Add(text)
		}
	}
	f.Add("From: A\nSubject: [PATCH]\nOn n1:\n| 10.0.0.2 0x1 0x2 02:00:00:00:00:01 * e0\nInfiniband device 'a' port 1 status:\nstate: 4: ACTIVE\nPermalink\n")
	f.Add(`[{"ifindex":2,"ifname":"e0","flags":["BROADCAST"],"addr_info":[{"family":"inet","local":"10.x.0.1","prefixlen":24}]},{"dst":"default","dev":"e0"}]`)
	f.Add(`[{"user":{"login":"a"},"body":"> a# ip -br a\n> e0 UP 10.0.0.1/24<br>Post by B\nrun rping -a 10.0.0.1"}]`)
	f.Add("a# show_gids\nn_gids_found=0\na# rdma link\nlink a/1 state UP\n---\nn[1-2]\n---\nnet.ipv4.conf.all.rp_filter = 1\n")
	f.Fuzz(func(t *testing.T, text string) {
		ev, err := Read(t.Context(), "t", strings.NewReader(text))
		if err != nil {
			return
		}
		for _, h := range ev.Hosts {
			for _, p := range h.Ports {
				if slices.ContainsFunc(p.Addresses, func(a evidence.Address) bool { return !a.Prefix.IsValid() }) {
					t.Fatalf("invalid address: %+v", p)
				}
			}
		}
		diagnose.Judge(ev)
	})
}

func BenchmarkLog(b *testing.B) {
	grep, path := testlab.Tool(b, "grep"), filepath.Join(b.TempDir(), "log")
	var log bytes.Buffer
	for i := 0; log.Len() < 100e6; i++ {
		fmt.Fprintf(&log, "Mar  3 10:%02d:%02d gpu07 trainer[%d]: step %d finished, loss=0.%04d, wrote /data/run/part-%d\n", i/60%60, i%60, i%9973, i, i%9999, i)
	}
	log.WriteString(fileText(b, fixtures+"long-thread.txt"))
	if err := os.WriteFile(path, log.Bytes(), 0o600); err != nil {
		b.Fatal(err)
	}
	var peer time.Duration
	b.SetBytes(int64(log.Len()))
	for b.Loop() {
		if ev, err := Read(b.Context(), "t", bytes.NewReader(log.Bytes()), allReaders()...); err != nil || len(ev.Hosts) != 3 {
			b.Fatal(len(ev.Hosts), err)
		}
		b.StopTimer()
		start := time.Now()
		if _, err := exec.Command(grep, "-cE", "inet |lladdr|arp_ignore|who-has|RDMA_CM_EVENT", path).Output(); err != nil {
			b.Fatal(err)
		}
		peer += time.Since(start)
		b.StartTimer()
	}
	b.ReportMetric(float64(b.Elapsed())/float64(peer), "x-grep")
}
