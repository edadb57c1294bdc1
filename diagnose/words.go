package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/list"
)

// via words a view. A file is named only if that tells something.
func (f *facts) via(v evidence.View) string {
	name := v.Port
	if name == "" || (f.sources > 1 && v.Source != "") {
		name = strings.TrimSuffix(v.Source+":"+name, ":")
	}
	return strings.TrimSpace(name + " " + v.Path)
}

// port words a remote port, by name too if it has one.
func (f *facts) port(hw evidence.HWAddr) string {
	if l := f.portLabels[hw]; l.Port != "" {
		return fmt.Sprintf("%s %s (%s)", l.Host, l.Port, hw)
	}
	return hw.String()
}

func (f *facts) portList(ports []evidence.HWAddr) string { return and(list.Map(ports, f.port)) }

// and words a list, cut short if it is long.
func and(items []string) string {
	const most = 4
	switch n := len(items); {
	case n <= 1:
		return strings.Join(items, "")
	case n > most:
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most-1], ", "), n-most+1)
	default:
		return strings.Join(items[:n-1], ", ") + " and " + items[n-1]
	}
}

func hostOr(name string) string { return cmp.Or(name, "one host") }

// heard words who replied to a query, once for all the local ports that heard the same.
func (f *facts) heard(q *query) string {
	vias, ports := []string{f.via(q.View)}, q.ports()
	if views := f.byAddress[q.Address]; len(views) <= maxCompared {
		alike := slices.DeleteFunc(slices.Clone(views), func(v *query) bool { return !slices.Equal(v.ports(), ports) })
		vias = list.Map(alike, func(v *query) string { return f.via(v.View) })
	}
	line := fmt.Sprintf("on %s, %s replied for %s", and(vias), f.portList(ports), q.Address)
	if len(ports) > 1 && slices.ContainsFunc(q.Responders, func(r evidence.Responder) bool { return r.First > 0 }) {
		line += ", in that order"
	}
	return line
}

// cmProof words what CM showed of the ports; nothing, if it showed nothing.
func (f *facts) cmProof(q *query, ports []evidence.HWAddr) []string {
	var silent []evidence.HWAddr
	for _, hw := range ports {
		if f.cm(q, hw) == CMSilent {
			silent = append(silent, hw)
		}
	}
	switch answered := q.cmAnswerers(); {
	case len(answered) > 0 && len(silent) > 0:
		return []string{fmt.Sprintf("%s answered CM for it; %s did not", f.portList(answered), f.portList(silent))}
	case len(answered) > 0:
		return []string{f.portList(answered) + " answered CM for it"}
	case len(silent) > 0:
		return []string{fmt.Sprintf("%s answers CM for %s, but not for %s",
			f.port(silent[0]), f.history(q.View, silent[0]).held, q.Address)}
	}
	return nil
}

// echoProof words where the echoes to the ports came back from.
func (f *facts) echoProof(q *query, ports []evidence.HWAddr) []string {
	var sources []evidence.HWAddr
	to := map[evidence.HWAddr][]evidence.HWAddr{}
	back, byEcho := q.wayBack(ports...)
	for _, hw := range ports {
		if from := back(hw); !from.IsZero() {
			sources, to[from] = merge(sources, from), append(to[from], hw)
		}
	}
	what := "an echo"
	if !byEcho {
		what = "the ICMP error for a question"
	}
	return list.Map(sources, func(from evidence.HWAddr) string {
		if len(to[from]) == len(ports) {
			return what + " sent to each came back from the same port, " + f.port(from)
		}
		return fmt.Sprintf("%s sent to %s came back from %s", what, f.portList(to[from]), f.port(from))
	})
}
