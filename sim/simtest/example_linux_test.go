package simtest_test

import (
	"context"
	"fmt"
	"log"

	"github.com/arpflux/arpflux/sim"
	"github.com/arpflux/arpflux/sim/simtest"
)

// TestMain must have called simtest.Enter. In a test, simtest.Test(t, "lab.yaml") does all this.
func Example() {
	s, err := sim.Parse("example", []byte(`
schema: arpflux.scenario/1
hosts:
  - name: client
    ports: [{name: eth0, addresses: [192.0.2.1/24]}]
  - name: server
    ports:
      - {name: eth0, addresses: [192.0.2.10/24]}
      - {name: eth1, addresses: [192.0.2.11/24]}
expect: {verdict: fault}
steps:
  - name: provision
    hosts: [server]
    run: cd /proc/sys/net/ipv4/conf/all; echo 1 >arp_ignore; echo 2 >arp_announce
    expect: {verdict: ok}
`))
	if err != nil {
		log.Fatal(err)
	}
	result, err := simtest.Run(context.Background(), s, simtest.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for _, stage := range result.Stages {
		fmt.Println(stage.Name+":", stage.Report.Verdict)
	}
	fmt.Println(len(result.Differences), "differences")
	// Output:
	// as built: fault
	// step 1 (provision): ok
	// 0 differences
}
