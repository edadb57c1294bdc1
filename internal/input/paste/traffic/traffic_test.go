package traffic

import (
	"strings"
	"testing"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/input/paste/line"
)

func judge(text string) diagnose.Report {
	readers := []line.Reader{NewTcpdump("t"), NewScans("t")}
	for i, s := range strings.Split(text, "\n") {
		s = strings.TrimSpace(s)
		for _, r := range readers {
			if s != "" && r.Take(line.Line{Number: i + 1, Text: s}) {
				break
			}
		}
	}
	return diagnose.Judge(evidence.Merge(readers[0].Evidence(), readers[1].Evidence()))
}

const (
	rivals   = "fault multiple-responders"
	flapping = "fault address-flapping"
)

// arpingRun is the output of one request. Its arguments end the addresses of the asker and of the port.
func arpingRun(asker, port string) string {
	return `
ARPING 10.3.0.5 from 10.3.0.` + asker + ` eth0
Unicast reply from 10.3.0.5 [02:00:00:00:01:` + port + `]  0.61ms
Sent 1 probes (1 broadcast(s))
Received 1 response(s)`
}

var samples = []struct{ name, want, text string }{
	{"tcpdump", rivals, `
10:15:02.100211 ARP, Request who-has 10.3.0.5 tell 10.3.0.9, length 28
10:15:02.100305 ARP, Reply 10.3.0.5 is-at 02:00:00:00:01:01 (oui Unknown), length 46
10:15:02.400318 ARP, Ethernet (len 6), IPv4 (len 4), Reply 10.3.0.5 is-at 02:00:00:00:01:00, length 46`},
	{"old tcpdump without timestamps", rivals, `
arp who-has 10.3.0.5 tell 10.3.0.9
arp reply 10.3.0.5 is-at 2:0:0:0:1:1
arp reply 10.3.0.5 is-at 2:0:0:0:1:0`},
	{"a failover", "ok", `
10:15:02.100211 ARP, Request who-has 10.3.0.5 tell 10.3.0.9, length 28
10:15:02.100305 ARP, Reply 10.3.0.5 is-at 02:00:00:00:01:01, length 46
10:15:03.100211 ARP, Request who-has 10.3.0.5 tell 10.3.0.9, length 28
10:15:03.100318 ARP, Reply 10.3.0.5 is-at 02:00:00:00:01:00, length 46`},
	{"cut within an address", "inconclusive", `
10:15:02.100211 ARP, Request who-has 10.3.0.5 tell 10.3.0.9, length 28
10:15:02.100305 ARP, Reply 10.3.0.5 is-at 02:00:00:00:01:1f, length 46
10:15:02.100318 ARP, Reply 10.3.0.5 is-at 02:00:00:00:01:1`},
	{"wrapped, with a ping", "fault arp-flux", `
10:15:02.100211 02:00:00:00:02:00 > ff:ff:ff:ff:ff:ff, ethertype ARP
(0x0806), length 42: Request who-has 10.3.0.5 tell
10.3.0.9, length 28
10:15:02.100305 02:00:00:00:01:01 > 02:00:00:00:02:00, ethertype ARP
(0x0806), length 60: Reply 10.3.0.5 is-at
02:00:00:00:01:01, length 46
10:15:02.100318 02:00:00:00:01:00 >
02:00:00:00:02:00, ethertype ARP (0x0806), length 60: Reply 10.3.0.5 is-at 02:00:00:00:01:00,
length 46
10:15:02.100400 02:00:00:00:02:00 > 02:00:00:00:01:01, ethertype IPv4 (0x0800), length 98: ` +
		`10.3.0.9 > 10.3.0.5: ICMP echo request, id 7, seq 1, length 64
10:15:02.100500 02:00:00:00:01:00 > 02:00:00:00:02:00, ethertype IPv4 (0x0800), length 98: ` +
		`10.3.0.5 > 10.3.0.9: ICMP echo reply, id 7, seq 1, length 64`},
	{"any interface, on the server", "fault arp-flux", `
10:15:02.100211 eth1  B   ARP, Request who-has 10.3.0.5 tell 10.3.0.9, length 28
10:15:02.100305 eth1  Out ARP, Reply 10.3.0.5 is-at 02:00:00:00:01:01, length 28
10:15:02.100311 eth0  B   ARP, Request who-has 10.3.0.5 tell 10.3.0.9, length 28
10:15:02.100318 eth0  Out ARP, Reply 10.3.0.5 is-at 02:00:00:00:01:00, length 28`},
	{"two VLANs", "ok", `
10:15:02.100305 02:00:00:00:01:01 > 02:00:00:00:02:00, ethertype 802.1Q (0x8100), length 60: ` +
		`vlan 7, p 0, ethertype ARP, Reply 10.3.0.5 is-at 02:00:00:00:01:01, length 46
10:15:02.100318 02:00:00:00:01:00 > 02:00:00:00:02:00, ethertype 802.1Q (0x8100), length 60: ` +
		`vlan 8, p 0, ethertype ARP, Reply 10.3.0.5 is-at 02:00:00:00:01:00, length 46`},
	{"iputils", rivals, `
ARPING 10.3.0.5 from 10.3.0.9 eth0
Unicast reply from 10.3.0.5 [02:00:00:00:01:0A]  0.61ms
Unicast reply from 10.3.0.5 [02:00:00:00:01:0B]  0.65ms
Sent 1 probes (1 broadcast(s))
Received 2 response(s)`},
	{"arping -D", "inconclusive", `
ARPING 10.3.0.5 from 0.0.0.0 eth0
Unicast reply from 10.3.0.5 [02:00:00:00:01:0A]  0.61ms
Unicast reply from 10.3.0.5 [02:00:00:00:01:0B]  0.65ms`},
	{"no response", "fault no-answer", `
ARPING 10.3.0.5 from 10.3.0.9 eth0
Sent 3 probes (3 broadcast(s))
Received 0 response(s)`},
	{"Habets, taking turns", "ok", `
ARPING 10.3.0.5
60 bytes from 02:00:00:00:01:0a (10.3.0.5): index=0 time=1.2 msec
60 bytes from 02:00:00:00:01:0a (10.3.0.5): index=1 time=1.2 msec
60 bytes from 02:00:00:00:01:0b (10.3.0.5): index=2 time=1.2 msec
60 bytes from 02:00:00:00:01:0b (10.3.0.5): index=3 time=1.2 msec
4 packets transmitted, 4 packets received,   0% unanswered (0 extra)`},
	{"replies in turn, past midnight", flapping, `
23:40:02.100305 ARP, Reply 10.3.0.5 is-at 02:00:00:00:01:01, length 46
23:50:02.100305 ARP, Reply 10.3.0.5 is-at 02:00:00:00:01:00, length 46
00:00:02.100305 ARP, Reply 10.3.0.5 is-at 02:00:00:00:01:01, length 46
00:10:02.100305 ARP, Reply 10.3.0.5 is-at 02:00:00:00:01:00, length 46`},
	{"replies in turn, a day apart", flapping, `
2026-03-01 04:00:00.100305 ARP, Reply 10.3.0.5 is-at 02:00:00:00:01:01, length 46
2026-03-02 04:00:00.100306 ARP, Reply 10.3.0.5 is-at 02:00:00:00:01:00, length 46
2026-03-03 04:00:00.100307 ARP, Reply 10.3.0.5 is-at 02:00:00:00:01:01, length 46
2026-03-04 04:00:00.100308 ARP, Reply 10.3.0.5 is-at 02:00:00:00:01:00, length 46`},
	{"Habets, flapping", flapping, `
ARPING 10.3.0.5
60 bytes from 02:00:00:00:01:0a (10.3.0.5): index=0 time=1.2 msec
60 bytes from 02:00:00:00:01:0b (10.3.0.5): index=1 time=1.2 msec
60 bytes from 02:00:00:00:01:0a (10.3.0.5): index=2 time=1.2 msec
60 bytes from 02:00:00:00:01:0b (10.3.0.5): index=3 time=1.2 msec
4 packets transmitted, 4 packets received,   0% unanswered (0 extra)`},
	{"iputils, both answering", rivals, `
ARPING 10.3.0.5 from 10.3.0.9 eth0` + strings.Repeat(`
Unicast reply from 10.3.0.5 [02:00:00:00:01:0A]  0.61ms
Unicast reply from 10.3.0.5 [02:00:00:00:01:0B]  0.65ms`, 3) + `
Sent 3 probes (3 broadcast(s))
Received 6 response(s)`},
	{"iputils, run after run", flapping, strings.Repeat(arpingRun("9", "0A")+arpingRun("9", "0B"), 2)},
	{"iputils, from two peers of a bond", "ok", strings.Repeat(arpingRun("8", "0A")+arpingRun("9", "0B"), 3)},
	{"arp-scan", rivals, `
Interface: eth0, type: EN10MB, MAC: 02:00:00:00:02:00, IPv4: 10.3.0.9
Starting arp-scan 1.10.0 with 256 hosts
10.3.0.4	02:00:00:00:03:00	(Unknown)
10.3.0.4	02:00:00:00:03:00	(Unknown) (DUP: 2)
10.3.0.5	02:00:00:00:01:00	(Unknown)
10.3.0.5	02:00:00:00:01:01	(Unknown) (DUP: 2)`},
}

func TestSamples(t *testing.T) {
	for _, c := range samples {
		r := judge(c.text)
		got := string(r.Verdict)
		for _, f := range r.Findings {
			got += " " + string(f.ID)
			if len(f.Citations) != 1 || len(f.Citations[0].Lines) == 0 {
				t.Errorf("%s: %s cites %v", c.name, f.ID, f.Citations)
			}
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func FuzzReaders(f *testing.F) {
	for _, c := range samples {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, a := range judge(text).Answers {
			if !a.Address.IsValid() {
				t.Errorf("an answer without an address: %+v", a)
			}
		}
	})
}
