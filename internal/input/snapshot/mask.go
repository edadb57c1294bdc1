package snapshot

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/evidence"
)

// changedBits4 is how much of an IPv4 address changes. Keeping the rest is the only way to keep
// every subnet's first and last address without knowing the subnets, which differ between hosts.
const changedBits4 = 16

var (
	// kept ranges mean the same everywhere.
	kept = prefixes("0.0.0.0/8", "127.0.0.0/8", "169.254.0.0/16", "224.0.0.0/3", "::/127")
	// anchors are the ranges that no address may enter or leave.
	anchors = append(prefixes("::ffff:0:0/96", "fe80::/64", "ff00::/8"), kept...)
	// virtualMACs start the addresses of VRRP and HSRP, which are not to be taken for flux.
	virtualMACs = [][]byte{{0, 0, 0x5e, 0, 1}, {0, 0, 0x5e, 0, 2}, {0, 0, 0x0c, 7, 0xac}, {0, 0, 0x0c, 0x9f}, {0, 5, 0x73, 0xa0}}
)

func prefixes(texts ...string) (all []netip.Prefix) {
	for _, text := range texts {
		all = append(all, netip.MustParsePrefix(text))
	}
	return all
}

// mask makes replacements. They are part of the format: hosts run different releases.
type mask struct {
	key   []byte
	block cipher.Block
}

func newMask(key string) mask {
	m := mask{key: []byte("arpflux redact 1:" + key)}
	m.block, _ = aes.NewCipher(m.sum("address", nil)) // 32 bytes are a valid key
	return m
}

func (m mask) sum(kind string, value []byte) []byte {
	mac := hmac.New(sha256.New, m.key)
	mac.Write(slices.Concat([]byte(kind), []byte{0}, value))
	return mac.Sum(nil)
}

// name with the prefix "if-" fits the 15 bytes of a port's name.
func (m mask) name(prefix, name string) string {
	if name == "" {
		return ""
	}
	return prefix + hex.EncodeToString(m.sum(prefix, []byte(name))[:5])
}

// addr flips each bit or not by the bits before it alone, as Crypto-PAn does, so two addresses
// share exactly as many leading bits afterwards as before.
func (m mask) addr(a netip.Addr) netip.Addr {
	a = a.WithZone("")
	switch {
	case a.Is4In6():
		return netip.AddrFrom16(m.addr(a.Unmap()).As16())
	case !a.IsValid(), slices.ContainsFunc(kept, func(p netip.Prefix) bool { return p.Contains(a) }):
		return a
	}
	bits, out := a.BitLen(), a.AsSlice()
	if a.Is4() {
		bits = changedBits4
	}
	changed := false
	var pad [aes.BlockSize]byte
	for i := range bits {
		before, _ := a.Prefix(i)
		if !changed && slices.ContainsFunc(anchors, func(p netip.Prefix) bool { return p.Bits() > i && before.Contains(p.Addr()) }) {
			continue
		}
		pad = before.Addr().As16()
		if a.Is6() && i >= 64 && [8]byte(pad[8:]) == [8]byte{} { // keeps a /64's own address, which routers hold
			continue
		}
		at := i + 128 - a.BitLen()
		pad[at/8] |= 0x80 >> (at % 8) // marks the length
		m.block.Encrypt(pad[:], pad[:])
		if !changed || pad[0]&1 == 1 { // the first always flips, so that no address stays by chance
			out[i/8] ^= 0x80 >> (i % 8)
		}
		changed = true
	}
	a, _ = netip.AddrFromSlice(out)
	return a
}

// held replaces an address that has its subnet's length beside it.
func (m mask) held(p netip.Prefix) netip.Prefix {
	if !p.IsValid() {
		return p
	}
	return netip.PrefixFrom(m.addr(p.Addr()), p.Bits())
}

// subnet replaces a range. A rule may be written with host bits, and keeps them.
func (m mask) subnet(p netip.Prefix) netip.Prefix {
	if p != p.Masked() {
		return m.held(p)
	}
	return m.held(p).Masked()
}

func (m mask) hwaddr(h evidence.HWAddr) evidence.HWAddr {
	b := h.Bytes()
	switch {
	case h.IsInfiniBand(): // it ends in the port's GID
		gid := m.addr(netip.AddrFrom16([16]byte(b[4:]))).As16()
		return evidence.HWAddrFrom(append(b[:4], gid[:]...))
	case len(bytes.Trim(b, "\x00")) == 0, bytes.Count(b, []byte{0xff}) == len(b),
		slices.ContainsFunc(virtualMACs, func(start []byte) bool { return bytes.HasPrefix(b, start) }):
		return h
	}
	out := m.sum("mac", b)[:len(b)]
	out[0] = out[0]&^1 | 2 | b[0]&1 // locally administered, and a group only if it was one
	return evidence.HWAddrFrom(out)
}
