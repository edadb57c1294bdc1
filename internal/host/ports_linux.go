package host

import (
	"net/netip"

	"golang.org/x/sys/unix"

	"github.com/arpflux/arpflux/evidence"
)

const (
	noLimit   = -1
	skipStats = 1 << 3 // RTEXT_FILTER_SKIP_STATS
)

// devconf numbers the settings as linux/ip.h does, from 1. One link dump carries them all, where
// procfs would take ten files a port.
var devconf = map[evidence.Sysctl]int{
	evidence.Forwarding: 1, evidence.ProxyARP: 3, evidence.RPFilter: 8, evidence.ARPFilter: 13,
	evidence.MediumID: 14, evidence.ARPAnnounce: 18, evidence.ARPIgnore: 19, evidence.AcceptLocal: 23,
	evidence.ProxyARPPVLAN: 25, evidence.IgnoreLinkDown: 29,
}

type link struct {
	evidence.Port
	index, master, parent int
}

func (r *reader) ports() error {
	ask := withAttr(request(unix.SizeofIfInfomsg, unix.AF_UNSPEC), unix.IFLA_EXT_MASK, skipStats)
	links, err := list(r.conn, unix.RTM_GETLINK, ask, unix.SizeofIfInfomsg, noLimit, decodeLink)
	r.at = make(map[int]int, len(links))
	r.host.Ports = make([]evidence.Port, 0, len(links))
	named := make(map[string]bool, len(links))
	for _, l := range links {
		if _, twice := r.at[l.index]; twice || named[l.Name] { // only in an interrupted dump
			r.raced = true
			continue
		}
		r.at[l.index], named[l.Name] = len(r.host.Ports), true
		r.host.Ports, r.indexes = append(r.host.Ports, l.Port), append(r.indexes, l.index)
	}
	for _, l := range links {
		if i, ok := r.at[l.index]; ok {
			p := &r.host.Ports[i]
			p.Master = r.name(l.master)
			if _, ok := r.at[l.parent]; ok { // a tunnel can outlive the port that it names
				p.Parent = r.name(l.parent)
			}
		}
	}
	return err
}

func decodeLink(head []byte, a attrs) (*link, bool) {
	l := &link{index: int(u32(head[4:]))}
	flags := u32(head[8:])
	l.Link, l.State, l.NoARP = linkLayer(u16(head[2:])), linkState(flags), flags&unix.IFF_NOARP != 0
	elsewhere := false
	for kind, value := range a.all() {
		switch kind {
		case unix.IFLA_IFNAME:
			l.Name = unix.ByteSliceToString(value)
		case unix.IFLA_ADDRESS:
			l.HWAddr = evidence.HWAddrFrom(value)
		case unix.IFLA_MTU:
			l.MTU = int(u32(value))
		case unix.IFLA_MASTER:
			l.master = int(u32(value))
		case unix.IFLA_LINK:
			l.parent = int(u32(value))
		case unix.IFLA_LINK_NETNSID:
			elsewhere = true
		case unix.IFLA_LINKINFO:
			l.Kind = unix.ByteSliceToString(attrs(value).get(unix.IFLA_INFO_KIND))
			switch data := attrs(value).get(unix.IFLA_INFO_DATA); l.Kind {
			case "vlan":
				l.VLAN = u16(data.get(unix.IFLA_VLAN_ID))
			case "vrf":
				l.Table = u32(data.get(unix.IFLA_VRF_TABLE))
			}
		case unix.IFLA_AF_SPEC:
			l.Settings = decodeSettings(attrs(value).get(unix.AF_INET).get(unix.IFLA_INET_CONF))
		}
	}
	if elsewhere || l.parent == l.index || l.Kind == "veth" || l.Kind == "netkit" || l.Kind == "vxcan" { // a peer is no parent
		l.parent = 0
	}
	return l, true
}

func decodeSettings(values []byte) evidence.Settings {
	s := make(evidence.Settings, len(devconf))
	for name, n := range devconf {
		if len(values) >= 4*n {
			s[name] = int(int32(u32(values[4*(n-1):])))
		}
	}
	return s
}

func linkLayer(hardware uint16) evidence.Link {
	switch hardware {
	case unix.ARPHRD_ETHER:
		return evidence.LinkEthernet
	case unix.ARPHRD_INFINIBAND:
		return evidence.LinkInfiniBand
	case unix.ARPHRD_LOOPBACK:
		return evidence.LinkLoopback
	}
	return evidence.LinkOther
}

// linkState goes by the carrier: IFF_RUNNING follows it up to a second late.
func linkState(flags uint32) evidence.State {
	switch {
	case flags&unix.IFF_UP == 0:
		return evidence.StateDown
	case flags&unix.IFF_LOWER_UP == 0, flags&unix.IFF_DORMANT != 0:
		return evidence.StateNoCarrier
	}
	return evidence.StateUp
}

type portAddress struct {
	evidence.Address
	index int
}

func (r *reader) addresses() error {
	all, err := list(r.conn, unix.RTM_GETADDR, request(unix.SizeofIfAddrmsg, unix.AF_UNSPEC), unix.SizeofIfAddrmsg, noLimit, decodeAddress)
	for _, a := range all {
		if i, ok := r.at[a.index]; ok {
			r.host.Ports[i].Addresses = append(r.host.Ports[i].Addresses, a.Address)
		} else {
			r.raced = true
		}
	}
	return err
}

func decodeAddress(head []byte, a attrs) (portAddress, bool) {
	family, bits, flags := head[0], int(head[1]), head[2]
	local, remote := address(a.get(unix.IFA_LOCAL)), address(a.get(unix.IFA_ADDRESS))
	if !local.IsValid() {
		local = remote
	}
	one := portAddress{index: int(u32(head[4:])), Address: evidence.Address{
		Prefix:    netip.PrefixFrom(local, bits),
		Scope:     evidence.Scope(head[3]),
		Secondary: family == unix.AF_INET && flags&unix.IFA_F_SECONDARY != 0, // the bit means "temporary" in IPv6
		Tentative: flags&(unix.IFA_F_TENTATIVE|unix.IFA_F_DADFAILED) != 0,
		Dynamic:   flags&unix.IFA_F_PERMANENT == 0,
	}}
	if remote.IsValid() && remote != local { // the length is then the peer's
		one.Prefix, one.Peer = netip.PrefixFrom(local, local.BitLen()), netip.PrefixFrom(remote, bits)
	}
	return one, isIP(family) && one.Prefix.IsValid()
}
