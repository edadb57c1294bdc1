package scenario

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/arpflux/arpflux/internal/list"
)

// This file writes YAML's flow style, as in {name: eth0, addresses: [192.0.2.1/24]}. It gives each
// port, route and rule one line, which a person can compare with the output of ip(8).

// mapping is the "key: value" pairs of a mapping, in order.
type mapping []string

// add adds a pair, whose value is YAML already.
func (m *mapping) add(key, value string) {
	*m = append(*m, key+": "+value)
}

// addIf adds the pair only if it is wanted, which is usually where it differs from the default.
func (m *mapping) addIf(wanted bool, key, value string) {
	if wanted {
		m.add(key, value)
	}
}

func (m mapping) String() string {
	return "{" + strings.Join(m, ", ") + "}"
}

// sequence writes a list, with format giving the YAML of each item.
func sequence[T any](items []T, format func(T) string) string {
	return "[" + strings.Join(list.Map(items, format), ", ") + "]"
}

var (
	// plainScalar matches simple names, and IPv4 addresses and networks.
	plainScalar = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9_.-]*|\d+\.\d+\.\d+\.\d+(/\d+)?)$`)
	// keywords are the names that some YAML reader would not take for strings.
	keywords = []string{"null", "true", "false", "yes", "no", "on", "off", "y", "n"}
)

// scalar writes any text so that it stays a string. Go's escapes are among YAML's, for valid UTF-8.
func scalar(s string) string {
	if plainScalar.MatchString(s) && !slices.Contains(keywords, strings.ToLower(s)) {
		return s
	}
	return strconv.QuoteToASCII(s)
}

// stringer writes a value, such as an address, as the string that it prints as.
func stringer[T fmt.Stringer](v T) string {
	return scalar(v.String())
}
