package input_test

import (
	"fmt"
	"maps"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/input/snapshot"
	"github.com/arpflux/arpflux/internal/report"
)

// The tests share one made-up cluster. Its nodes are numbered from 1, and each has a port on every
// rail. All rails are in one subnet.

const rails = 8

func nameOf(n int) string { return fmt.Sprintf("gpu%02d", n) }

func addressOf(n, rail int) netip.Addr {
	return netip.AddrFrom4([4]byte{10, byte(rail), byte(n >> 8), byte(n)})
}

func hwaddrOf(n, rail int) evidence.HWAddr {
	return evidence.HWAddrFrom([]byte{2, 0, 0, byte(n >> 8), byte(n), byte(rail)})
}

// faultyNode has Linux's default settings, and so flux. It has what a real snapshot of such a host
// has: routes in three tables, GIDs and neighbours.
func faultyNode(n int) evidence.Host {
	h := evidence.Host{
		Name:    nameOf(n),
		Read:    evidence.Extent{Ports: true, Routes: true, Rules: true, Neighbors: true, RDMA: true},
		All:     zeroSettings(),
		Default: zeroSettings(),
		Rules:   []evidence.Rule{{Action: evidence.ActionLookup, Table: evidence.TableLocal}},
	}
	for rail := range rails {
		addRail(&h, n, rail)
	}
	h.Rules = append(h.Rules, evidence.Rule{Priority: 32766, Action: evidence.ActionLookup, Table: evidence.TableMain})
	return h
}

// healthyNode is faultyNode with the fix.
func healthyNode(n int) evidence.Host {
	h := faultyNode(n)
	for _, p := range h.Ports {
		p.Settings[evidence.ARPIgnore] = 1
	}
	return h
}

// named gives a host another name.
func named(name string, h evidence.Host) evidence.Host {
	h.Name = name
	return h
}

func zeroSettings() evidence.Settings {
	s := evidence.Settings{}
	for _, name := range evidence.Sysctls() {
		s[name] = 0
	}
	return s
}

// addRail gives node n its port on a rail, with source routing.
func addRail(h *evidence.Host, n, rail int) {
	address := addressOf(n, rail)
	single := netip.PrefixFrom(address, 32)
	port := fmt.Sprint("eth", rail)
	device := fmt.Sprint("mlx5_", rail)
	table := uint32(100 + rail)

	h.Ports = append(h.Ports, evidence.Port{
		Name:      port,
		Link:      evidence.LinkEthernet,
		State:     evidence.StateUp,
		MTU:       9000,
		HWAddr:    hwaddrOf(n, rail),
		Settings:  zeroSettings(),
		RDMA:      device + "/1",
		Addresses: []evidence.Address{{Prefix: netip.PrefixFrom(address, 8)}},
	})

	inMain := evidence.Route{
		Table:  evidence.TableMain,
		Type:   evidence.RouteUnicast,
		To:     netip.MustParsePrefix("10.0.0.0/8"),
		Source: address,
		Scope:  evidence.ScopeLink,
		Hops:   []evidence.Hop{{Port: port}},
	}
	inOwnTable := inMain
	inOwnTable.Table = table
	local := evidence.Route{
		Table:  evidence.TableLocal,
		Type:   evidence.RouteLocal,
		To:     single,
		Source: address,
		Scope:  evidence.ScopeHost,
		Hops:   inMain.Hops,
	}
	h.Routes = append(h.Routes, inMain, inOwnTable, local)
	h.Rules = append(h.Rules, evidence.Rule{Priority: table, From: single, Action: evidence.ActionLookup, Table: table})

	h.RDMA = append(h.RDMA, evidence.RDMAPort{
		Device:   device,
		Number:   1,
		Link:     evidence.LinkEthernet,
		Netdev:   port,
		GIDsRead: true,
		GIDs: []evidence.GID{
			{Index: 2, Address: address, Netdev: port},
			{Index: 3, Address: address, Netdev: port, RoCEv2: true},
		},
	})
	h.Neighbors = append(h.Neighbors, evidence.Neighbor{
		Address: addressOf(n+1, rail),
		HWAddr:  hwaddrOf(n+1, rail),
		Port:    port,
		State:   "stale",
	})
}

// responders has, for each node that is probed, how many of its ports answer. Two is flux.
type responders map[int]int

// probeBy is the report of node n, which has probed from its first port.
func probeBy(n int, targets responders) diagnose.Report {
	var ev evidence.Evidence
	for target, count := range targets {
		q := evidence.Query{
			View:     evidence.View{Port: "eth0"},
			Address:  addressOf(target, 0),
			Requests: 3,
			Complete: true,
		}
		for rail := range count {
			r := evidence.Responder{HWAddr: hwaddrOf(target, rail), Count: 3}
			if count > 1 {
				sibling := hwaddrOf(target, 1-rail)
				r.Rivals = []evidence.HWAddr{sibling}
				ev.Siblings = append(ev.Siblings, evidence.Siblings{A: r.HWAddr, B: sibling})
			}
			q.Responders = append(q.Responders, r)
		}
		ev.Queries = append(ev.Queries, q)
	}
	r := diagnose.Judge(ev)
	r.Node = nameOf(n)
	return r
}

// savedProbe is probeBy as JSON, with the address of node n, which calls itself name.
func savedProbe(t testing.TB, n int, name string, targets responders) string {
	r := probeBy(n, targets)
	r.Node = name
	r.NodeAddresses = []netip.Addr{addressOf(n, 0)}
	return jsonOf(t, r)
}

func snapshotOf(t testing.TB, h evidence.Host) string {
	var b strings.Builder
	if err := snapshot.Write(&b, h); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

func jsonOf(t testing.TB, r diagnose.Report) string {
	var b strings.Builder
	if err := report.JSON(&b, r); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

// files has the text of each file of a folder, by its path.
type files map[string]string

// folder writes files into a new folder, and gives its path.
func folder(t testing.TB, content files) string {
	dir := t.TempDir()
	for name, text := range content {
		writeFile(t, filepath.Join(dir, name), text)
	}
	return dir
}

func writeFile(t testing.TB, path, text string) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

// outputs has what each node printed, by its number.
type outputs map[int]string

// interleave prints the outputs a line at a time in turn, as clush and pdsh do. The format of the
// prefix takes the node's number.
func interleave(prefix string, all outputs) string {
	unprinted := map[int][]string{}
	for n, text := range all {
		unprinted[n] = strings.Split(strings.TrimSpace(text), "\n")
	}
	var b strings.Builder
	for len(unprinted) > 0 {
		for _, n := range slices.Sorted(maps.Keys(unprinted)) {
			fmt.Fprintf(&b, prefix+"%s\n", n, unprinted[n][0])
			unprinted[n] = unprinted[n][1:]
			if len(unprinted[n]) == 0 {
				delete(unprinted, n)
			}
		}
	}
	return b.String()
}

// prefixed puts prefix before each line.
func prefixed(prefix, text string) string {
	return prefix + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n"+prefix) + "\n"
}

// heading is what clush -b prints above an output.
func heading(title string) string { return "---------------\n" + title + "\n---------------\n" }
