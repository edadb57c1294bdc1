package rules

import (
	"fmt"
	"net/netip"
	"strconv"

	"github.com/arpflux/arpflux/diagnose/internal/facts"
	"github.com/arpflux/arpflux/diagnose/internal/phrase"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/finding"
	"github.com/arpflux/arpflux/internal/list"
)

func init() { register("GIDs", rankTables+20, gids) }

// gids reports addresses that RoCEv2 cannot use.
func gids(f *facts.Facts) (r Result) {
	for _, h := range f.Hosts.Judged {
		for _, device := range list.Pointers(h.RDMA) {
			if device.IWARP || device.Link == evidence.LinkInfiniBand {
				continue
			}
			name := device.Device + "/" + strconv.Itoa(device.Number)
			usable := map[netip.Addr]bool{}
			for _, gid := range device.GIDs {
				usable[gid.Address] = usable[gid.Address] || gid.RoCEv2
			}
			for i := range h.Ports {
				port := &h.Ports[i]
				mayBeUp := port.State == evidence.StateUp || port.State == ""
				if port.RDMA != name || port.Master != "" || !mayBeUp {
					continue
				}
				for _, a := range list.Filter(port.Addresses, needsGID) {
					if !device.GIDsRead {
						r.untested("GIDs of %s: its table was not read", name)
					} else if !usable[a.Prefix.Addr()] {
						r.report(missingGID(h, port, device, a.Prefix.Addr()))
					}
				}
			}
		}
	}
	return r
}

func needsGID(a evidence.Address) bool {
	linkLocal := a.Prefix.Addr().Is6() && a.Prefix.Addr().IsLinkLocalUnicast()
	return !a.Tentative && !linkLocal
}

func missingGID(h *facts.Host, port *evidence.Port, device *evidence.RDMAPort, address netip.Addr) finding.Finding {
	return finding.Finding{
		ID: finding.GIDMissing, Address: address, Host: h.Name, HWAddrs: facts.HWAddrs(port),
		Summary: fmt.Sprintf("%s has no RoCEv2 GID for %s", port.RDMA, address),
		Evidence: []string{fmt.Sprintf("the address is on %s, and none of the %d GIDs of %s%s is it",
			port.Name, len(device.GIDs), port.RDMA, phrase.Line(device.Line))},
	}
}
