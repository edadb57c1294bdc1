package capture

import (
	"fmt"
	"strings"

	"github.com/arpflux/arpflux/capture/internal/capfile"
)

// maxNames bounds the names that are kept for the interfaces within cooked captures.
const maxNames = 1 << 16

// interfaceNames gives each interface of a file a name of its own, because in a merged file two
// hosts' eth0 are not one place.
type interfaceNames struct {
	reader *capfile.Reader
	known  map[interfaceKey]string
	taken  map[string]bool

	// Most frames are from the same interface as the one before.
	lastKey  interfaceKey
	lastName string
}

// interfaceKey is an interface of the file. In a capture of `tcpdump -i any`, index is the host's
// interface within it, and is zero otherwise.
type interfaceKey struct {
	described *capfile.Interface
	index     uint32
}

// of returns an empty name for the only interface of a file that does not name it.
func (n *interfaceNames) of(described *capfile.Interface, index uint32) string {
	key := interfaceKey{described, index}
	if key != n.lastKey {
		n.lastName = n.lookUp(key)
		n.lastKey = key
	}
	return n.lastName
}

func (n *interfaceNames) lookUp(key interfaceKey) string {
	if name, ok := n.known[key]; ok {
		return name
	}
	var name string
	if key.index == 0 {
		name = n.unusedName(key.described)
	} else {
		outer := n.lookUp(interfaceKey{described: key.described})
		name = strings.TrimPrefix(fmt.Sprintf("%s ifindex %d", outer, key.index), " ")
		if len(n.known) >= maxNames {
			return name
		}
	}
	if n.known == nil {
		n.known = map[interfaceKey]string{}
		n.taken = map[string]bool{}
	}
	n.known[key] = name
	n.taken[name] = true
	return name
}

func (n *interfaceNames) unusedName(described *capfile.Interface) string {
	name := described.Name
	if name == "" && len(n.reader.Interfaces()) > 1 {
		name = fmt.Sprintf("interface %d", described.Number)
	}
	for n.taken[name] {
		name = fmt.Sprintf("%s (interface %d)", name, described.Number)
	}
	return name
}
