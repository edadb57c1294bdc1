package paste

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/evidence"
)

// machine is the latest state of one host. Quoted text is older than what quotes it, wherever it
// stands, so each part remembers its depth.
type machine struct {
	name, label string
	line, last  int
	post        postID
	author      string // who showed it first, if known
	doubted     bool   // it may be one of the others
	changed     bool   // a command altered its settings
	revised     change // its first; zero if there is none
	addressed   bool
	has         [kinds]bool
	firstName   string

	ports      map[string]*heldPort
	order      []*heldPort
	portsWhole bool
	settings   map[settingKey]heldSetting
	boot       []evidence.BootSetting
	tables     map[uint32]*heldTable
	allTables  bool
	rules      *listing
	neighbors  []*listing
	rdma       []*listing
	endpoints  *listing
}

type heldPort struct {
	evidence.Port
	depth int
	first bool // only ifconfig showed it, and so only its first IPv4 address
}

type settingKey struct {
	port string
	name evidence.Sysctl
}

type heldSetting struct{ value, line, depth int }

type heldTable struct {
	routes []evidence.Route
	from   *listing
}

func (m *machine) title() string {
	return cmp.Or(m.name, m.label, fmt.Sprintf("the host of line %d", m.line))
}

func (m *machine) hardware(l *listing) (same, other bool) {
	for _, p := range l.ports {
		switch old := m.ports[p.Name]; {
		case old == nil, private(p.Name):
		case !old.HWAddr.IsZero() && !p.HWAddr.IsZero():
			equal := old.HWAddr.Port() == p.HWAddr.Port()
			same, other = same || equal, other || !equal
		case serial(p.Addresses) != [8]byte{}:
			same = same || serial(p.Addresses) == serial(old.Addresses)
		}
	}
	// Two whole lists with no port in common are of two machines.
	if !same && m.portsWhole && l.portsWhole() {
		other = other || !slices.ContainsFunc(l.ports, func(p *port) bool { return m.ports[p.Name] != nil && !private(p.Name) })
	}
	return same, other
}

func (m *machine) sameHardware(l *listing) bool {
	same, _ := m.hardware(l)
	return same
}

func (m *machine) otherHardware(l *listing) bool {
	same, other := m.hardware(l)
	return other && !same
}

// isSibling reports whether the listing has the next port of an adapter of this machine. Makers
// number those in a row. With invented addresses, only the ports' names can bear that out.
func (m *machine) isSibling(l *listing, invented bool) bool {
	return slices.ContainsFunc(l.ports[:min(len(l.ports), maxSharer)], func(p *port) bool {
		return m.ports[p.Name] == nil && slices.ContainsFunc(m.order[max(0, len(m.order)-maxSharer):], func(o *heldPort) bool {
			if o.Link == evidence.LinkInfiniBand {
				a, b := serial(o.Addresses), serial(p.Addresses)
				return inRow(a[:], b[:])
			}
			const local = 2
			a, b := o.HWAddr.Bytes(), p.HWAddr.Bytes()
			return inRow(a, b) && (a[0]&local == 0 || invented && inRow([]byte(o.Name), []byte(p.Name)))
		})
	})
}

// inRow reports whether the two differ only in their last byte, and by one.
func inRow(a, b []byte) bool {
	last := len(a) - 1
	return last > 0 && len(a) == len(b) && slices.Equal(a[:last], b[:last]) && (a[last]+1 == b[last] || b[last]+1 == a[last])
}

// serial is the end of a link-local address that was made from hardware, and not typed. In
// ifconfig's output, only that identifies an IPoIB port.
func serial(addresses []evidence.Address) [8]byte {
	for _, a := range addresses {
		if b := a.Prefix.Addr().As16(); a.Prefix.Addr().Is6() && a.Scope == evidence.ScopeLink && [4]byte(b[8:]) != [4]byte{} {
			return [8]byte(b[8:])
		}
	}
	return [8]byte{}
}

func family(addresses []evidence.Address, v4 bool) []evidence.Address {
	return slices.DeleteFunc(slices.Clone(addresses), func(a evidence.Address) bool { return a.Prefix.Addr().Is4() != v4 })
}

// within reports whether every address of a is in b.
func within(a, b []evidence.Address) bool {
	in := make(map[netip.Prefix]bool, len(b))
	for _, x := range b {
		in[x.Prefix] = true
	}
	return !slices.ContainsFunc(a, func(x evidence.Address) bool { return !in[x.Prefix] })
}

// otherAddresses reports whether the listing gives a port addresses other than those it has.
func (m *machine) otherAddresses(l *listing, n *names) bool {
	for _, p := range l.ports {
		for _, v4 := range []bool{true, false} {
			if old := m.ports[p.Name]; old != nil && !p.alias {
				if a, b := family(old.Addresses, v4), family(p.Addresses, v4); !within(a, b) && !within(b, a) {
					return true
				}
			}
		}
	}
	return slices.ContainsFunc(l.routes, func(r evidence.Route) bool { return m.contradicts(r, n) })
}

// contradicts reports whether a route to a port's own subnet has a source that the port lacks.
func (m *machine) contradicts(r evidence.Route, n *names) bool {
	if !r.Source.IsValid() || len(r.Hops) != 1 || r.Table != evidence.TableMain || r.Scope != evidence.ScopeLink || !r.To.Contains(r.Source) {
		return false
	}
	p := m.ports[r.Hops[0].Port]
	return p != nil && len(p.Addresses) < maxNodes && len(family(p.Addresses, true)) > 0 &&
		!slices.ContainsFunc(p.Addresses, func(a evidence.Address) bool { return a.Prefix.Addr() == r.Source || n.hostHidden(a.Prefix) })
}

// otherValues reports whether the listing would replace something, other than ports, that is known.
func (m *machine) otherValues(l *listing) bool {
	switch l.kind {
	case kindSettings:
		return !l.fromFile() && slices.ContainsFunc(l.settings, func(v setting) bool {
			old, ok := m.settings[settingKey{v.Port, v.Name}]
			return ok && old.value != v.Value
		})
	case kindRoutes:
		if len(l.routes) == 0 {
			return false
		}
		old := m.tables[l.routes[0].Table]
		return old != nil && old.from.form == l.form && old.from.complete() && l.complete() && !startsWith(old.routes, l.routes, routeKey) && !startsWith(l.routes, old.routes, routeKey)
	case kindRules:
		return m.rules != nil && !startsWith(m.rules.rules, l.rules, ruleKey)
	case kindNeighbors:
		return len(m.neighbors) > 0 && m.neighbors[len(m.neighbors)-1].form == l.form && l.command == nil
	default:
		return false
	}
}

func ruleKey(r evidence.Rule) string {
	r.Line, r.Suppress = 0, nil
	return fmt.Sprint(r)
}

func startsWith[T any](whole, part []T, key func(T) string) bool {
	return len(part) <= len(whole) && slices.EqualFunc(whole[:len(part)], part, func(a, b T) bool { return key(a) == key(b) })
}
