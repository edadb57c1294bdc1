package termlog

import (
	"strings"
	"testing"
)

// prefixes are model-written, after the formats that these tools are known for.
var prefixes = map[string]string{
	"ts":                    "Mar 04 10:11:12 ",
	"ts -s":                 "00:00:07 ",
	"ts %.T":                "10:11:12.123456 ",
	"ts %s":                 "1772619072 ",
	"ts %.s":                "1772619072.123456 ",
	"ts %F %T":              "2026-03-04 10:11:12 ",
	"date":                  "Wed Mar  4 10:11:12 UTC 2026 ",
	"date, with a colon":    "Wed Mar  4 10:11:12 AM CET 2026: ",
	"date -R":               "Wed, 04 Mar 2026 10:11:12 +0100 ",
	"minicom":               "[2026-03-04 10:11:12.123] ",
	"MobaXterm":             "[2026-03-04  10:11.12] ",
	"Tera Term":             "[Wed Mar 04 10:11:12.123 2026] ",
	"Tera Term, elapsed":    "[0 00:00:07.123] ",
	"SecureCRT":             "10:11:12.123: ",
	"SecureCRT, no gap":     "[10:11:12]",
	"Windows":               "04/03/2026 10:11:12 AM ",
	"German":                "04.03.2026 10:11:12 | ",
	"iTerm2":                "[3/4/26, 10:11:12\u202fPM] ",
	"compact":               "20260304_10:11:12\t",
	"Python":                "2026-03-04 10:11:12,123 - ",
	"Python, with a level":  "2026-03-04 10:11:12,123 INFO ",
	"cloud-init":            "[  123.456789] cloud-init[412]: ",
	"Jenkins":               "[2026-03-04T10:11:12.123Z] ",
	"kubectl":               "2026-03-04T10:11:12.123456789+01:00 ",
	"a container's file":    "2026-03-04T10:11:12.123456789Z stdout F ",
	"kubectl in Jenkins":    "10:11:12 2026-03-04T10:11:12.123456789Z ",
	"syslog":                "Mar  4 10:11:12 gpu01 root: ",
	"journalctl":            "Mar 04 10:11:12 head collect.sh[412]: ",
	"journalctl, short-iso": "2026-03-04T10:11:12+0000 gpu01.example.org sh[412]: ",
	"journalctl, full":      "Wed 2026-03-04 10:11:12 UTC gpu01 sh[412]: ",
	"journalctl, monotonic": "[  123.456789] gpu01 sh[412]: ",
	"Ansible":               "2026-03-04 10:11:12,123 p=412 u=root n=ansible INFO| ",
}

// texts must come out whole, with a prefix and without.
var texts = []string{
	"root@gpu01:~# echo 1 > /proc/sys/net/ipv4/conf/all/arp_ignore",
	"2: eth0: <BROADCAST,NOARP,UP> mtu 1500",
	"gpu01: 2: eth0: <BROADCAST,UP> mtu 1500",
	"12: OK no fault predicted from settings",
	"OK no fault predicted from settings",
	"02:00:00:00:01:01",
	"fe80::202:c903:0:1 dev ib0 FAILED",
	"IP address       HW type     Flags",
	"Port 1:",
	"inet6 addr: fe80::1/64 Scope:Link",
	"1000000000:	from all lookup 100",
	"10:11:12.123456 ARP, Request who-has 192.0.2.1 tell 192.0.2.2, length 28",
	"10:11:12.123456 02:00:00:00:00:01 > ff:ff:ff:ff:ff:ff, ethertype ARP (0x0806),",
	"2026-03-04 10:11:12.123456 eth0  Out ARP, Reply 192.0.2.1 is-at 02:00:00:00:00:01",
	"1772619072.123456 IP6 fe80::1 > ff02::1:ff00:2: ICMP6, neighbor solicitation",
	"Tue Mar 3 09:10:00 PST 2009",
	"Mar  4 10:11:12 gpu01 kernel: mlx5_core 0000:03:00.0 eth0: Link up",
	"",
}

func TestEachSpelling(t *testing.T) {
	check := func(name, prefix string) {
		var log Log
		for _, text := range texts {
			if got := log.Text(prefix + text); got != text {
				t.Errorf("%s: %q gives %q", name, prefix+text, got)
			}
		}
	}
	check("none", "")
	for name, prefix := range prefixes {
		check(name, prefix)
	}
}

func TestTheHostsOfACentralSyslogStayApart(t *testing.T) {
	var log Log
	first := log.Text("Mar  4 10:11:12 gpu01 sh[1]: eth0 UP 192.0.2.1/24")
	second := log.Text("Mar  4 10:11:12 gpu02 sh[1]: eth1 UP 192.0.2.2/24")
	if first != "eth0 UP 192.0.2.1/24" || second != "gpu02: eth1 UP 192.0.2.2/24" {
		t.Errorf("%q, %q", first, second)
	}
}

func TestVisible(t *testing.T) {
	for line, want := range map[string]string{
		"[10:11:12] \x1b[?2004l\rgpu01: {\r":               "gpu01: {",
		"\x1b[2m10:11:12\x1b[0m     \"mtu\": 1500":         `    "mtu": 1500`,
		"-- 0:bash -- time-stamp -- Mar/04/26 10:11:12 --": "",
	} {
		if got := string(new(Log).Visible([]byte(line))); got != want {
			t.Errorf("%q gives %q", line, got)
		}
	}
}

// The quick look misses no time that the pattern finds, and only the start of a line is ever taken.
func FuzzText(f *testing.F) {
	for _, prefix := range prefixes {
		f.Add(prefix + texts[0])
	}
	f.Fuzz(func(t *testing.T, line string) {
		if stampPattern().MatchString(line[:min(len(line), maxStamp)]) && !mayHaveStamp(line) {
			t.Errorf("the time in %q is missed", line)
		}
		if got := new(Log).Text(line); !strings.HasSuffix(line, got) {
			t.Errorf("%q gives %q", line, got)
		}
	})
}
