package fix_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/arpflux/arpflux/internal/fix"
	"github.com/arpflux/arpflux/internal/kernel"
	"github.com/arpflux/arpflux/internal/testlab/lab"
)

func TestTheRemedyHealsTheKernel(t *testing.T) {
	for _, c := range []struct{ all, each lab.Sysctls }{
		{},
		{all: lab.Sysctls{"arp_filter": 1}},
		{each: lab.Sysctls{"arp_filter": 1}},
		{all: lab.Sysctls{"rp_filter": 1}},
		{all: lab.Sysctls{"arp_filter": 1, "rp_filter": 1, "arp_ignore": 1}, each: lab.Sysctls{"arp_filter": 1}},
	} {
		for _, named := range []bool{false, true} {
			t.Run(fmt.Sprintf("all %v, ports %v, named %t", c.all, c.each, named), func(t *testing.T) {
				t.Parallel()
				config := twoPorts("eth0@m", "bond0.354")
				config.All = c.all
				config.Ports[0].Sysctls = c.each
				config.Ports[1].Sysctls = c.each
				s := newSubject(t, config)
				if len(s.wrongPorts(s.observe())) == 0 {
					t.Fatal("the lab is not broken")
				}

				remedy := fix.Remedy{Unmute: len(c.all)+len(c.each) > 0}
				for _, r := range s.rails {
					remedy.Addresses = append(remedy.Addresses, r.address)
					if named {
						remedy.Ports = append(remedy.Ports, fix.Port{Name: r.port, Address: r.address})
					}
				}
				before := s.Read()
				for range 2 {
					s.run(joinLines(remedy.Commands()))
					s.wantHealed(false)
				}
				s.wantBystandersAsIn(before)
			})
		}
	}
}

func TestTheRemedyFindsAPortByItsHardwareAddress(t *testing.T) {
	s := newSubject(t, twoPorts("m*", "m@b"))
	before := s.Read()
	remedy := fix.Remedy{
		Addresses: []netip.Addr{s.rails[1].address},
		Ports:     []fix.Port{{HWAddr: kernel.New(before).Port("m*").HWAddr}},
	}
	s.run(">m; " + joinLines(remedy.Commands())) // the file is there for an unquoted m* to match
	s.wantHealed(false)
	s.wantBystandersAsIn(before)
}

func TestTheRemedyFailsExactlyWhenAllOverridesIt(t *testing.T) {
	s := newSubject(t, twoPorts("a", "b"))
	remedy := fix.Remedy{Addresses: []netip.Addr{s.rails[0].address, s.rails[1].address}}
	for value := range kernel.IgnoreAll + 1 {
		s.Conf("all", lab.Sysctls{"arp_ignore": value})
		output, ok := s.try(joinLines(remedy.Commands()))
		healed := len(s.wrongPorts(s.observe())) == 0
		if ok != healed || strings.Contains(output, "NOT FIXED") == healed {
			t.Errorf("all=%d: healed %t, succeeded %t, and said %q", value, healed, ok, output)
		}
	}
}
