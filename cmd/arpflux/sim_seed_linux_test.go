package main

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/arpflux/arpflux/internal/testlab"
)

const (
	// pingScript fails, so that no probe follows it as a step.
	pingScript     = "ping -n -c 16 -l 16 -i 0.5 -W 0.5 192.0.2.2; exit 1"
	seededScenario = `schema: arpflux.scenario/1
seed: 5
hosts:
  - name: a
    ports: [{name: e, addresses: [192.0.2.1/24], loss: 30%}]
    neighbors: [{address: 192.0.2.2, hwaddr: b/e, state: permanent}]
  - name: b
    ports: [{name: e, addresses: [192.0.2.2/24]}]
    neighbors: [{address: 192.0.2.1, hwaddr: a/e, state: permanent}]
steps: [{run: "` + pingScript + `"}]
`
)

func TestSeedFlagReplacesTheScenariosSeed(t *testing.T) {
	binary := simBinary(t)
	testlab.Tool(t, "ping")
	replies := func(args ...string) []string {
		cmd := exec.Command(binary, append([]string{"sim"}, args...)...)
		cmd.Stdin = strings.NewReader(seededScenario)
		return regexp.MustCompile(`icmp_seq=\d+`).FindAllString(runToEndOfOutput(cmd).Stdout, -1)
	}
	ownSeed := replies("run", "-")
	run := replies("run", "-", "--seed", "0")
	executed := replies("exec", "/dev/stdin", "--seed", "0", "--", "sh", "-c", pingScript)
	if slices.Equal(run, ownSeed) || !slices.Equal(run, executed) {
		t.Errorf("seed 5: %v\nsim run with seed 0: %v\nsim exec with seed 0: %v", ownSeed, run, executed)
	}
}
