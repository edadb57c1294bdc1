package listing

import (
	"slices"
	"strings"
	"unicode"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/input/paste/word"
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

// MarkTopCut records that lines may be missing above the listing. Ports and rules show that by
// themselves, since their first entries are always the same.
func (l *Listing) MarkTopCut() {
	if l.Kind != Ports && l.Kind != Rules {
		l.Cut = true
	}
}

// truncators are the programs that keep lines by their place, or keep a part of each.
var truncators = word.NewSet(`head tail sed cut`)

// Truncated reports whether lines are missing that nobody chose to leave out.
func (l *Listing) Truncated() bool {
	truncates := func(w string) bool { return truncators.Has(w) || word.HasAnyPrefix(w, "-m", "--max-count") }
	return (l.Cut && l.Tool != IPInet) || slices.ContainsFunc(l.CommandOrZero().Words, truncates)
}

// generalWords are those of a command that picks lines by what they tell, and not by their port.
var generalWords = word.NewSet(`ip addr address ad sh show list ls up down link ether inet inet6 mtu state valid lft
	grep egrep sort cat less more sysctl proc sys net ipv4 conf all default lo pattern dev null
	arp rp ignore filter announce accept local proxy notify forwarding`)

// PicksNoPort reports whether the command, if one is shown, treats all ports alike.
func (l *Listing) PicksNoPort() bool {
	isBreak := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	isParticular := func(s string) bool { return len(s) > 1 && !generalWords.Has(strings.ToLower(s)) }
	return !slices.ContainsFunc(l.CommandOrZero().Words, func(arg string) bool {
		return !strings.HasPrefix(arg, "-") && slices.ContainsFunc(strings.FieldsFunc(arg, isBreak), isParticular)
	})
}

// NamesEveryPort reports whether it names all of its host's ports, with their addresses or without.
func (l *Listing) NamesEveryPort() bool {
	if !l.NamesLoopback || l.Truncated() {
		return false
	}
	if l.Kind == Ports {
		return l.Complete() && len(l.Ports) > 1 && l.CommandOrZero().LinksOnly
	}
	isAll := func(s Setting) bool { return s.Port == "all" }
	isOther := func(s Setting) bool { return s.Port != "all" && s.Port != "default" && s.Port != "lo" }
	return l.PicksNoPort() && slices.ContainsFunc(l.Settings, isAll) && slices.ContainsFunc(l.Settings, isOther)
}

// HasEveryAddress reports whether it has the IPv4 addresses of all live ports, as "ip addr | grep inet" has.
func (l *Listing) HasEveryAddress() bool {
	if !l.Filtered() {
		return l.HasEveryPort()
	}
	isLoopback := func(p *Port) bool { return p.Name == "lo" && hasIPv4(p) }
	isCut := func(p *Port) bool { return p.Partial && p.HasAddress }
	return l.PicksNoPort() && !l.isPortByPort() && !l.Truncated() && slices.ContainsFunc(l.Ports, isLoopback) &&
		!slices.ContainsFunc(l.Ports, isCut)
}

// isPortByPort reports whether the command asks for lo, or for a loop's variable. The other ports of the
// listing then come from further commands, which need not cover them all.
func (l *Listing) isPortByPort() bool {
	for _, arg := range l.CommandOrZero().Words {
		if arg == "|" {
			break
		}
		if arg == "lo" || strings.HasPrefix(arg, "$") {
			return true
		}
	}
	return false
}

// ShowsBarePorts reports whether the listing would also have a port with no IPv4 address. Neither ip -4
// nor ip -o addr prints one, and plain ifconfig leaves out the ports that are down.
func (l *Listing) ShowsBarePorts() bool {
	words := l.CommandOrZero().Words
	switch {
	case l.Filtered(), slices.Contains(words, "-4"), slices.Contains(words, "inet"):
		return false
	case l.Tool == Ifconfig:
		return slices.Contains(words, "-a")
	case l.Tool == IP:
		return slices.ContainsFunc(l.Ports, func(p *Port) bool { return p.Name != "lo" && p.Link != "" })
	}
	hasIPv6 := func(p *Port) bool { return len(p.Addresses) > 0 && p.Addresses[len(p.Addresses)-1].Prefix.Addr().Is6() }
	return l.Command != nil || slices.ContainsFunc(l.Ports, hasIPv6)
}

// ShowsIPv4 reports whether a port that it has would come with its IPv4 addresses.
func (l *Listing) ShowsIPv4() bool {
	c := l.CommandOrZero()
	asksForThem := l.Command != nil && !c.IPv6 && !c.LinksOnly && !slices.Contains(c.Words, "|")
	return asksForThem || slices.ContainsFunc(l.Ports, hasIPv4)
}

func hasIPv4(p *Port) bool {
	return slices.ContainsFunc(p.Addresses, func(a evidence.Address) bool { return a.Prefix.Addr().Is4() })
}

// HasEveryPort reports whether it lists all of its host's ports, with their IPv4 addresses. That takes
// lo, which every host has, and one port more.
func (l *Listing) HasEveryPort() bool {
	c := l.CommandOrZero()
	if !l.Complete() || c.IPv6 || c.LinksOnly || !l.NamesLoopback || len(l.Ports) < 2 {
		return false
	}
	isPartial := func(p *Port) bool { return p.Partial }
	return !slices.ContainsFunc(l.Ports, isPartial) && slices.ContainsFunc(l.Ports, hasIPv4)
}

// HasEveryRule reports whether it lists all of its host's rules. That takes the rules for the local
// and the main table, which every host has, and between which any others lie.
func (l *Listing) HasEveryRule() bool {
	const mainPriority = 32766
	isLocal := func(r evidence.Rule) bool { return r.Table == evidence.TableLocal }
	isMain := func(r evidence.Rule) bool { return r.Table == evidence.TableMain && r.Priority == mainPriority }
	return l.Complete() && slices.ContainsFunc(l.Rules, isLocal) && slices.ContainsFunc(l.Rules, isMain)
}
