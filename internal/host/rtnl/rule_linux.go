package rtnl

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/arpflux/arpflux/evidence"
)

// These attributes of linux/fib_rules.h are newer than package unix.
const (
	fraDSCP          = 25
	fraFlowLabel     = 26
	fraFlowLabelMask = 27
	fraSportMask     = 28
	fraDportMask     = 29
	fraDSCPMask      = 30
)

// A rule's header is laid out as a route's is, with the action in place of the type.
var ruleDecoder = decoder[evidence.Rule]{unix.SizeofRtMsg, decodeRule}

// Rules lists the IPv4 and then the IPv6 routing rules, up to limit of each.
func (c *Conn) Rules(limit int) ([]evidence.Rule, error) {
	rules, err := c.rulesOf(IPv4, limit)
	if err != nil {
		return rules, err
	}
	ipv6, err := c.rulesOf(IPv6, limit)
	rules = append(rules, ipv6...)
	if errors.Is(err, unix.EAFNOSUPPORT) {
		return rules, nil // The kernel has no IPv6, or no rules for it.
	}
	return rules, err
}

func (c *Conn) rulesOf(family Family, limit int) ([]evidence.Rule, error) {
	request := newRequest(unix.RTM_GETRULE, unix.NLM_F_DUMP, familyHeader{unix.SizeofRtMsg, family})
	return list(c, request, ruleDecoder, limit)
}

func decodeRule(header []byte, attrs attributes) (evidence.Rule, bool) {
	info := nl.DeserializeRtMsg(header)
	rule := evidence.Rule{
		IPv6:   info.Family == unix.AF_INET6,
		TOS:    info.Tos,
		Table:  uint32(info.Table),
		Action: ruleAction(info.Type),
		Not:    info.Flags&unix.FIB_RULE_INVERT != 0,
	}
	var other []string
	for kind, value := range attrs.all() {
		switch kind {
		case unix.FRA_DST:
			rule.To = netip.PrefixFrom(value.address(), int(info.Dst_len))
		case unix.FRA_SRC:
			rule.From = netip.PrefixFrom(value.address(), int(info.Src_len))
		case unix.FRA_IIFNAME:
			rule.In = value.string()
		case unix.FRA_OIFNAME:
			rule.Out = value.string()
		case unix.FRA_GOTO:
			rule.Goto = value.uint32()
		case unix.FRA_PRIORITY:
			rule.Priority = value.uint32()
		case unix.FRA_FWMARK:
			rule.Mark = value.uint32()
		case unix.FRA_FWMASK:
			rule.Mask = value.uint32()
		case unix.FRA_TABLE:
			rule.Table = value.uint32()
		case unix.FRA_SUPPRESS_PREFIXLEN:
			if value.int() >= 0 {
				rule.Suppress = new(value.int())
			}
		case unix.FRA_L3MDEV:
			if value.uint8() != 0 && rule.Action == evidence.ActionLookup {
				rule.Action = evidence.ActionVRF
			} else {
				other = append(other, "l3mdev")
			}
		case unix.FRA_PAD, unix.FRA_PROTOCOL, unix.FRA_FLOW:
			// These select nothing.
		case fraFlowLabelMask, fraSportMask, fraDportMask, fraDSCPMask:
			// These are worded with what they mask.
		default:
			other = append(other, describeSelector(kind, value, attrs))
		}
	}
	rule.Other = strings.Join(other, " ")
	return rule, isIP(info.Family)
}

func ruleAction(code uint8) evidence.Action {
	switch code {
	case unix.FR_ACT_TO_TBL:
		return evidence.ActionLookup
	case unix.FR_ACT_GOTO:
		return evidence.ActionGoto
	case unix.FR_ACT_NOP:
		return evidence.ActionNop
	case unix.FR_ACT_UNREACHABLE:
		return evidence.ActionUnreachable
	case unix.FR_ACT_PROHIBIT:
		return evidence.ActionProhibit
	}
	// The kernel treats any other action as a blackhole too.
	return evidence.ActionBlackhole
}

var protocolNames = map[uint8]string{1: "icmp", 6: "tcp", 17: "udp", 58: "ipv6-icmp", 132: "sctp"}

// describeSelector words a selector as ip(8) does. One from a later kernel is kept too, because without it the rule
// would seem to match more than it does.
func describeSelector(kind uint16, value, rule attributes) string {
	const (
		everyPortBit      = 0xffff
		everyDSCPBit      = 0x3f
		everyFlowLabelBit = 0xfffff
	)
	switch kind {
	case unix.FRA_TUN_ID:
		return fmt.Sprintf("tun_id %d", binary.BigEndian.Uint64(value.padded()))
	case unix.FRA_SUPPRESS_IFGROUP:
		return fmt.Sprintf("suppress_ifgroup %d", value.uint32())
	case unix.FRA_UID_RANGE:
		return fmt.Sprintf("uidrange %d-%d", value.uint32(), value.from(4).uint32())
	case unix.FRA_IP_PROTO:
		if name, ok := protocolNames[value.uint8()]; ok {
			return "ipproto " + name
		}
		return fmt.Sprintf("ipproto %d", value.uint8())
	case unix.FRA_SPORT_RANGE:
		mask := uint32(rule.get(fraSportMask).uint16())
		return "sport " + describePorts(value) + describeMask(mask, everyPortBit)
	case unix.FRA_DPORT_RANGE:
		mask := uint32(rule.get(fraDportMask).uint16())
		return "dport " + describePorts(value) + describeMask(mask, everyPortBit)
	case fraDSCP:
		mask := uint32(rule.get(fraDSCPMask).uint8())
		return fmt.Sprintf("dscp %d%s", value.uint8(), describeMask(mask, everyDSCPBit))
	case fraFlowLabel:
		label := binary.BigEndian.Uint32(value.padded())
		mask := binary.BigEndian.Uint32(rule.get(fraFlowLabelMask).padded())
		return fmt.Sprintf("flowlabel %#x%s", label, describeMask(mask, everyFlowLabelBit))
	}
	return fmt.Sprintf("selector %d", kind)
}

func describePorts(portRange attributes) string {
	low := portRange.uint16()
	high := portRange.from(2).uint16()
	if low == high {
		return strconv.Itoa(int(low))
	}
	return fmt.Sprintf("%d-%d", low, high)
}

// describeMask is empty for a mask that is absent or hides nothing.
func describeMask(mask, everyBit uint32) string {
	if mask == 0 || mask == everyBit {
		return ""
	}
	return fmt.Sprintf("/%#x", mask)
}
