package sim

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"
)

const (
	sample      = "../testdata/scenarios/v1.yaml"
	stepsSample = "../testdata/scenarios/v1-steps.yaml"
)

const head = "schema: arpflux.scenario/1\nhosts:\n  - name: a\n    ports:\n      - name: eth0\n"

// rejected maps bad scenarios to what Parse says of them.
var rejected = map[string]string{
	"":                                    "line 1: a scenario starts with",
	"new: 1\nschema: arpflux.scenario/2":  `line 2: the schema is "arpflux.scenario/2"`,
	"schema: arpflux.scenario/1":          `"hosts" must list`,
	"a: [":                                "line 1: not valid YAML",
	strings.Repeat("[", 1e5):              "nested more than",
	head + "        adresses: []":         `line 6: unknown key "adresses" in an entry of ports: did you mean "addresses"?`,
	head + "        name: eth1":           "line 6: not valid YAML",
	head + "        mtu: 9k":              "line 6: mtu must be a whole number",
	head + "        rdma: no":             `line 6: unknown rdma "no"`,
	head + "        segment: wan":         `line 6: unknown segment "wan": did you mean "lan"?`,
	head + "        addresses: [1.2.3.4]": `line 6: "1.2.3.4" is not a unicast address with a prefix`,
	head + "        addresses: 1.2.3.4/8": "line 6: addresses must be a list",
	head + "      - name: eth0":           `line 6: the port name "eth0" is taken`,
	head + "      - name: ../all":         `line 6: "../all" cannot name a port`,
	head + "    sysctls: {arp_ignor: 1}":  `line 6: unknown key "arp_ignor" in sysctls: did you mean "arp_ignore"?`,
	head + "    sysctls: {rp_filter: 3}":  "line 6: rp_filter must be a whole number from 0 to 2",
	head + "    sysctls: *x":              `line 6: no anchor "x"`,
	head + "    routes: [{to: default}]":  "line 6: a route needs a port",
	head + "    rules: [{from: 1.2.3.4}]": "line 6: a rule needs a table",
	head + "prober: b":                    `line 6: unknown prober "b"`,
	head + "segments: [x, y]":             `line 5: "segment" is missing`,
	head + "targets: [192.0.2.1]":         "line 6: 192.0.2.1 is in no subnet of the prober",
	head + "expect: {verdict: okay}":      `line 6: unknown verdict "okay"`,
	head + "---\na: 1":                    "line 7: a second YAML document",

	head + "        state: off": `line 6: unknown state "off"`,
	head + "        vrf: red":   "line 6: a has no VRF",
	head + "        addresses: [{address: 2001:db8::1/64, scope: link}]": "line 6: scope and peer are for IPv4",
	head + "    vrfs: [{name: eth0, table: 9}]":                          `line 5: the port name "eth0" is taken`,
	head + "    vrfs: [{name: red}]":                                     "line 6: a VRF needs a table",
	head + "    routes: [{to: default, type: throw, port: eth0}]":        "line 6: a route of type throw leads nowhere",
	head + "    routes: [{to: default, type: local}]":                    "line 6: a local route needs a port",
	head + "    routes: [{to: default, hops: [{via: 1.2.3.4}]}]":         "line 6: a hop needs a port",
	head + "    rules: [{goto: 9, table: 9}]":                            "line 6: a goto rule looks in no table",
	head + "    rules: [{goto: 9, action: nop}]":                         "line 6: a rule takes an action or a goto",

	head + "        hwaddr: 01:00:5e:00:00:01":                   "is not a unicast MAC",
	head + "    neighbors: [{address: 1.2.3.4}]":                 `line 6: "hwaddr" is missing`,
	head + "    neighbors: [{address: 1.2.3.4, hwaddr: b/eth0}]": `line 6: unknown host "b"`,
	head + "steps: []":                                      `"steps" must list`,
	head + "steps: [{name: x}]":                             "line 6: a step needs",
	head + "steps: [{run: x, port: a/eth0, state: up}]":     "not both",
	head + "steps: [{run: x, timeout: 0}]":                  "timeout must be a whole number",
	head + "steps: [{run: x, hosts: [b]}]":                  `unknown host "b"`,
	head + "steps: [{run: x, targets: [1.2.3.4]}]":          `"targets" belongs to a step with "expect"`,
	head + "steps: [{run: x, background: true, status: 1}]": `has no "status"`,
	head + "steps: [{port: a/eth0}]":                        `"port" belongs to a step with "state"`,
	head + "steps: [{port: eth0, state: up}]":               "must be HOST/PORT",
	head + "steps: [{port: a/eth9, state: up}]":             `unknown port "eth9"`,
}

func TestParseErrors(t *testing.T) {
	for text, want := range rejected {
		if _, err := Parse("f.yaml", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.200q: got %v, want %s", text, err, want)
		}
	}
}

func TestDefaults(t *testing.T) {
	s, err := Parse("f", []byte(`schema: arpflux.scenario/1
prober: p
hosts:
  - {name: a, ports: [{name: e, addresses: [192.0.2.2/24, 198.51.100.2/24, 192.0.2.1/32]}]}
  - {name: p, ports: [{name: e, addresses: [192.0.2.1/24]}]}
  - {name: b, ports: [{name: e, addresses: [192.0.2.2/24, 192.0.2.3/24]}]}`))
	if err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprint(s.Hosts(), s.Targets, s.Expect, macOf(300, 2))
	if want := "[p a b] [192.0.2.2 192.0.2.3] {ok [] true} 02:00:00:01:2c:02"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func FuzzParse(f *testing.F) {
	for _, path := range []string{sample, stepsSample, "scenarios/flux.yaml", "scenarios/proxy-arp.yaml"} {
		data, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(data)
	}
	located := regexp.MustCompile(`^f, line \d+: \PC+$`)
	f.Fuzz(func(t *testing.T, data []byte) {
		s, err := Parse("f", data)
		if err != nil && !located.MatchString(err.Error()) {
			t.Errorf("the error lacks a line, or is not printable: %q", err)
		}
		if err == nil && len(s.hosts[0].ports) == 0 {
			t.Error("a scenario without a port")
		}
	})
}
