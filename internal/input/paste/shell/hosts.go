package shell

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/arpflux/arpflux/internal/input/paste/line"
	"github.com/arpflux/arpflux/internal/input/paste/word"
)

// MaxHosts bounds the hosts that are taken from one set, and each table of hosts that a text can grow.
const MaxHosts = 1024

const hostPattern = `([A-Za-z0-9][\w.-]{0,62})`

var (
	hostName = line.Pattern(`^` + hostPattern + `$`)
	nodeSet  = line.Pattern(`^((?:[\w.-]+(?:\[[\d,-]+\][\w.-]*)?,?)+)(?: \(\d+\))?$`)
	nodePart = line.Pattern(`([\w.-]+)(?:\[([\d,-]+)\]([\w.-]*))?`)
	// resultHeader is what Ansible or parallel-ssh prints above a host's output.
	resultHeader = line.Pattern(`^(?:` + hostPattern + ` \| (?:CHANGED|SUCCESS) \| rc=0 >>` +
		`|\[\d+\] [\d:]+ \[SUCCESS\] (?:\w+@)?` + hostPattern + `)$`)
)

// IsHostName reports whether a host could be called so.
func IsHostName(s string) bool {
	return hostName().MatchString(s)
}

// ShortName drops the domain, which some prompts and prefixes show and others do not.
func ShortName(host string) string {
	name, _, _ := strings.Cut(host, ".")
	if name == "" || word.IsNumber(name) {
		return host
	}
	return name
}

// HostOfResult gives the host that a header of Ansible or parallel-ssh names. It is empty for other lines.
func HostOfResult(text string) string {
	m := resultHeader().FindStringSubmatch(text)
	if m == nil {
		return ""
	}
	return strings.Clone(ShortName(m[1] + m[2]))
}

// NodeSet gives the set in a header of clush -b, such as "gpu[01-03] (3)". It is empty for other lines.
func NodeSet(text string) string {
	m := nodeSet().FindStringSubmatch(text)
	if m == nil {
		return ""
	}
	return strings.Clone(m[1])
}

// ExpandNodeSet lists the hosts of a set such as gpu[01-03,07],login1.
func ExpandNodeSet(set string) []string {
	var names []string
	for _, m := range nodePart().FindAllStringSubmatch(set, MaxHosts) {
		if m[2] == "" {
			names = append(names, ShortName(m[1]))
			continue
		}
		for span := range strings.SplitSeq(m[2], ",") {
			from, to, _ := strings.Cut(span, "-")
			low, _ := strconv.ParseUint(from, 10, 31)
			high, _ := strconv.ParseUint(to, 10, 31) // 0 for a single number
			for n := low; n <= max(low, high) && len(names) < MaxHosts; n++ {
				names = append(names, ShortName(fmt.Sprintf("%s%0*d%s", m[1], len(from), n, m[3])))
			}
		}
	}
	return names
}
