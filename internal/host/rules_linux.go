package host

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/arpflux/arpflux/evidence"
)

// From linux/fib_rules.h.
const (
	sizeofRuleHeader = 12

	fraDSCP          = 25
	fraFlowLabel     = 26
	fraFlowLabelMask = 27
	fraSportMask     = 28
	fraDportMask     = 29
	fraDSCPMask      = 30
)

func (r *reader) rules() (err error) {
	r.host.Rules, err = list(r.conn, unix.RTM_GETRULE, request(sizeofRuleHeader, unix.AF_INET), sizeofRuleHeader, r.limit, decodeRule)
	if err != nil {
		return err
	}
	v6, err := list(r.conn, unix.RTM_GETRULE, request(sizeofRuleHeader, unix.AF_INET6), sizeofRuleHeader, r.limit, decodeRule)
	r.host.Rules = append(r.host.Rules, v6...)
	if errors.Is(err, unix.EAFNOSUPPORT) { // a kernel without IPv6, or without rules for it
		return nil
	}
	return err
}

func decodeRule(head []byte, a attrs) (evidence.Rule, bool) {
	rule := evidence.Rule{
		IPv6: head[0] == unix.AF_INET6, TOS: head[3], Table: uint32(head[4]), Action: action(head[7]),
		Not: u32(head[8:])&unix.FIB_RULE_INVERT != 0,
	}
	var other []string
	for kind, value := range a.all() {
		switch kind {
		case unix.FRA_DST:
			rule.To = netip.PrefixFrom(address(value), int(head[1]))
		case unix.FRA_SRC:
			rule.From = netip.PrefixFrom(address(value), int(head[2]))
		case unix.FRA_IIFNAME:
			rule.In = unix.ByteSliceToString(value)
		case unix.FRA_OIFNAME:
			rule.Out = unix.ByteSliceToString(value)
		case unix.FRA_GOTO:
			rule.Goto = u32(value)
		case unix.FRA_PRIORITY:
			rule.Priority = u32(value)
		case unix.FRA_FWMARK:
			rule.Mark = u32(value)
		case unix.FRA_FWMASK:
			rule.Mask = u32(value)
		case unix.FRA_TABLE:
			rule.Table = u32(value)
		case unix.FRA_SUPPRESS_PREFIXLEN:
			if n := int(int32(u32(value))); n >= 0 {
				rule.Suppress = &n
			}
		case unix.FRA_L3MDEV:
			if padded(value)[0] != 0 && rule.Action == evidence.ActionLookup {
				rule.Action = evidence.ActionVRF
			} else {
				other = append(other, "l3mdev")
			}
		case unix.FRA_PAD, unix.FRA_PROTOCOL, unix.FRA_FLOW: // they select nothing
		case fraFlowLabelMask, fraSportMask, fraDportMask, fraDSCPMask: // worded with what they mask
		default:
			other = append(other, selector(kind, padded(value), a))
		}
	}
	rule.Other = strings.Join(other, " ")
	return rule, isIP(head[0])
}

func action(code byte) evidence.Action {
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
	return evidence.ActionBlackhole // as the kernel treats any other
}

var protocols = map[byte]string{1: "icmp", 6: "tcp", 17: "udp", 58: "ipv6-icmp", 132: "sctp"}

// selector words a selector as ip(8) does. One from a later kernel is kept too: without it the
// rule would seem to match more than it does.
func selector(kind uint16, v [8]byte, a attrs) string {
	switch kind {
	case unix.FRA_TUN_ID:
		return fmt.Sprint("tun_id ", binary.BigEndian.Uint64(v[:]))
	case unix.FRA_SUPPRESS_IFGROUP:
		return fmt.Sprint("suppress_ifgroup ", u32(v[:]))
	case unix.FRA_UID_RANGE:
		return fmt.Sprintf("uidrange %d-%d", u32(v[:]), u32(v[4:]))
	case unix.FRA_IP_PROTO:
		if name, ok := protocols[v[0]]; ok {
			return "ipproto " + name
		}
		return fmt.Sprint("ipproto ", v[0])
	case unix.FRA_SPORT_RANGE:
		return "sport " + portRange(v) + mask(uint32(u16(a.get(fraSportMask))), 0xffff)
	case unix.FRA_DPORT_RANGE:
		return "dport " + portRange(v) + mask(uint32(u16(a.get(fraDportMask))), 0xffff)
	case fraDSCP:
		return fmt.Sprint("dscp ", v[0], mask(uint32(padded(a.get(fraDSCPMask))[0]), 0x3f))
	case fraFlowLabel:
		m := padded(a.get(fraFlowLabelMask))
		return fmt.Sprintf("flowlabel %#x%s", binary.BigEndian.Uint32(v[:]), mask(binary.BigEndian.Uint32(m[:]), 0xfffff))
	}
	return fmt.Sprint("selector ", kind)
}

func portRange(v [8]byte) string {
	first, last := u16(v[:]), u16(v[2:])
	if first == last {
		return strconv.Itoa(int(first))
	}
	return fmt.Sprintf("%d-%d", first, last)
}

func mask(m, full uint32) string {
	if m == 0 || m == full {
		return ""
	}
	return fmt.Sprintf("/%#x", m)
}
