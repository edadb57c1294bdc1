package host

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/host/rdma"
)

const rdmaClass = "class/infiniband"

var errForeignSysfs = errors.New("/sys shows another network namespace; mount a fresh one, or use --netns from outside")

func readRDMA(h *evidence.Host, sys fs.FS, indexes []int) {
	tables, err := rdmaTables(h, sys, indexes)
	if h.Read.RDMA = err == nil; err != nil {
		unknown(h, "RDMA devices", err)
	}
	if len(tables) == 0 {
		return // and RDMA netlink stays closed: opening it loads modules
	}
	ifaces := make([]rdma.Interface, len(h.Ports))
	for i, p := range h.Ports {
		ifaces[i] = rdma.Interface{Name: p.Name, Index: indexes[i], HWAddr: p.HWAddr}
		for _, a := range p.Addresses {
			ifaces[i].Addresses = append(ifaces[i].Addresses, a.Prefix.Addr())
		}
	}
	serving := rdma.Match(tables, ifaces)
	for i := range h.Ports {
		if t, ok := serving[indexes[i]]; ok {
			h.Ports[i].RDMA = fmt.Sprintf("%s/%d", t.Device, t.Number)
		}
	}
	for _, t := range tables {
		h.RDMA = append(h.RDMA, t.RDMAPort)
	}
}

func rdmaTables(h *evidence.Host, sys fs.FS, indexes []int) (tables []rdma.Table, failed error) {
	if _, err := fs.Stat(sys, "class/net"); err != nil {
		return nil, fmt.Errorf("/sys is hidden or not mounted: %w", err)
	}
	devices, err := fs.ReadDir(sys, rdmaClass)
	switch {
	case errors.Is(err, fs.ErrNotExist): // the class shows in every namespace's sysfs, or in none
		return nil, nil
	case err != nil:
		return nil, err
	case !ownSysfs(sys, h.Ports, indexes):
		return nil, errForeignSysfs
	}
	for _, device := range devices {
		dir := rdmaClass + "/" + device.Name()
		ports, err := numbered(sys, dir+"/ports")
		failed = cmp.Or(failed, err)
		nodeType, _ := text(sys, dir+"/node_type")
		description, _ := text(sys, dir+"/node_desc")
		parent, _ := text(sys, dir+"/parent")
		for _, n := range ports {
			t := rdma.Table{Software: description == "rxe" || parent != ""}
			t.Device, t.Number, t.IWARP = device.Name(), n, strings.HasPrefix(nodeType, "4:")
			if err := readRDMAPort(&t.RDMAPort, sys, fmt.Sprintf("%s/ports/%d/", dir, n)); err != nil {
				unknown(h, "GIDs", err)
			}
			tables = append(tables, t)
		}
	}
	return tables, failed
}

// ownSysfs reports whether sys lists the ports that netlink did. It allows for a few that came or
// went in between on a large host.
func ownSysfs(sys fs.FS, ports []evidence.Port, indexes []int) bool {
	entries, err := fs.ReadDir(sys, "class/net")
	if err != nil {
		return false
	}
	listed := map[string]bool{}
	for _, e := range entries {
		if !e.Type().IsRegular() { // bonding_masters
			listed[e.Name()] = true
		}
	}
	const sample = 8
	shared := 0
	for i, p := range ports {
		if !listed[p.Name] {
			continue
		}
		if shared++; shared > sample {
			continue
		}
		index, _ := number(sys, "class/net/"+p.Name+"/ifindex")
		hw, _ := text(sys, "class/net/"+p.Name+"/address")
		if index != indexes[i] || !p.HWAddr.IsZero() && hw != p.HWAddr.String() {
			return false
		}
	}
	return len(listed)+len(ports)-2*shared <= shared/sample
}

// numbered lists the entries of dir that are numbers, in order.
func numbered(sys fs.FS, dir string) (numbers []int, err error) {
	entries, err := fs.ReadDir(sys, dir)
	for _, e := range entries {
		if n, err := strconv.Atoi(e.Name()); err == nil {
			numbers = append(numbers, n)
		}
	}
	slices.Sort(numbers)
	return numbers, err
}

// readRDMAPort returns why the GID table is not whole, if it is not.
func readRDMAPort(p *evidence.RDMAPort, sys fs.FS, dir string) error {
	switch layer, _ := text(sys, dir+"link_layer"); layer {
	case "Ethernet":
		p.Link = evidence.LinkEthernet
	case "InfiniBand":
		p.Link = evidence.LinkInfiniBand
	case "":
	default:
		p.Link = evidence.LinkOther
	}
	switch state, _ := text(sys, dir+"state"); {
	case strings.Contains(state, "ACTIVE"):
		p.State = evidence.StateUp
	case strings.Contains(state, "DOWN"):
		p.State = evidence.StateDown
	case state != "": // waiting for a subnet manager
		p.State = evidence.StateNoCarrier
	}
	slots, failed := numbered(sys, dir+"gids")
	for _, slot := range slots { // every one: removing an address leaves a hole
		failed = cmp.Or(failed, readGID(p, sys, dir, slot))
	}
	p.GIDsRead = failed == nil
	return failed
}

func readGID(p *evidence.RDMAPort, sys fs.FS, dir string, slot int) error {
	name := strconv.Itoa(slot)
	value, err := text(sys, dir+"gids/"+name)
	if errors.Is(err, unix.EINVAL) || errors.Is(err, unix.ENODATA) { // an unused slot, on some kernels
		return nil
	} else if err != nil {
		return err
	}
	a, err := netip.ParseAddr(value)
	if err != nil {
		return fmt.Errorf("%sgids/%d: %w", dir, slot, err)
	}
	if a.IsUnspecified() || a.As16() == [16]byte{0xfe, 0x80} {
		return nil
	}
	gid := evidence.GID{Index: slot, Address: a.Unmap()}
	if p.Link != evidence.LinkInfiniBand && p.Link != evidence.LinkOther && !p.IWARP {
		var version string
		version, err = text(sys, dir+"gid_attrs/types/"+name)
		gid.RoCEv2 = strings.Contains(version, "v2")
		gid.Netdev, _ = text(sys, dir+"gid_attrs/ndevs/"+name)
	}
	p.GIDs = append(p.GIDs, gid)
	return err
}
