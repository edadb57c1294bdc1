package rdma

import (
	"slices"

	"github.com/arpflux/arpflux/evidence"
)

// Table is an RDMA port as sysfs shows it.
type Table struct {
	evidence.RDMAPort
	Software bool
}

// Match is Ports for tables already read, iWARP included. It also sets each table's Netdev, and
// clears a GID's where that names an interface of another namespace.
func Match(tables []Table, ifaces []Interface) map[int]*Table {
	top := readTopology()
	serving, best := map[int]*Table{}, map[int]fit{}
	for i := range tables {
		t := &tables[i]
		known := gidTable{Port: Port{t.Device, t.Number, t.Link == evidence.LinkInfiniBand, t.Software}}
		for _, g := range t.GIDs {
			known.gids = append(known.gids, gid{g.Address.As16(), g.Netdev})
		}
		own := top.netdev[portName{t.Device, t.Number}]
		var here []string
		for _, iface := range ifaces {
			f := known.fit(iface, top)
			// The kernel's word needs no GID, and iWARP has none to go by.
			if iface.Index == own || t.IWARP && own != 0 && top.allows(iface.Index, known.Port) {
				f = max(f, byLink)
			}
			if f == noFit {
				continue
			}
			here = append(here, iface.Name)
			if iface.Index == own || own == 0 && t.Netdev == "" {
				t.Netdev = iface.Name
			}
			if f > best[iface.Index] {
				best[iface.Index], serving[iface.Index] = f, t
			}
		}
		for j, g := range t.GIDs {
			if !slices.Contains(here, g.Netdev) {
				t.GIDs[j].Netdev = ""
			}
		}
	}
	return serving
}
