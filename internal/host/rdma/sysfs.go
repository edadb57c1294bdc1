package rdma

import (
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"path"
	"strconv"
	"strings"
)

const classDir = "class/infiniband"

type gid struct {
	value  [16]byte
	netdev string // in any namespace; empty if sysfs does not say
}

type gidTable struct {
	Port
	gids []gid
}

// readTables lists the ports that speak the InfiniBand CM. Devices come and go while it reads, so
// a missing file is no error.
func readTables(sys fs.FS) ([]gidTable, error) {
	var (
		tables []gidTable
		failed error
	)
	list := func(dir string) []fs.DirEntry {
		entries, err := fs.ReadDir(sys, dir)
		if err != nil && !errors.Is(err, fs.ErrNotExist) && failed == nil {
			failed = fmt.Errorf("list RDMA ports under /sys: %w", err)
		}
		return entries
	}
	for _, device := range list(classDir) {
		dir := path.Join(classDir, device.Name())
		// iWARP is "4: RNIC"; usNIC and EFA have types of their own.
		if !strings.HasPrefix(attribute(sys, dir, "node_type"), "1:") {
			continue
		}
		for _, port := range list(path.Join(dir, "ports")) {
			number, err := strconv.Atoi(port.Name())
			if err != nil {
				continue
			}
			portDir := path.Join(dir, "ports", port.Name())
			tables = append(tables, gidTable{
				Port: Port{
					Device:     device.Name(),
					Number:     number,
					InfiniBand: attribute(sys, portDir, "link_layer") == "InfiniBand",
					// Root can rewrite the description, but not remove rxe's own attribute.
					Software: attribute(sys, dir, "node_desc") == "rxe" || attribute(sys, dir, "parent") != "",
				},
				gids: readGIDs(sys, portDir, list(path.Join(portDir, "gids"))),
			})
		}
	}
	return tables, failed
}

// readGIDs reads every slot, since removing an address leaves a hole.
func readGIDs(sys fs.FS, portDir string, slots []fs.DirEntry) []gid {
	var gids []gid
	for _, slot := range slots {
		addr, err := netip.ParseAddr(attribute(sys, portDir, "gids/"+slot.Name()))
		if err != nil || addr.IsUnspecified() || addr.As16() == [16]byte{0xfe, 0x80} {
			continue
		}
		gids = append(gids, gid{addr.As16(), attribute(sys, portDir, "gid_attrs/ndevs/"+slot.Name())})
	}
	return gids
}

// attribute is empty for a file that is missing or, as an unused slot's is, unreadable.
func attribute(sys fs.FS, dir, name string) string {
	text, err := fs.ReadFile(sys, path.Join(dir, name))
	if err != nil {
		return ""
	}
	return strings.TrimSpace(string(text))
}
