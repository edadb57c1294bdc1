package format

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/input/paste/listing"
)

// ParsePorts fills the ports of a listing from their words, once the whole text is read. It gives the
// lines of those that show addresses of which none was understood.
func ParsePorts(l *listing.Listing, standIns *listing.StandIns) (notUnderstood []int) {
	if len(l.Ports) == 0 {
		return nil
	}
	i := slices.IndexFunc(formats, func(f *Format) bool { return f.Kind == l.Kind && f.Tool == l.Tool })
	for _, port := range l.Ports {
		standIns.Line = port.Line
		formats[i].ParsePort(port, standIns)
		port.Words = nil
		if port.Name == "lo" {
			port.Link = evidence.LinkLoopback
		}
		if port.Partial && port.HasAddress && len(port.Addresses) == 0 {
			notUnderstood = append(notUnderstood, port.Line)
		}
	}
	joinBonds(l.Ports)
	return notUnderstood
}

// joinBonds puts ifconfig's members of a bond into it. Where it cannot be told which, their hardware
// addresses are left out, since any of them may rightly answer for a bond.
func joinBonds(ports []*listing.Port) {
	bonds := map[string]bool{}
	var bond string
	for _, port := range ports {
		if port.IsBond {
			bonds[port.Name] = true
			bond = port.Name
		}
	}
	for _, port := range ports {
		if !port.InBond || port.Master != "" {
			continue
		}
		if len(bonds) == 1 {
			port.Master = bond
		} else {
			port.HWAddr = evidence.HWAddr{}
		}
	}
}

// addAddress gives the port an address, and returns it for the caller to fill in. A prefix that could
// not be read marks the port as partial, and what is returned then belongs to no port.
func addAddress(port *listing.Port, prefix netip.Prefix) *evidence.Address {
	port.HasAddress = true
	a := evidence.Address{Prefix: prefix}
	if !prefix.IsValid() || prefix.Bits() == 0 {
		port.Partial = true
		return &a
	}
	switch addr := prefix.Addr(); {
	case addr.IsLoopback():
		a.Scope = evidence.ScopeHost
	case addr.Is6() && addr.IsLinkLocalUnicast():
		a.Scope = evidence.ScopeLink
	}
	port.Addresses = append(port.Addresses, a)
	return &port.Addresses[len(port.Addresses)-1]
}

// These are the flags that show a carrier. For ip that is UP itself: it says NO-CARRIER where there
// is none, and old versions have no LOWER_UP.
const (
	ipCarrier       = "UP"
	ifconfigCarrier = "RUNNING"
)

// setFlags reads a list such as <BROADCAST,MULTICAST,UP>.
func setFlags(port *listing.Port, list, carrier string) {
	flags := strings.FieldsFunc(list, func(r rune) bool { return strings.ContainsRune("<,> ", r) })
	port.IsBond = slices.Contains(flags, "MASTER")
	port.InBond = slices.Contains(flags, "SLAVE")
	port.NoARP = slices.Contains(flags, "NOARP")
	switch {
	case !slices.Contains(flags, "UP"):
		port.State = evidence.StateDown
	case slices.Contains(flags, carrier) && !slices.Contains(flags, "NO-CARRIER"):
		port.State = evidence.StateUp
	default:
		port.State = evidence.StateNoCarrier
	}
}

// isFlags reports whether s is ip's list of a port's flags, and not a tag or a mail address.
func isFlags(s string) bool {
	if len(s) <= 2 || s[0] != '<' || s[len(s)-1] != '>' || s != strings.ToUpper(s) {
		return false
	}
	return strings.Contains(s, "CAST") || strings.Contains(s, "LOOPBACK") || strings.Contains(s, "NOARP")
}

func isInet(s string) bool {
	return s == "inet" || s == "inet6"
}
