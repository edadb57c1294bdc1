package listing

import (
	"slices"

	"github.com/arpflux/arpflux/evidence"
)

// The methods in this file say whether a listing is whole, as far as it shows that by itself. Package
// hosts also holds it against the host's other listings.

// Complete reports whether nothing shows that the listing was cut or filtered.
func (l *Listing) Complete() bool {
	return !l.Cut && !l.Filtered()
}

// Filtered reports whether the command asked for only a part of the list.
func (l *Listing) Filtered() bool {
	return l.Command != nil && l.Command.Filtered
}

// HasEveryPort reports whether it lists all of its host's ports, with their IPv4 addresses. That takes
// lo, which every host has, and one port more.
func (l *Listing) HasEveryPort() bool {
	c := l.CommandOrZero()
	if !l.Complete() || c.IPv6 || c.LinksOnly || !l.NamesLoopback || len(l.Ports) < 2 {
		return false
	}
	isIPv4 := func(a evidence.Address) bool { return a.Prefix.Addr().Is4() }
	hasIPv4 := false
	for _, p := range l.Ports {
		if p.Partial {
			return false
		}
		hasIPv4 = hasIPv4 || slices.ContainsFunc(p.Addresses, isIPv4)
	}
	return hasIPv4
}

// HasEveryRule reports whether it lists all of its host's rules. That takes the rules for the local
// and the main table, which every host has, and between which any others lie.
func (l *Listing) HasEveryRule() bool {
	const mainPriority = 32766
	isLocal := func(r evidence.Rule) bool { return r.Table == evidence.TableLocal }
	isMain := func(r evidence.Rule) bool { return r.Table == evidence.TableMain && r.Priority == mainPriority }
	return l.Complete() && slices.ContainsFunc(l.Rules, isLocal) && slices.ContainsFunc(l.Rules, isMain)
}
