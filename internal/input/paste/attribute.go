package paste

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/arpflux/arpflux/evidence"
)

// fleet decides which machine each listing is of.
type fleet struct {
	names      *names
	source     string
	machines   []*machine
	named      map[string]*machine // the latest of each name; labels are per post
	marked     map[mark][]*machine
	repeats    map[string]*machine // by a listing's content
	moved      map[move]int        // the line at which that happened
	shown      map[string]postID   // the first post with each route
	notes      []string
	renumbered bool
	frozen     map[machineKey]change // from which a machine's listings are left out

	*scene
	scenes   map[postID]*scene
	authored map[string][]*machine // a few of each author's
	called   map[calling]*machine
}

// scene is the machines that one post shows.
type scene struct {
	current *machine
	inPost  []*machine
}

// calling is an author's name for a machine.
type calling struct{ author, name string }

// move is an address that left or joined a port of a machine, or of any if that is nil.
type move struct {
	address netip.Addr
	machine *machine
}

// mark is something that few machines share.
type mark struct {
	hw      evidence.HWAddr
	address netip.Addr
}

const (
	maxNotes  = 24
	maxSharer = 4
)

func newFleet(n *names, source string) *fleet {
	return &fleet{
		names: n, source: source, named: map[string]*machine{}, marked: map[mark][]*machine{}, repeats: map[string]*machine{}, moved: map[move]int{},
		scenes: map[postID]*scene{}, authored: map[string][]*machine{}, called: map[calling]*machine{}, shown: map[string]postID{},
	}
}

func (f *fleet) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); len(f.notes) < maxNotes && !slices.Contains(f.notes, text) {
		f.notes = append(f.notes, text)
	}
}

// private reports whether every host has such a port, with the same address.
func private(name string) bool {
	return name == "lo" || slices.ContainsFunc([]string{"docker", "virbr", "br-", "cni", "lxc", "lxd", "podman", "kube-", "nodelocal", "cali", "usb", "idrac"},
		func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

func (f *fleet) marks(l *listing) []mark {
	var marks []mark
	if a, err := netip.ParseAddr(l.label); err == nil {
		marks = append(marks, mark{address: a})
	}
	for _, p := range l.ports {
		if private(p.Name) {
			continue
		}
		if !p.HWAddr.IsZero() {
			marks = append(marks, mark{hw: p.HWAddr.Port()})
		}
		for _, a := range p.Addresses {
			if a.Scope != evidence.ScopeHost && !f.names.hostHidden(a.Prefix) {
				marks = append(marks, mark{address: a.Prefix.Addr()})
			}
		}
	}
	for _, r := range l.routes {
		if r.Source.IsValid() && len(r.Hops) > 0 && !private(r.Hops[0].Port) {
			marks = append(marks, mark{address: r.Source})
		}
	}
	for _, r := range l.rules {
		if r.From.IsSingleIP() {
			marks = append(marks, mark{address: r.From.Addr()})
		}
	}
	for _, r := range l.rdma {
		for _, g := range r.GIDs {
			marks = append(marks, mark{address: g.Address})
		}
	}
	return marks
}

// content is equal for two listings that say the same.
func (l *listing) content() string {
	var b strings.Builder
	fmt.Fprint(&b, l.kind)
	for _, p := range l.ports {
		fmt.Fprint(&b, p.Name, p.HWAddr, p.Addresses)
	}
	for _, r := range l.routes {
		fmt.Fprint(&b, routeKey(r), r.Source)
	}
	for _, r := range l.rules {
		b.WriteString(ruleKey(r))
	}
	for _, n := range l.neighbors {
		fmt.Fprint(&b, n.Address, n.Port, n.HWAddr)
	}
	for _, v := range l.settings {
		fmt.Fprint(&b, v.Port, v.Name, v.Value)
	}
	for _, r := range l.rdma {
		fmt.Fprint(&b, r.Device, r.Number, r.Netdev, r.State, r.GIDs)
	}
	for _, e := range l.endpoints {
		fmt.Fprint(&b, e.Name, e.Device, e.Port)
	}
	return b.String()
}

func (f *fleet) add(l *listing) {
	if l.kind == kindProviders {
		f.noteProviders(l)
		return
	}
	if len(l.ports)+len(l.routes)+len(l.rules)+len(l.neighbors)+len(l.settings)+len(l.rdma)+len(l.endpoints) == 0 &&
		(l.command == nil || !l.command.changes && (l.command.table == "" || l.command.table == "?" || l.command.ipv6)) {
		return
	}
	marks, content := f.marks(l), l.content()
	if f.isExcerpt(l) && f.repeats[content] == nil {
		return
	}
	f.enter(l)
	hosts := l.hosts
	if hosts == nil {
		hosts = []string{""}
	}
	for _, name := range hosts {
		m := f.whose(l, name, marks, content)
		if c, ok := f.frozen[m.key()]; !ok || l.precedes(c) {
			f.fold(m, l)
		}
		f.current, f.repeats[content], m.has[l.kind], m.last = m, m, true, l.last
		if l.author != "" {
			f.credit(m, l.author)
		}
		if len(f.inPost) <= maxSharer && !slices.Contains(f.inPost, m) {
			f.inPost = append(f.inPost, m)
		}
		for _, k := range marks {
			if len(f.marked[k]) < maxSharer && !slices.Contains(f.marked[k], m) {
				f.marked[k] = append(f.marked[k], m)
			}
		}
	}
}

// isExcerpt reports whether the listing only quotes routes that another post gave.
func (f *fleet) isExcerpt(l *listing) bool {
	excerpt := l.quoted && l.command == nil && len(l.routes) > 0
	for _, r := range l.routes {
		key := routeKey(r) + r.Source.String()
		post, seen := f.shown[key]
		if excerpt = excerpt && seen && post != l.post; !seen {
			f.shown[key] = l.post
		}
	}
	return excerpt
}

// enter finds the listing's scene. An author who has shown one machine goes on with it.
func (f *fleet) enter(l *listing) {
	if f.scene = f.scenes[l.post]; f.scene != nil {
		return
	}
	f.scene = &scene{}
	f.scenes[l.post] = f.scene
	if own := f.authored[l.author]; len(own) == 1 && (!l.addressed() || own[0].isSibling(l, true)) {
		f.current, f.inPost = own[0], slices.Clone(own)
	}
}

func (f *fleet) credit(m *machine, author string) {
	if m.author = cmp.Or(m.author, author); m.author != author {
		return
	}
	if own := f.authored[author]; len(own) < maxSharer && !slices.Contains(own, m) {
		f.authored[author] = append(own, m)
	}
	if m.name != "" {
		f.called[calling{author, m.name}] = m
	}
}

// strangers reports whether different people show the two, and no hardware proves them one.
// Private addresses and names like node1 are alike everywhere.
func (f *fleet) strangers(m *machine, l *listing, content string) bool {
	return m.author != "" && l.author != "" && m.author != l.author && !m.sameHardware(l) && f.repeats[content] != m
}

func (f *fleet) noteProviders(l *listing) {
	var words []string
	for _, e := range l.endpoints[:min(len(l.endpoints), 4)] {
		words = append(words, fmt.Sprintf("%.40s uses %.40s", e.Name, e.Device))
	}
	if content := l.content(); len(words) > 0 && f.repeats[content] == nil {
		f.repeats[content] = &machine{}
		f.note("in dat.conf (line %d), %s.", l.first, strings.Join(words, ", "))
	}
}

// recognise finds the machine that has most of the listing's addresses, and no other hardware.
func (f *fleet) recognise(l *listing, marks []mark, eligible func(*machine) bool) *machine {
	var best *machine
	votes := map[*machine]int{}
	for _, k := range marks {
		for _, m := range f.marked[k] {
			if !eligible(m) {
				continue
			}
			if votes[m]++; votes[m] > votes[best] || votes[m] == votes[best] && m == f.current {
				best = m
			}
		}
	}
	// One address in common, among others that differ, is a duplicate or a floating address.
	if best == nil || best.otherHardware(l) || best.otherAddresses(l, f.names) && !best.sameHardware(l) {
		return nil
	}
	return best
}

func (f *fleet) whose(l *listing, name string, marks []mark, content string) *machine {
	if name == "" && l.named {
		name = l.label
	}
	if name != "" {
		if m := f.byName(l, name, marks, content); m != nil {
			return m
		}
	}
	label := ""
	if l.label != "" && !l.named {
		label = l.label + " " + cmp.Or(l.author, fmt.Sprint(l.post))
	}
	m := f.recognise(l, marks, func(m *machine) bool {
		return (label == "" || m.label == "" || m.label == l.label || m.post != l.post) && !f.strangers(m, l, content)
	})
	if m == nil && f.current != nil && f.current.isSibling(l, false) && !f.current.otherHardware(l) && !f.current.otherAddresses(l, f.names) {
		return f.current // whatever the prose between them
	}
	if labelled := f.named[label]; m == nil && labelled != nil && labelled.isLeftBy(l) {
		label = ""
	} else if m == nil && labelled != nil && !labelled.otherHardware(l) && !labelled.otherAddresses(l, f.names) {
		m = labelled
	}
	if m == nil && label != "" && f.named[l.label] != nil && !f.named[l.label].otherHardware(l) {
		m = f.named[l.label] // a heading that gives a prompt's name
	}
	second := m == nil && f.current != nil && f.current.showedRoutes(l)
	if m == nil && label == "" && !second && f.follows(l) {
		m = f.current
	}
	if m == nil && !second && (label == "" || l.depth > 0) {
		m = f.repeats[content]
	}
	if m == nil {
		m = f.newMachine(l, "")
		if len(f.machines) > 1 && (label == "" || f.named[label] != nil) {
			m.doubted = true
		}
	}
	if label != "" {
		if f.named[label] = m; m.label == "" {
			m.label, m.post = l.label, l.post
		}
	}
	return m
}

// byName is nil if the listing only follows that host's output, and does not fit it.
func (f *fleet) byName(l *listing, name string, marks []mark, content string) *machine {
	stock := stockNames[strings.TrimRight(name, "0123456789-_")]
	if own := f.called[calling{l.author, name}]; own != nil {
		f.named[name] = own
	}
	if m := f.recognise(l, marks, func(m *machine) bool {
		return m.name == name && !stock || (m.name == name || m.name == "" && f.named[name] == nil) && !f.strangers(m, l, content)
	}); m != nil {
		m.name, f.named[name] = name, m
		return m
	}
	m := f.named[name]
	switch {
	case m == nil, stock && f.strangers(m, l, content):
	case !l.sure && (m.otherHardware(l) || m.otherAddresses(l, f.names) || m.otherValues(l) || l.hosts == nil && m.isLeftBy(l)):
		return nil
	case m.otherHardware(l), stockNames[name] && m.otherAddresses(l, f.names) && !m.sameHardware(l):
		f.note("two machines seem to be called %s (lines %d and %d); they are kept apart, and each prompt is taken for the one shown last.", name, m.line, l.first)
	default:
		return m
	}
	f.named[name] = f.newMachine(l, name)
	return f.named[name]
}

var stockNames = set(`localhost ubuntu debian linux fedora centos host server node client master worker head compute vm pc test`)

// isLeftBy reports whether prose has led from the machine's heading to other addresses.
func (m *machine) isLeftBy(l *listing) bool {
	return l.drifted && l.prose && m.addressed && l.addressed() && !m.isSibling(l, false)
}

// follows reports whether a listing with no name can only be of the machine before it.
func (f *fleet) follows(l *listing) bool {
	m := f.current
	if m == nil || l.foreign || m.otherHardware(l) || m.otherAddresses(l, f.names) {
		return false
	}
	if changes := l.command != nil && l.command.changes; changes || m.changed && !l.prose {
		return len(f.inPost) == 1 || !l.prose
	}
	if m.otherValues(l) || m.isSeenIn(l) {
		return false
	}
	if l.kind == kindPorts {
		return !l.prose || len(f.inPost) == 1 && (!m.addressed || !l.addressed()) || m.isSibling(l, true)
	}
	// After the ports of two hosts, a listing may be the first one's.
	return len(f.inPost) == 1 || len(f.inPost) <= maxSharer && !slices.ContainsFunc(f.inPost, func(o *machine) bool { return o != m && !o.has[l.kind] && !o.endsBefore(m) })
}

// endsBefore reports whether the text goes host by host: it gave several tools' output of this
// machine, and all before the next began.
func (m *machine) endsBefore(next *machine) bool {
	tools := 0
	for _, has := range m.has {
		if has {
			tools++
		}
	}
	return tools > 1 && m.last < next.line
}

// showedRoutes reports whether the post already gave this machine's route -n, and then its ports.
// That table is the same on every host of a subnet, so a second one begins the next host.
func (m *machine) showedRoutes(l *listing) bool {
	old := m.tables[evidence.TableMain]
	return l.form == formRoute && old != nil && old.from.form == formRoute && old.from.post == l.post && m.addressed &&
		m.order[0].Line > old.from.last && len(old.routes) == len(l.routes) && old.from.content() == l.content()
}

// isSeenIn reports whether a neighbour table has nothing but this machine's addresses, as its peer's would.
func (m *machine) isSeenIn(l *listing) bool {
	if len(l.neighbors) == 0 {
		return false
	}
	own := map[netip.Addr]bool{}
	for _, p := range m.order[:min(len(m.order), maxNodes)] {
		for _, a := range p.Addresses {
			own[a.Prefix.Addr()] = true
		}
	}
	return !slices.ContainsFunc(l.neighbors, func(n evidence.Neighbor) bool { return !own[n.Address] || n.Proxy })
}

func (f *fleet) newMachine(l *listing, name string) *machine {
	m := &machine{name: name, firstName: name, line: l.first, ports: map[string]*heldPort{}, settings: map[settingKey]heldSetting{}, tables: map[uint32]*heldTable{}}
	f.machines = append(f.machines, m)
	return m
}
