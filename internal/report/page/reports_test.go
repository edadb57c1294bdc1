package page

import (
	"fmt"
	"net/netip"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/input"
	"github.com/arpflux/arpflux/internal/testlab"
)

func draw(t testing.TB, r diagnose.Report) string {
	t.Helper()
	var b strings.Builder
	must(t, Write(&b, r, "test"))
	return b.String()
}

func analyze(t testing.TB, path string) diagnose.Report {
	t.Helper()
	if !filepath.IsAbs(path) {
		path = filepath.Join(testlab.Root(t), "testdata", path)
	}
	gathered, err := input.Reader{}.Gather(t.Context(), []string{path}, nil)
	must(t, err)
	return gathered.Fleet.Judge(gathered.Evidence)
}

// A flaw is what is wrong with a generated host.
type flaw int

const (
	none flaw = iota
	allFlux
	oneRail // eth3 answers for every address
	noReport
	unread // its sysctls
)

func someFlaws(n int) flaw {
	return map[int]flaw{
		7: allFlux, 212: allFlux, 213: allFlux, 214: allFlux, 340: oneRail,
		99: noReport, 401: noReport, 450: unread, 4000: allFlux,
	}[n]
}

// cluster is the judge's report on the snapshots of hosts with 8 ports in one subnet.
func cluster(hosts int, flawOf func(n int) flaw) diagnose.Report {
	var (
		ev    evidence.Evidence
		fleet diagnose.Fleet
	)
	for n := 1; n <= hosts; n++ {
		name := fmt.Sprintf("gpu%03d", n)
		flaw := flawOf(n)
		fleet.Expect(name, "")
		if flaw == noReport {
			continue
		}
		settings := func(ignore bool) evidence.Settings {
			s := evidence.Settings{}
			if flaw == unread {
				return s
			}
			for _, name := range evidence.Sysctls() {
				s[name] = 0
			}
			if ignore {
				s[evidence.ARPIgnore] = 1
			}
			return s
		}
		h := evidence.Host{
			Name: name, All: settings(false), Default: settings(false),
			Read:  evidence.Extent{Ports: true, Routes: true, Rules: true},
			Rules: []evidence.Rule{{Action: evidence.ActionLookup, Table: evidence.TableLocal}},
		}
		for rail := range 8 {
			a := netip.AddrFrom4([4]byte{10, byte(rail), byte(n >> 8), byte(n)})
			port := fmt.Sprint("eth", rail)
			table := uint32(100 + rail)
			h.Ports = append(h.Ports, evidence.Port{
				Name: port, Link: evidence.LinkEthernet, State: evidence.StateUp, MTU: 9000,
				HWAddr:    evidence.HWAddrFrom([]byte{2, 0, 0, byte(n >> 8), byte(n), byte(rail)}),
				Settings:  settings(flaw == none || (flaw == oneRail && rail != 3)),
				Addresses: []evidence.Address{{Prefix: netip.PrefixFrom(a, 8)}},
			})
			for _, in := range []uint32{evidence.TableMain, table} {
				h.Routes = append(h.Routes, evidence.Route{
					Table: in, Type: evidence.RouteUnicast, To: netip.PrefixFrom(a, 8).Masked(), Source: a,
					Scope: evidence.ScopeLink, Hops: []evidence.Hop{{Port: port}},
				})
			}
			h.Routes = append(h.Routes, evidence.Route{
				Table: evidence.TableLocal, Type: evidence.RouteLocal, To: netip.PrefixFrom(a, 32), Source: a,
				Scope: evidence.ScopeHost, Hops: []evidence.Hop{{Port: port}},
			})
			h.Rules = append(h.Rules, evidence.Rule{
				Priority: table, From: netip.PrefixFrom(a, 32), Action: evidence.ActionLookup, Table: table,
			})
		}
		h.Rules = append(h.Rules, evidence.Rule{Priority: 32766, Action: evidence.ActionLookup, Table: evidence.TableMain})
		ev.Hosts = append(ev.Hosts, h)
	}
	return fleet.Judge(ev)
}

const hostile = "EVIL\"'></title></style></svg></pre><img src=x onerror=alert(1)>" +
	"<script>alert(2)</script>{{.}}\u202e\x1b[2J\x00\xff\n\u2066"

// poison puts text in every string and address zone under v. With enums, also in those of named types.
func poison(v reflect.Value, text string, enums bool) {
	if a, ok := v.Interface().(netip.Addr); ok {
		v.Set(reflect.ValueOf(netip.AddrFrom16(a.As16()).WithZone(text)))
		return
	}
	switch v.Kind() {
	case reflect.String:
		if enums || v.Type() == reflect.TypeFor[string]() {
			v.SetString(text + v.String())
		}
	case reflect.Slice:
		if v.Len() == 0 {
			v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		}
		for i := range v.Len() {
			poison(v.Index(i), text, enums)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if v.Field(i).CanSet() {
				poison(v.Field(i), text, enums)
			}
		}
	default:
	}
}

func poisoned(r diagnose.Report, text string, enums bool) diagnose.Report {
	poison(reflect.ValueOf(&r).Elem(), text, enums)
	return r
}
