package test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/arpflux/arpflux/internal/testlab"
	"github.com/arpflux/arpflux/internal/testlab/lab"
)

// wantWords checks that text matches each pattern, in any case.
func wantWords(t testing.TB, text string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?i)" + pattern).MatchString(text) {
			t.Errorf("no match for %q in:\n%s", pattern, text)
		}
	}
}

func TestBadInput(t *testing.T) {
	t.Parallel()
	typo := filepath.Join(t.TempDir(), "typo.yaml")
	if err := os.WriteFile(typo, []byte("# a comment\n\nhostz: []\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		name, args    string
		cause, remedy string // patterns
	}{
		{"no privilege", "probe " + addrA, "CAP_NET_RAW", "sudo|setcap"},
		{"unknown port", "probe -I eth7 " + addrA, "eth7", "eth0"},
		{"down port", "probe -I eth1 " + addrA, "eth1.* down", "ip link set"},
		{"off-link target", "probe 203.0.113.9", `203\.0\.113\.9`, `-I|192\.0\.2\.|from a host`},
		{"unresolvable target", "probe nowhere.invalid", `nowhere\.invalid`, "address"},
		{"range over the limit", "probe 10.0.0.0/8", `10\.0\.0\.0/8`, `(limit|most|more than)\D*\d`},
		{"missing target file", "probe @/nonexistent/targets", "/nonexistent/targets", "no such file"},
		{"unknown CM method", "probe --cm loud " + addrA, "loud", "auto"},
		{"unknown scenario", "sim run nonesuch", "nonesuch", "sim list|flux"},
		{"mistyped scenario key", "sim run " + typo, "hostz", `(line |:|\[)3\b`},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			l := newLab(t)
			prober := l.Host(addrProber, "192.0.2.91")
			prober.IP("link set dev eth1 down", "address add 10.0.0.1/8 dev eth0")
			cable := newTap(l, prober.Ports[0])
			argv := append([]string{lab.Binary(l.T)}, strings.Fields(c.args)...)
			if c.name == "no privilege" {
				argv = lab.WithCaps(l.T, argv)
			}
			r := prober.Start(argv...).Wait()
			if r.Code != 2 || r.Stdout != "" || strings.Contains(r.Stderr, "goroutine ") {
				t.Errorf("want exit 2 and only a message on stderr, got %v", r)
			}
			wantWords(t, r.Stderr, c.cause, c.remedy)
			// A name server that happens to be on the lab's subnets would be asked for by ARP.
			if frames := cable.frames(sent); len(frames) > 0 && c.name != "unresolvable target" {
				t.Errorf("sent %v", frames[0])
			}
		})
	}
}

func TestTargetForms(t *testing.T) {
	t.Parallel()
	list := filepath.Join(t.TempDir(), "targets")
	if err := os.WriteFile(list, []byte(addrA+"\n"+addrB+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, target := range map[string]string{"range": addrA + "-" + addrB, "block": addrA + "/31", "file": "@" + list} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLab(t)
			l.Host(addrA, addrB)
			l.Host(addrProber).Probe(target).Want("fault", lab.About("arp-flux", addrA), lab.About("arp-flux", addrB))
		})
	}
}

func TestUserNamespacesForbidden(t *testing.T) {
	t.Parallel()
	binary := lab.Binary(t)
	// The limit belongs to the user namespace that unshare makes, so the machine's is untouched.
	forbid := func(argv ...string) testlab.Result {
		return lab.Start(t, "", append([]string{
			testlab.Tool(t, "unshare"), "--user", "--map-user=1000", "--map-group=1000", "--keep-caps",
			"sh", "-ec", `echo 0 >/proc/sys/user/max_user_namespaces; exec "$@"`, "sh",
			testlab.Tool(t, "setpriv"), "--ambient-caps=-all", "--inh-caps=-all",
		}, argv...)...).Wait()
	}
	control := forbid("true")
	testlab.Need(t, control.Code == 0, "cannot make a user namespace (%s); set user.max_user_namespaces above 0",
		strings.TrimSpace(control.Stderr))
	r := forbid(binary, "sim", "exec", "fixed", "--", "true")
	if r.Code != 2 {
		t.Errorf("want exit 2, got %v", r)
	}
	wantWords(t, r.Stderr, "user namespace", "root|sudo", "max_user_namespaces")
}
