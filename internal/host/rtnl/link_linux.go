package rtnl

import (
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/arpflux/arpflux/evidence"
)

const (
	skipStatistics   = 1 << 3 // RTEXT_FILTER_SKIP_STATS
	bridgeForwarding = 3      // BR_STATE_FORWARDING
)

var (
	linkDecoder       = decoder[*Link]{unix.SizeofIfInfomsg, decodeLink}
	forwardingDecoder = decoder[int]{unix.SizeofIfInfomsg, decodeForwardingPort}
	addressDecoder    = decoder[Address]{unix.SizeofIfAddrmsg, decodeAddress}
)

// Links lists the links, in the kernel's order.
func (c *Conn) Links() ([]*Link, error) {
	return list(c, linkRequest(unix.NLM_F_DUMP, 0), linkDecoder, NoLimit)
}

// LinkByIndex reads one link. The error is unix.ENODEV if there is none.
func (c *Conn) LinkByIndex(index int) (*Link, error) {
	return first(c, linkRequest(0, index), linkDecoder)
}

// LinkByName reads one link. The error is unix.ENODEV if there is none.
func (c *Conn) LinkByName(name string) (*Link, error) {
	request := linkRequest(0, 0)
	request.AddData(nl.NewRtAttr(unix.IFLA_IFNAME, nl.ZeroTerminated(name)))
	return first(c, request, linkDecoder)
}

func linkRequest(flags, index int) *nl.NetlinkRequest {
	header := nl.NewIfInfomsg(unix.AF_UNSPEC)
	header.Index = int32(index)
	return newRequest(unix.RTM_GETLINK, flags, header, nl.NewRtAttr(unix.IFLA_EXT_MASK, nl.Uint32Attr(skipStatistics)))
}

func decodeLink(header []byte, attrs attributes) (*Link, bool) {
	info := nl.DeserializeIfInfomsg(header)
	link := &Link{
		Index:   int(info.Index),
		Layer:   linkLayer(info.Type),
		Up:      info.Flags&unix.IFF_UP != 0,
		Carrier: info.Flags&unix.IFF_LOWER_UP != 0,
		Dormant: info.Flags&unix.IFF_DORMANT != 0,
		NoARP:   info.Flags&unix.IFF_NOARP != 0,
	}
	related := 0
	for kind, value := range attrs.all() {
		switch kind {
		case unix.IFLA_IFNAME:
			link.Name = value.string()
		case unix.IFLA_ADDRESS:
			link.HWAddr = evidence.HWAddrFrom(value)
		case unix.IFLA_BROADCAST:
			link.Broadcast = evidence.HWAddrFrom(value)
		case unix.IFLA_MTU:
			link.MTU = value.int()
		case unix.IFLA_OPERSTATE:
			link.OperUp = value.uint8() == netlink.OperUp
		case unix.IFLA_CARRIER_CHANGES:
			link.CarrierChanges = value.uint32()
		case unix.IFLA_MASTER:
			link.Master = value.int()
		case unix.IFLA_LINK:
			related = value.int()
		case unix.IFLA_LINK_NETNSID:
			link.Remote = true
		case unix.IFLA_LINKINFO:
			link.decodeKind(value)
		case unix.IFLA_AF_SPEC:
			link.devconf = value.get(unix.AF_INET).get(unix.IFLA_INET_CONF)
		}
	}
	// The kernel has one attribute for a peer and for a parent, and some links name themselves in it.
	switch {
	case link.Kind == "veth" || link.Kind == "netkit" || link.Kind == "vxcan":
		link.Peer = related
	case link.Remote || related != link.Index:
		link.Parent = related
	}
	return link, true
}

func (l *Link) decodeKind(info attributes) {
	l.Kind = info.get(unix.IFLA_INFO_KIND).string()
	switch l.Kind {
	case "vlan":
		l.VLAN = info.get(unix.IFLA_INFO_DATA).get(unix.IFLA_VLAN_ID).uint16()
	case "vrf":
		l.Table = info.get(unix.IFLA_INFO_DATA).get(unix.IFLA_VRF_TABLE).uint32()
	}
}

func linkLayer(hardwareType uint16) evidence.Link {
	switch hardwareType {
	case unix.ARPHRD_ETHER:
		return evidence.LinkEthernet
	case unix.ARPHRD_INFINIBAND:
		return evidence.LinkInfiniBand
	case unix.ARPHRD_LOOPBACK:
		return evidence.LinkLoopback
	}
	return evidence.LinkOther
}

// devconfNumbers gives each setting its IPV4_DEVCONF_ number in linux/ip.h, which counts from 1.
var devconfNumbers = []struct {
	name   evidence.Sysctl
	number int
}{
	{evidence.Forwarding, 1},
	{evidence.ProxyARP, 3},
	{evidence.RPFilter, 8},
	{evidence.ARPFilter, 13},
	{evidence.MediumID, 14},
	{evidence.ARPAnnounce, 18},
	{evidence.ARPIgnore, 19},
	{evidence.AcceptLocal, 23},
	{evidence.ProxyARPPVLAN, 25},
	{evidence.IgnoreLinkDown, 29},
}

// Settings returns those of the link's IPv4 sysctls that came with it. Reading procfs would take ten files a port.
func (l *Link) Settings() evidence.Settings {
	const valueSize = 4
	settings := make(evidence.Settings, len(devconfNumbers))
	for _, setting := range devconfNumbers {
		value := attributes(l.devconf).from(valueSize * (setting.number - 1))
		if len(value) >= valueSize {
			settings[setting.name] = value.int()
		}
	}
	return settings
}

// ForwardingPorts lists the indexes of the bridge ports that pass frames.
func (c *Conn) ForwardingPorts() ([]int, error) {
	request := newRequest(unix.RTM_GETLINK, unix.NLM_F_DUMP, nl.NewIfInfomsg(unix.AF_BRIDGE))
	return list(c, request, forwardingDecoder, NoLimit)
}

// decodeForwardingPort does not take the bridge's word alone. The kernel notes a carrier in the background. Until
// then a new veth's state is "unknown", which a bridge takes for up, while its queue still drops everything.
func decodeForwardingPort(header []byte, attrs attributes) (int, bool) {
	forwarding := attrs.get(unix.IFLA_PROTINFO).get(unix.IFLA_BRPORT_STATE).uint8() == bridgeForwarding
	up := attrs.get(unix.IFLA_OPERSTATE).uint8() == netlink.OperUp
	return int(nl.DeserializeIfInfomsg(header).Index), forwarding && up
}

// Addresses lists the addresses of every link, in the kernel's order.
func (c *Conn) Addresses() ([]Address, error) {
	request := newRequest(unix.RTM_GETADDR, unix.NLM_F_DUMP, nl.NewIfAddrmsg(unix.AF_UNSPEC))
	return list(c, request, addressDecoder, NoLimit)
}

// AddressesOf lists the addresses of one link, in the kernel's order.
func (c *Conn) AddressesOf(index int) ([]Address, error) {
	header := nl.NewIfAddrmsg(unix.AF_UNSPEC)
	header.Index = uint32(index)
	addresses, err := list(c, newRequest(unix.RTM_GETADDR, unix.NLM_F_DUMP, header), addressDecoder, NoLimit)
	// Old kernels ignore the index.
	return slices.DeleteFunc(addresses, func(a Address) bool { return a.Index != index }), err
}

func decodeAddress(header []byte, attrs attributes) (Address, bool) {
	info := nl.DeserializeIfAddrmsg(header)
	local := attrs.get(unix.IFA_LOCAL).address()
	remote := attrs.get(unix.IFA_ADDRESS).address()
	if !local.IsValid() {
		local = remote
	}
	address := evidence.Address{
		Prefix: netip.PrefixFrom(local, int(info.Prefixlen)),
		Scope:  evidence.Scope(info.Scope),
		// In IPv6 the same bit means "temporary".
		Secondary: info.Family == unix.AF_INET && info.Flags&unix.IFA_F_SECONDARY != 0,
		Tentative: info.Flags&(unix.IFA_F_TENTATIVE|unix.IFA_F_DADFAILED) != 0,
		Dynamic:   info.Flags&unix.IFA_F_PERMANENT == 0,
	}
	// An address with a peer is a single one, and the length belongs to the peer.
	if remote.IsValid() && remote != local {
		address.Prefix = netip.PrefixFrom(local, local.BitLen())
		address.Peer = netip.PrefixFrom(remote, int(info.Prefixlen))
	}
	return Address{Index: int(info.Index), Address: address}, isIP(info.Family) && address.Prefix.IsValid()
}
