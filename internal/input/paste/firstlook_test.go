package paste

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/input/paste/line"
	"github.com/arpflux/arpflux/internal/testlab"
)

// recorder is a reader that takes nothing, and keeps every line that it is offered.
type recorder struct {
	lines []line.Line
}

func (r *recorder) Take(l line.Line) bool {
	r.lines = append(r.lines, l)
	return false
}

func (r *recorder) Evidence() evidence.Evidence {
	return evidence.Evidence{}
}

// outcome is all that reading a text gives, and all that any reader could have seen of it.
type outcome struct {
	thread  Thread
	offered []line.Line
	err     error
}

func readWith(t *testing.T, text string, look func(string) line.Signs) outcome {
	var seen recorder
	thread, err := read(t.Context(), "t", strings.NewReader(text), look, append(allReaders(), &seen))
	return outcome{thread, seen.lines, err}
}

// logLine is prose that the scanner skims, as it may the line after it.
const logLine = "Mar  3 10:00:01 gpu07 trainer[7]: step 1 finished, and wrote /data/run/part-1\n"

// checkFirstLook checks the text as it is, and with each of its lines amid a log. There each is also
// made long enough to be skimmed, by wider spaces or by more words.
func checkFirstLook(t *testing.T, text string) {
	t.Helper()
	compareLooks(t, text)
	for _, change := range []func(string) string{
		func(l string) string { return l },
		func(l string) string { return strings.Replace(l, " ", strings.Repeat(" ", 60), 1) },
		func(l string) string { return l + strings.Repeat(" 1", 30) },
	} {
		compareLooks(t, eachLine(func(l string) string { return logLine + change(l) })(text))
	}
}

// compareLooks reads the text with the first look, and again with every step taken on every line.
func compareLooks(t *testing.T, text string) {
	t.Helper()
	got := readWith(t, text, line.SignsOf)
	want := readWith(t, text, func(string) line.Signs { return line.AllSigns })
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%q\nwith the first look: %+v\nwithout: %+v", text, got, want)
	}
}

// oneSignEach has lines that one step needs, each with as little other punctuation as can be.
var oneSignEach = []string{
	"n1:/home:ip a", "n1$ ip a", "n1# ip a", "n1% ip a", "n1> ip a", "me@n1 ~", "❯ ip a", "me㉿n1 ~",
	"a=3Db", "a =20", "=09a", "n1=E2=94=82n2", "? ? inet", "a&amp;b", "n1&#36; ip a", "a<br>b", "<b>a</b>",
	"^[[0ma", `\e[0ma`, `a\_b`, "\x1b[0ma", "a\x7fb", "`a`", "**a**", "a│b", "a |n1:/home:ip a",
	"a e0: <BROADCAST> e1 Link encap:Ethernet",
}

const longName = "a-host-whose-name-is-so-long-that-its-header-could-be-skimmed"

// oneClueEach has lines that are more than prose, each for a single reason.
var oneClueEach = []string{
	"e0 Link encap:Local Loopback a", "e0 UP 1 2 3", "e0 UNKNOWN 1 2 3", "e0 DOWN 1 2 3",
	"e0 LOWERLAYERDOWN 1 2 3", "e0 DORMANT 1 2 3", "blackhole default metric 1 proto static",
	"Kernel IP routing table a", "Destination Gateway Genmask Flags Metric", "Address HWtype HWaddress Flags Mask",
	"IP address HW type Flags", "n1 ether 02:00:00:00:00:01 C e0", "n1 infiniband 80:00 C ib0",
	"n1 (incomplete) a C e0", "? (10.0.0.1) at <incomplete> on e0", "fe80::1 dev e0 lladdr 02:00:00:00:00:01 STALE",
	"Infiniband device 'a' port 1 status", "0000:3b:00.0 mlx5_0 (MT4123) fw 20.31 port 1 (ACTIVE) ==> e0 (Up)",
	"link a/1 state ACTIVE netdev e0", "link a/1 subnet_prefix 0 lid 1", "DEV PORT INDEX GID VER", "n_gids_found=1",
	"a 1 3 0000:0000:0000:0000:0000:ffff:0a00:0001 v2 e0", `a u2.0 nonthreadsafe nondefault b.so c "a 1" ""`,
	`a u2.0 threadsafe nondefault b.so c "a 1" ""`, "net/ipv4/conf/all/rp_filter = 1 # a",
	"net.ipv4.conf.all.rp_filter = 1",
	"/proc/sys/net/ipv4/conf/all/rp_filter:1", "0: from all lookup local", `[ { "dst": "default", "dev": "e0" } ]`,
	"-net/ipv4/conf/all/rp_filter = 1 # a", "link/ether 02:00:00:00:00:01 brd a b", "link/infiniband 1", "inet 1",
	"lladdr 1", "HWaddr 1", "netmask 1", "qdisc 1", "nexthop 1", "ann · Mar 3", longName + " | CHANGED | rc=0 >>",
	"[1] 10:00:00 [SUCCESS] " + longName,
	"-----Original Message----- a b c", "Post by Ann B Lee",
	"Previous message (by thread) a", "ann commented on Mar 3", "ann opened this issue Mar 3",
	"Ann B C Lee added a comment - 1/Mar/21", "On Monday at ten Ann wrote:", "and then I ran `rping -c -a 10.0.0.1`",
	"rping -c -a 10.0.0.1 -v\nreturn status 0 a b",
	"- - - - -\nn1\n- - - - -", "sudo /sbin/ip a | grep a", "/sbin/ip a | grep a", "ip a | grep a", "n1# ip a s e0",
	"Subject: [PATCH] Find it", "> a b c d e",
}

func TestFirstLookMissesNoClue(t *testing.T) {
	for _, text := range oneClueEach {
		// The readers are told of the prompt until a header ends the post.
		checkFirstLook(t, "me@n0:~$ uname\n"+text+"\ne0 UP 10.0.0.1/24\n"+noDevice)
	}
}

func TestFirstLookChangesNothing(t *testing.T) {
	for _, row := range testlab.Table(t, fixtures+"expected.tsv") {
		text := fixture(t, row["file"])
		for _, damage := range damages {
			compareLooks(t, damage(text))
		}
		compareLooks(t, asQuotedPrintable(text))
		checkFirstLook(t, text)
	}
	// Each byte comes at each place of each line, and so also alone in each part of SignsOf's loop.
	for _, text := range oneSignEach {
		var b strings.Builder
		b.WriteString(strings.Repeat("The head must look like text.\n", 150))
		for at := range len(text) + 1 {
			for c := range 256 {
				b.WriteString(text[:at] + string([]byte{byte(c)}) + text[at:] + "\n")
			}
		}
		checkFirstLook(t, text)
		compareLooks(t, b.String())
	}
}

func FuzzFirstLook(f *testing.F) {
	addSeeds(f)
	for _, text := range slices.Concat(oneSignEach, oneClueEach) {
		f.Add(text + "\ne0 UP 10.0.0.1/24\n" + noDevice)
	}
	f.Fuzz(checkFirstLook)
}
