package host

import (
	"math/bits"

	"golang.org/x/sys/unix"

	"github.com/arpflux/arpflux/evidence"
)

// neighborStates words the NUD_ bits, lowest first.
var neighborStates = []string{"incomplete", "reachable", "stale", "delay", "probe", "failed", "noarp", "permanent"}

func (r *reader) neighbors() error {
	for _, flags := range []byte{unix.NTF_PROXY, 0} {
		ask := request(unix.SizeofNdMsg, unix.AF_UNSPEC)
		ask[10] = flags
		some, err := list(r.conn, unix.RTM_GETNEIGH, ask, unix.SizeofNdMsg, r.limit, r.decodeNeighbor)
		r.host.Neighbors = append(r.host.Neighbors, some...)
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) decodeNeighbor(head []byte, a attrs) (evidence.Neighbor, bool) {
	state, flags := u16(head[8:]), head[10]
	n := evidence.Neighbor{Address: address(a.get(unix.NDA_DST)), Proxy: flags&unix.NTF_PROXY != 0}
	// Like ip(8), leave out what the kernel makes up for broadcast, multicast and loopback.
	madeUp := state&^unix.NUD_NOARP == 0 && flags&(unix.NTF_PROXY|unix.NTF_EXT_LEARNED) == 0
	if !isIP(head[0]) || !n.Address.IsValid() || madeUp {
		return n, false
	}
	n.Port, n.HWAddr = r.name(int(u32(head[4:]))), evidence.HWAddrFrom(a.get(unix.NDA_LLADDR))
	if bit := bits.Len16(state) - 1; bit >= 0 && bit < len(neighborStates) {
		n.State = neighborStates[bit]
	}
	return n, true
}
