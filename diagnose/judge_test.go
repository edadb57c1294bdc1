package diagnose_test

import (
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/evidence"
)

// A letter names a port, and the same letter in upper case an address. Port v is a VRRP address.
func hw(name byte) evidence.HWAddr {
	if name == 'v' {
		return evidence.HWAddrFrom([]byte{0, 0, 0x5e, 0, 1, 7})
	}
	return evidence.HWAddrFrom([]byte{2, 0, 0, 0, 0, name})
}

func addr(name byte) netip.Addr { return netip.AddrFrom4([4]byte{10, 0, 0, name}) }

// build reads a script of what a probe saw, one step to a semicolon:
//
//	arp A ab       a and b answered the same requests for A ("a b": different requests; "a~": late)
//	hidden A b     b answered only without a sender address
//	cm A a answer  the reaction to that test; a fifth word is the port that it came from
//	announce A b   b broadcast A as its own, to a peer that another port had answered
//	on eth1        later steps are seen there
//	cut            the probe did not finish
func build(script string) evidence.Evidence {
	var ev evidence.Evidence
	view := evidence.View{Port: "eth0"}
	complete := !strings.Contains(script, "cut")
	ev.Coverage.Partial = !complete
	for step := range strings.SplitSeq(script, ";") {
		w := strings.Fields(step)
		switch w[0] {
		case "on":
			view.Port = w[1]
		case "arp":
			q := evidence.Query{View: view, Address: addr(w[1][0]), Requests: 3, Complete: complete}
			for _, together := range w[2:] {
				together, late := strings.CutSuffix(together, "~")
				for _, p := range []byte(together) {
					r := evidence.Responder{HWAddr: hw(p), Count: 3}
					if late {
						r.Replies = []evidence.Reply{{Order: 1, Delay: 400 * time.Millisecond}}
					}
					for _, rival := range []byte(strings.ReplaceAll(together, string(p), "")) {
						r.Rivals = append(r.Rivals, hw(rival))
					}
					q.Responders = append(q.Responders, r)
				}
			}
			ev.Queries = append(ev.Queries, q)
		case "hidden":
			ev.Queries[len(ev.Queries)-1].Hidden = []evidence.HWAddr{hw(w[2][0])}
		case "cm", "echo":
			t := evidence.Test{
				View: view, Address: addr(w[1][0]), HWAddr: hw(w[2][0]), Sent: 3, Complete: complete,
				Question: evidence.Question(w[0]), Reaction: evidence.Reaction(w[3]),
			}
			if len(w) > 4 {
				t.From = hw(w[4][0])
			}
			ev.Tests = append(ev.Tests, t)
		case "announce":
			ev.Announcements = append(ev.Announcements, evidence.Announcement{
				View: view, Address: addr(w[1][0]), HWAddr: hw(w[2][0]), Broadcast: true, OtherTable: true,
			})
		}
	}
	return ev
}

func summary(r diagnose.Report) string {
	words := []string{string(r.Verdict)}
	for _, f := range r.Findings {
		word := fmt.Sprintf("%s@%c", f.ID, f.Address.As4()[3])
		if f.Severity != diagnose.SeverityFault {
			word += "/" + string(f.Severity)
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

const crossed = "arp A ab; arp B ab; cm A a answer; cm A b none; cm B a none; cm B b answer"

func TestJudge(t *testing.T) {
	for _, c := range []struct{ name, script, want string }{
		{"one port each", "arp A a; arp B b; cm A a answer; cm B b answer", "ok"},
		{"flux by echo", "arp A ab; echo A a answer a; echo A b answer a", "fault arp-flux@A"},
		{"flux by CM, echo blocked", crossed, "fault arp-flux@A arp-flux@B"},
		{
			"flux by CM, echoes reflected",
			crossed + "; echo A a answer a; echo A b answer b",
			"fault arp-flux@A arp-flux@B wrong-egress@A/warning",
		},
		{
			"flux and egress",
			"arp B ab; cm B a none; cm B b answer; echo B a answer a; echo B b answer a",
			"fault arp-flux@B wrong-egress@B/warning",
		},
		{"duplicate", "arp A ab; echo A a answer a; echo A b answer b", "fault duplicate-ip@A"},
		{
			"duplicate, one without RDMA",
			"arp A ab; cm A a answer; cm A b unreachable b; echo A a answer a; echo A b answer b",
			"fault duplicate-ip@A",
		},
		{
			"duplicate of a fluxing host",
			"arp A abc; echo A a answer a; echo A b answer a; echo A c answer c",
			"fault arp-flux@A duplicate-ip@A",
		},
		{
			"flux beside a host that ignores echoes",
			"arp A abc; echo A a answer a; echo A b answer a; echo A c none",
			"fault arp-flux@A multiple-responders@A",
		},
		{"hidden port, no RDMA", "arp B a; hidden B b; cm B a unreachable a", "inconclusive shared-subnet@B/warning"},
		{
			"echoes returning through a router",
			"arp A ab; echo A a answer; echo A b answer",
			"fault multiple-responders@A",
		},
		{"CM alone, one address", "arp A ab; cm A a answer; cm A b none", "fault multiple-responders@A"},
		{
			"two floating addresses on two hosts",
			"arp A ab; arp B ab",
			"fault multiple-responders@A multiple-responders@B",
		},
		{
			"virtual MAC beside its master",
			"arp A av; echo A a answer a; echo A v answer a",
			"fault multiple-responders@A",
		},
		{"a VRRP master asking from its own MAC", "arp A v; announce A a", "ok"},
		{"two places of a cut capture", "arp A a; echo A a none; on eth1; arp A b; echo A b none; cut", "inconclusive"},
		{"failover", "arp A a b; echo A a none; echo A b answer b", "ok"},
		{"balance-alb", "arp A a; cm A a answer b; announce A b; on eth1; arp A b; cm A b answer b", "ok"},
		{"wrong port", "arp A a; arp B a; cm A a answer; cm B a none", "fault wrong-port@B"},
		{
			"wrong port, hidden owner",
			"arp B a; hidden B b; cm B a none; cm B b answer; announce B b",
			"fault wrong-port@B",
		},
		{"hidden port, no CM", "arp B a; hidden B b; cm B a none; cm B b none", "inconclusive shared-subnet@B/warning"},
		{"silence without a control", "arp A a; arp B a; cm A a none; cm B a none", "inconclusive"},
		{"a control on another local port", "arp A a; cm A a answer; on eth1; arp B a; cm B a none", "inconclusive"},
		{"ipvlan container without RDMA", "arp A a; arp B a; cm A a answer; cm B a unreachable a", "ok"},
		{"silence in a cut window", "arp A a; arp B a; arp C; cm A a answer; cm B a none; cut", "inconclusive"},
		{"proxy", "arp A a; arp B a~; cm A a answer; cm B a expired a", "ok proxy-arp@B/warning"},
		{
			"proxy out of ICMP errors",
			"arp A a; arp B a; cm A a expired a; cm B a none; echo B a none",
			"ok proxy-arp@A/warning proxy-arp@B/warning",
		},
		{
			"proxy with RDMA and no ICMP",
			"arp A a; arp B a~; cm A a answer; cm B a none; echo B a none",
			"ok proxy-arp@B/warning",
		},
		{"slow host", "arp A a~; cm A a none; echo A a none", "ok"},
		{"proxy beside the owner", "arp A ab; echo A a answer a; echo A b expired b", "fault proxy-arp@A"},
		{"nothing answers", "arp A", "fault no-answer@A"},
		{"isolated rails", "arp A a; on eth1; arp A", "ok no-answer@A/info"},
		{
			"provoked",
			"arp A a; arp B b; cm B b unreachable a; announce B a",
			"fault wrong-announce@B wrong-egress@B/warning",
		},
		{
			"provoked, and either port may hold it",
			"arp B b; cm B b unreachable a; announce B a",
			"fault wrong-announce@B",
		},
		{
			"duplicate, echoes ignored",
			"arp A ab; echo A a none; echo A b none; cm A a unreachable a; cm A b unreachable b",
			"fault duplicate-ip@A",
		},
		{
			"an echo and an error are not compared",
			"arp A ab; echo A a answer a; echo A b none; cm A b unreachable b",
			"fault multiple-responders@A",
		},
		{
			"a port on each rail, no RDMA",
			"arp A a; cm A a unreachable a; on eth1; arp A b; cm A b unreachable a",
			"inconclusive shared-subnet@A/warning",
		},
		{
			"a port on each rail, no ICMP",
			"arp A a; echo A a none; on eth1; arp A b; echo A b none",
			"inconclusive shared-subnet@A/warning",
		},
		{"a host on each rail", "arp A a; echo A a answer a; on eth1; arp A b; echo A b answer b", "ok"},
		{"a hidden port that answers in its own subnet", "arp A a; hidden A b; on eth1; arp B b; hidden B a", "ok"},
		{"no evidence", "on eth0", "inconclusive"},
	} {
		t.Run(c.name, func(t *testing.T) {
			ev := build(c.script)
			r := diagnose.Judge(ev)
			if got := summary(r); got != c.want {
				t.Errorf("%s\n got: %s\nwant: %s", c.script, got, c.want)
			}
			if r.Verdict == diagnose.VerdictFault && len(r.Advice) == 0 {
				t.Error("a fault comes with no advice")
			}
			text, err := json.Marshal(r)
			if err != nil || strings.Contains(string(text), "null") {
				t.Errorf("JSON holds null or failed (%v): %s", err, text)
			}
			slices.Reverse(ev.Queries)
			slices.Reverse(ev.Tests)
			if got := summary(diagnose.Judge(ev)); got != c.want {
				t.Errorf("with the evidence reversed: %s", got)
			}
		})
	}
}

func TestMatrixNamesOwnerAndWrongPort(t *testing.T) {
	var got []string
	for _, a := range diagnose.Judge(build(crossed + "; arp C c; cm C c none")).Answers {
		line := "owner=" + a.Owner.String()
		for _, r := range a.Responders {
			line += fmt.Sprintf(" %s/%s", r.CM, r.Role)
		}
		got = append(got, line)
	}
	want := []string{
		"owner=02:00:00:00:00:61 answered/owner silent/wrong-port",
		"owner=02:00:00:00:00:62 silent/wrong-port answered/owner",
		"owner= untested/unknown",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestLocalPortsThatHeardTheSameShareALine(t *testing.T) {
	r := diagnose.Judge(build("arp A ab; on eth1; arp A ab; on eth2; arp A ab; echo A a answer a; echo A b answer a"))
	lines := strings.Join(r.Findings[0].Evidence, "\n")
	if strings.Count(lines, "replied") != 1 || !strings.Contains(lines, "on eth0, eth1 and eth2, ") {
		t.Error(lines)
	}
}

func TestEachDuplicateNamesItsOwnHosts(t *testing.T) {
	r := diagnose.Judge(build("arp A ab; echo A a answer a; echo A b answer b; " +
		"arp C cd; echo C c answer c; echo C d answer d"))
	for i, pair := range []string{"Aab", "Ccd"} {
		a := r.Advice[i]
		where := fmt.Sprintf("the hosts with %s and %s", hw(pair[1]), hw(pair[2]))
		if a.Where != where || !strings.Contains(a.Why, "take "+addr(pair[0]).String()+" off") {
			t.Errorf("step %d: %+v", i+1, a)
		}
	}
}

func TestALateAndMuteResponderMayBeAProxy(t *testing.T) {
	for script, want := range map[string]bool{
		"arp A a~; cm A a none; echo A a none": true,
		"arp A a~; echo A a answer a":          false,
	} {
		if notes := strings.Join(diagnose.Judge(build(script)).Notes, " "); strings.Contains(notes, "proxy") != want {
			t.Errorf("%s: notes are %q", script, notes)
		}
	}
}
