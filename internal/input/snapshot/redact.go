package snapshot

import (
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/arpflux/arpflux/evidence"
)

// Redact is RedactWith the built-in key, which is no secret.
func Redact(h evidence.Host) evidence.Host { return RedactWith(h, "") }

// RedactWith returns a copy of h with other names and addresses. A replacement depends only on the
// value and the key, so hosts redacted apart still match.
func RedactWith(h evidence.Host, key string) evidence.Host {
	m := newMask(key)
	h = clone(h)
	h.Name, h.Source, h.Redacted = m.name("host-", h.Name), "", m.name("key-", h.Redacted+"/")
	h.Kernel = kernelVersion.FindString(h.Kernel) // a local build's suffix can name its owner
	for i, why := range h.Unknown {
		h.Unknown[i] = topic(why)
	}
	eachPortName(&h, func(name *string) {
		if !slices.Contains([]string{"lo", "all", "default"}, *name) { // the kernel gives these a meaning
			*name = m.name("if-", *name)
		}
	})
	m.routing(&h) // before the ports, whose subnets it needs
	for i := range h.Ports {
		m.port(&h.Ports[i])
	}
	for i, n := range h.Neighbors {
		h.Neighbors[i].Address, h.Neighbors[i].HWAddr = m.addr(n.Address), m.hwaddr(n.HWAddr)
	}
	for i, p := range h.RDMA {
		h.RDMA[i].Device = m.name("rdma-", p.Device)
		for j, g := range p.GIDs {
			p.GIDs[j].Address = m.addr(g.Address)
		}
	}
	for i, b := range h.Boot {
		h.Boot[i].File = m.file(b.File)
	}
	return h
}

var (
	kernelVersion = regexp.MustCompile(`^\d+(\.\d+){0,2}`)
	topics        = regexp.MustCompile(`^(ports|addresses|rules|routes|neighbours|kernel|sysctls|sysctl\.d|RDMA devices|GIDs): `)
	bootFolder    = regexp.MustCompile(`^/(etc|run|lib|usr/lib|usr/local/lib)/sysctl\.d/(\d{1,3}-)?`)
	selectorWord  = regexp.MustCompile(`^(tun_id|suppress_ifgroup|uidrange|ipproto|[sd]port|dscp|flowlabel|selector|l3mdev|` +
		`icmp|tcp|udp|ipv6-icmp|sctp|(0x[0-9a-f]+|\d+)([-/](0x[0-9a-f]+|\d+))?)$`)
)

func topic(why string) string { return topics.FindString(why) + "not read (the reason is redacted)" }

// file keeps what decides a file's precedence: its folder and number.
func (m mask) file(name string) string {
	if name == "" || name == "/etc/sysctl.conf" {
		return name
	}
	return bootFolder.FindString(name) + m.name("", path.Base(name)) + ".conf"
}

func (m mask) port(p *evidence.Port) {
	p.HWAddr = m.hwaddr(p.HWAddr)
	if device, number, ok := strings.Cut(p.RDMA, "/"); ok {
		p.RDMA = m.name("rdma-", device) + "/" + number
	} else {
		p.RDMA = m.name("rdma-", device)
	}
	for i, a := range p.Addresses {
		p.Addresses[i].Prefix, p.Addresses[i].Peer = m.held(a.Prefix), m.held(a.Peer)
	}
}

func (m mask) routing(h *evidence.Host) {
	edges := m.wideEdges(h.Ports)
	for i := range h.Routes {
		r := &h.Routes[i]
		if edge, ok := edges[r.To]; ok && r.Type == evidence.RouteBroadcast {
			r.To = edge
		} else {
			r.To = m.subnet(r.To)
		}
		r.From, r.Source = m.subnet(r.From), m.addr(r.Source)
		for j, hop := range r.Hops {
			r.Hops[j].Via = m.addr(hop.Via)
		}
	}
	for i := range h.Rules {
		r := &h.Rules[i]
		r.From, r.To = m.subnet(r.From), m.subnet(r.To)
		words := strings.Fields(r.Other)
		for j, word := range words {
			if !selectorWord.MatchString(word) {
				words[j] = m.name("word-", word)
			}
		}
		r.Other = strings.Join(words, " ")
	}
}

// wideEdges maps the first and last address of each subnet wider than the bits that addr keeps.
func (m mask) wideEdges(ports []evidence.Port) map[netip.Prefix]netip.Prefix {
	edges := map[netip.Prefix]netip.Prefix{}
	for _, p := range ports {
		for _, a := range p.Addresses {
			for _, old := range []netip.Prefix{a.Prefix.Masked(), a.Peer.Masked()} {
				if old.Addr().Is4() && old.Bits() < changedBits4 {
					now := m.subnet(old)
					edges[netip.PrefixFrom(old.Addr(), 32)] = netip.PrefixFrom(now.Addr(), 32)
					edges[netip.PrefixFrom(broadcast(old), 32)] = netip.PrefixFrom(broadcast(now), 32)
				}
			}
		}
	}
	return edges
}

func broadcast(p netip.Prefix) netip.Addr {
	b := p.Addr().As4()
	for i := p.Bits(); i < 32; i++ {
		b[i/8] |= 0x80 >> (i % 8)
	}
	return netip.AddrFrom4(b)
}
