package host

import (
	"errors"
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/arpflux/arpflux/evidence"
)

// maxEntries bounds the routes of one family, and the neighbours. An Internet table has a million.
const maxEntries = 50_000

// reader fills in one Host.
type reader struct {
	*conn
	host    evidence.Host
	limit   int
	indexes []int       // of host.Ports, in order
	at      map[int]int // interface index to place in host.Ports
	raced   bool        // something named a port that came after the list of ports
}

// Read describes the calling thread's network namespace. It needs no privilege and sends no
// packet. Only a failure to list the ports is an error; the rest goes in Unknown.
func Read(o Options) (evidence.Host, error) { return read(o, maxEntries) }

func read(o Options, limit int) (evidence.Host, error) {
	c, err := dial()
	if err != nil {
		return evidence.Host{}, cannotList(err)
	}
	defer c.close()
	var r *reader
	for try := 0; try == 0 || r.raced && try < 3; try++ {
		r = &reader{conn: c, limit: limit}
		if err := r.network(); err != nil {
			return evidence.Host{}, cannotList(err)
		}
	}
	h := &r.host
	if r.raced {
		h.Read.Ports = false
		unknown(h, "ports", errChanging)
	}
	var uts unix.Utsname
	if err := unix.Uname(&uts); err != nil {
		unknown(h, "kernel", err)
	}
	h.Name, h.Kernel = unix.ByteSliceToString(uts.Nodename[:]), unix.ByteSliceToString(uts.Release[:])
	if o.Name != "" {
		h.Name = o.Name
	}
	readSettings(h, quickFS("/proc/sys/net/ipv4/conf"))
	readRDMA(h, quickFS("/sys"), r.indexes)
	if o.Boot {
		readBoot(h, os.DirFS("/"))
	}
	return *h, nil
}

func cannotList(err error) error {
	return fmt.Errorf("cannot list the network interfaces: %w; a sandbox must allow AF_NETLINK sockets", err)
}

func (r *reader) network() error {
	if err := r.ports(); errors.Is(err, errChanging) {
		r.raced = true
	} else if err != nil {
		return err
	}
	whole := func(topic string, err error) bool {
		if err != nil {
			unknown(&r.host, topic, err)
		}
		return err == nil
	}
	r.host.Read.Ports = whole("addresses", r.addresses())
	r.host.Read.Rules = whole("rules", r.rules())
	r.host.Read.Routes = whole("routes", r.routes())
	r.host.Read.Neighbors = whole("neighbours", r.neighbors())
	return nil
}

// name is the port with this index, or ip(8)'s stand-in for one that is not in the list.
func (r *reader) name(index int) string {
	if index == 0 {
		return ""
	}
	if i, ok := r.at[index]; ok {
		return r.host.Ports[i].Name
	}
	r.raced = true
	return "if" + strconv.Itoa(index)
}
