package paste

import (
	"slices"
	"strconv"
	"strings"

	"github.com/arpflux/arpflux/evidence"
)

func linkOf(word string) evidence.Link {
	switch strings.ToLower(word) {
	case "ether", "ethernet":
		return evidence.LinkEthernet
	case "infiniband", "[32]":
		return evidence.LinkInfiniBand
	case "loopback", "loop", "local":
		return evidence.LinkLoopback
	case "none", "ipip", "sit", "gre", "tunnel6", "ppp":
		return evidence.LinkOther
	}
	return ""
}

func (p *port) parseIP(n *names) {
	w := p.words
	at := func(i int) string { return strings.Join(w[min(i, len(w)):min(i+1, len(w))], "") }
	var last *evidence.Address
	linked := false // virtual functions have link lines too
	for i, word := range w {
		switch next := at(i + 1); {
		case i == 0 && isFlags(word):
			p.flags(word, "UP")
		case isInet(word) && at(i+2) == "peer":
			last = p.add(n.prefix(next))
			if last.Peer = n.prefix(at(i + 3)); last.Prefix.IsValid() && last.Peer.IsValid() {
				last.Prefix = n.prefix(next + "/" + strconv.Itoa(last.Peer.Bits()))
			}
		case word == "inet" && (!strings.Contains(next, "/") || at(i+2) == "" && len(next)-strings.Index(next, "/") < 3):
			p.partial, last = true, &evidence.Address{} // cut, perhaps inside the length
		case word == "inet6" && !n.prefix(next).IsValid():
			last = &evidence.Address{}
		case isInet(word):
			last = p.add(n.prefix(next))
		case last != nil:
			if scope, ok := scopeOf(next); ok && word == "scope" {
				last.Scope = scope
			}
			last.Secondary = last.Secondary || word == "secondary"
			last.Tentative = last.Tentative || word == "tentative"
			last.Dynamic = last.Dynamic || word == "dynamic"
		case word == "mtu" && p.MTU == 0 && at(i+2) != "":
			p.MTU, _ = strconv.Atoi(next)
		case word == "master" && !linked:
			p.Master = next
		case strings.HasPrefix(word, "link/") && !linked:
			if p.Link, linked = linkOf(word[len("link/"):]), true; p.Link != evidence.LinkOther {
				p.HWAddr = hwAddr(next)
			}
		case word == "link-netnsid", word == "link-netns":
			p.Parent = ""
		case portKinds[word] && p.Kind == "" && linked && !strings.HasPrefix(w[i-1], "alt") && w[i-1] != "alias":
			p.Kind = word
		case word == "id" && p.Kind == "vlan":
			id, _ := strconv.ParseUint(next, 10, 12)
			p.VLAN = uint16(id)
		case word == "table" && p.Kind == "vrf" && p.Table == 0:
			p.Table = n.table(next)
		}
	}
	if p.Kind == "veth" {
		p.Parent = ""
	}
	p.partial = p.partial || !linked && last == nil
}

func (p *port) parseBrief(n *names) {
	p.State = operStates[p.words[0]]
	for i := 1; i < len(p.words); i++ {
		switch word := p.words[i]; {
		case isFlags(word):
			p.flags(word, "UP")
			p.partial = true // ip link
		case looksLikeHWAddr(word):
			if p.HWAddr = hwAddr(word); len(word) == len("00:")*20-1 {
				p.Link = evidence.LinkInfiniBand
			} else if len(word) == len("00:")*6-1 {
				p.Link = evidence.LinkEthernet
			}
		case i+2 < len(p.words) && p.words[i+1] == "peer":
			_, length, _ := strings.Cut(p.words[i+2], "/")
			p.add(n.prefix(word + "/" + length)).Peer = n.prefix(p.words[i+2])
			i += 2
		case !isAddress(word):
		case !strings.Contains(word, "/") || !strings.Contains(word, ":") && n.prefix(word).Bits() < 4:
			p.partial = true
		default:
			p.add(n.prefix(word))
		}
	}
}

func (p *port) parseIfconfig(n *names) {
	w := p.words
	at := func(i int) string { return strings.Join(w[min(i, len(w)):min(i+1, len(w))], "") }
	address, ended := "", false
	for i, word := range w {
		key, value, _ := strings.Cut(word, ":")
		switch next := at(i + 1); {
		case strings.HasPrefix(word, "flags="):
			p.flags(numberedFlags(word), "RUNNING")
		case key == "encap", word == "ether", word == "infiniband":
			if value == "" {
				value, p.HWAddr, ended = word, hwAddr(next), true
			}
			p.Link = linkOf(value)
		case word == "HWaddr", word == "unspec":
			if p.Link == evidence.LinkEthernet {
				p.HWAddr = hwAddr(next)
			} else if looksLikeHWAddr(next) && strings.EqualFold(next[12:14]+next[15:17], "fe80") { // a GID follows four bytes
				p.Link = evidence.LinkInfiniBand
			}
		case word == "inet":
			if address = strings.TrimPrefix(next, "addr:"); address == "" {
				address = at(i + 2)
			}
		case word == "netmask" && address != "":
			p.add(n.withMask(address, next))
			address = ""
		case key == "Mask" && address != "":
			p.add(n.withMask(address, value))
			address = ""
		case word == "inet6":
			text := next + "/" + at(i+3)
			if next == "addr:" {
				text = at(i + 2)
			}
			if prefix := n.prefix(text); prefix.IsValid() {
				p.add(prefix)
			}
		case word == "mtu" && next != "" && at(i+2) != "":
			p.MTU, _ = strconv.Atoi(next)
		case key == "MTU":
			from := i
			for from > 0 && strings.Trim(w[from-1], "ABCDEFGHIJKLMNOPQRSTUVWXYZ") == "" {
				from--
			}
			if from < i {
				p.flags(strings.Join(w[from:i], ","), "RUNNING")
			}
			if ended = true; next != "" {
				p.MTU, _ = strconv.Atoi(value)
			}
		}
	}
	if p.HWAddr.IsInfiniBand() { // ifconfig gets only its first bytes from the kernel
		p.HWAddr = evidence.HWAddr{}
	}
	p.partial = p.partial || address != "" || !ended && !slices.Contains(w, "txqueuelen")
}
