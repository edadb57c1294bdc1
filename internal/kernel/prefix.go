package kernel

import (
	"cmp"
	"encoding/binary"
	"iter"
	"math/bits"
	"net/netip"
	"slices"
	"sort"
)

// prefixIndex files values under IPv4 prefixes, and finds those whose prefix covers an address.
//
// Each prefix belongs to an owner, such as a routing table or a port, so that one index serves the
// whole host. It is a sorted slice, which for an ordinary host is far smaller than maps would be.
// The zero value is empty. Call sort between the last add and the first search.
type prefixIndex[T any] struct {
	entries []prefixEntry[T]
	lengths uint64 // a bit for each prefix length in use
}

// wholeHost is the owner in an index that has only one.
const wholeHost = 0

// prefixEntry is a value with the place where it is filed.
type prefixEntry[T any] struct {
	key   prefixKey
	value T
}

// prefixKey is a prefix and its owner, in a form that is quick to compare.
type prefixKey struct {
	network uint64 // the owner, and below it the prefix's first address
	length  int
}

func newPrefixKey(owner, address uint32, length int) prefixKey {
	mask := ^uint32(0) << (32 - length)
	return prefixKey{network: uint64(owner)<<32 | uint64(address&mask), length: length}
}

func (k prefixKey) before(other prefixKey) bool {
	return k.network < other.network || (k.network == other.network && k.length < other.length)
}

// toUint32 gives an IPv4 address as a number.
func toUint32(a netip.Addr) uint32 {
	b := a.As4()
	return binary.BigEndian.Uint32(b[:])
}

// reserve makes room for n more entries, so that the index keeps no slack from growing.
func (x *prefixIndex[T]) reserve(n int) { x.entries = slices.Grow(x.entries, n) }

// add files a value under p. It leaves out a prefix that is not IPv4.
func (x *prefixIndex[T]) add(owner uint32, p netip.Prefix, value T) {
	if !isIPv4(p) {
		return
	}
	key := newPrefixKey(owner, toUint32(p.Addr()), p.Bits())
	x.entries = append(x.entries, prefixEntry[T]{key, value})
	x.lengths |= 1 << p.Bits()
}

// sort readies the index for searches. The values of one prefix keep their order.
func (x *prefixIndex[T]) sort() {
	slices.SortStableFunc(x.entries, func(a, b prefixEntry[T]) int {
		return cmp.Or(cmp.Compare(a.key.network, b.key.network), cmp.Compare(a.key.length, b.key.length))
	})
}

// exact gives the entries that are filed under p itself.
func (x *prefixIndex[T]) exact(owner uint32, p netip.Prefix) []prefixEntry[T] {
	if !isIPv4(p) {
		return nil
	}
	return x.find(newPrefixKey(owner, toUint32(p.Addr()), p.Bits()))
}

func (x *prefixIndex[T]) find(key prefixKey) []prefixEntry[T] {
	first := sort.Search(len(x.entries), func(i int) bool { return !x.entries[i].key.before(key) })
	rest := x.entries[first:]
	if len(rest) == 0 || rest[0].key != key {
		return nil
	}
	count := sort.Search(len(rest), func(i int) bool { return rest[i].key != key })
	return rest[:count]
}

// covering yields the length and the entries of each prefix that has the IPv4 address a, the longest first.
func (x *prefixIndex[T]) covering(owner uint32, a netip.Addr) iter.Seq2[int, []prefixEntry[T]] {
	return func(yield func(int, []prefixEntry[T]) bool) {
		for left := x.lengths; left != 0; {
			length := bits.Len64(left) - 1
			left &^= 1 << length
			found := x.find(newPrefixKey(owner, toUint32(a), length))
			if found != nil && !yield(length, found) {
				return
			}
		}
	}
}
