// Package fix writes the commands that heal a host. It never runs them.
package fix

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/words/safe"
)

// width is what a report leaves for a command.
const width = 92

// Remedy is the usual fix, for a host known only from the wire.
type Remedy struct {
	Addresses []netip.Addr
	Ports     []Port
	// Unmute lifts arp_filter and a strict rp_filter. Without that, arp_ignore would leave an
	// address that the wrong port answers for with no answer at all.
	Unmute bool
}

// Port is a port that needs the fix. Its Name is empty when unknown.
type Port struct {
	Name    string
	HWAddr  evidence.HWAddr
	Address netip.Addr
}

// Commands gives the fix as lines of shell. Where ports' names are unknown, it finds them.
// They end with a message and a failure if they cannot have worked.
func (r Remedy) Commands() []string {
	var names []string
	var selectors []string
	for _, p := range r.Ports {
		names = append(names, safe.Shell(p.Name))
		if !p.HWAddr.IsZero() {
			selectors = append(selectors, p.HWAddr.String())
		}
	}
	named := !slices.ContainsFunc(r.Ports, func(p Port) bool { return p.Name == "" })
	for _, a := range r.Addresses {
		named = named && slices.ContainsFunc(r.Ports, func(p Port) bool { return p.Address == a })
	}

	var lines []string
	if named {
		slices.Sort(names)
		lines = loop("p", slices.Compact(names))
	} else {
		for _, a := range r.Addresses {
			selectors = append(selectors, a.String())
		}
		// The names come from procfs: ip's own lists append "@parent", and a name may have an "@" too.
		lines = append([]string{
			`for c in /proc/sys/net/ipv4/conf/*; do p=${c##*/}`,
			`  (ip -br link show dev "$p" && ip -br address show dev "$p") 2>&1 |`,
		}, wrap(`    grep -qwF`, append(each(selectors, "-e %s"), "|| continue"))...)
	}
	const conf = `"net/ipv4/conf/$p/`
	if r.Unmute {
		lines = slices.Concat([]string{
			`if [ "$(sysctl -n net/ipv4/conf/all/arp_filter)" != 0 ]; then  # it overrides every port`,
			`  for c in /proc/sys/net/ipv4/conf/*; do echo 1 >"$c/arp_filter"; done`,
			`  sysctl -w net/ipv4/conf/all/arp_filter=0`,
			`fi`,
		}, lines, []string{`  sysctl -w ` + conf + `arp_filter=0" ` + conf + `rp_filter=2"`})
	}
	return append(lines, `  sysctl -w `+conf+`arp_ignore=1" `+conf+`arp_announce=2"`, "done",
		// That is rare, and lowering it takes a step for every other port.
		`grep -qx '[012]' /proc/sys/net/ipv4/conf/all/arp_ignore ||`,
		`  { echo "NOT FIXED: conf/all/arp_ignore overrides this. Run 'arpflux fix' here."; false; }`)
}

// Flush gives the commands that make a peer forget the addresses.
func Flush(addresses []netip.Addr) []string {
	addresses = slices.Clone(addresses)
	slices.SortFunc(addresses, netip.Addr.Compare)
	addresses = slices.Compact(addresses)
	if len(addresses) > 256 { // they are learned again within milliseconds
		return []string{"ip neigh flush all"}
	}
	if len(addresses) <= 2 {
		return each(addresses, "ip neigh flush to %s")
	}
	return append(loop("a", each(addresses, "%s")), `  ip neigh flush to "$a"`, "done")
}

// Inspect gives the commands that show why a host might not answer.
func Inspect() []string {
	return []string{"ip -br address; ip rule", `sysctl -a -r '(arp_ignore|rp_filter)$'`}
}

func loop(variable string, words []string) []string {
	lines := wrap("for "+variable+" in", words)
	lines[len(lines)-1] += "; do"
	return lines
}

// wrap continues a command over as many lines as its words need.
func wrap(start string, words []string) []string {
	lines := []string{start}
	for _, word := range words {
		last := &lines[len(lines)-1]
		if len(*last)+len(word)+len(" ; do") > width && strings.TrimSpace(*last) != "" {
			*last += ` \`
			lines = append(lines, "    "+word)
		} else {
			*last += " " + word
		}
	}
	return lines
}

func each[T string | netip.Addr](items []T, format string) []string {
	words := make([]string, len(items))
	for i, item := range items {
		words[i] = fmt.Sprintf(format, item)
	}
	return words
}
