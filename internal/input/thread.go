package input

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/input/paste"
)

// chooseState gives the latest state of a thread's hosts, unless the errors all came before a
// change and only the earlier state explains them.
func chooseState(name string, t paste.Thread) evidence.Evidence {
	if t.Changed == 0 {
		return t.Latest
	}
	was, now := judgeHosts(t.Earlier.Hosts), judgeHosts(t.Latest.Hosts)
	gone := missing(was, now)
	if !t.Renumbered { // then it only says that the settings came later
		gone = slices.DeleteFunc(gone, func(id string) bool { return id == string(diagnose.SharedSubnet) })
	}
	if len(gone) == 0 {
		return t.Latest
	}
	faults := slices.DeleteFunc(now, func(f diagnose.Finding) bool { return f.Severity != diagnose.SeverityFault })
	ev, format := t.Latest, "%s: before line %d, the text showed %s; to judge that state, cut the file there."
	if t.Quiet && len(ev.Symptoms) > 0 && len(missing(faults, was)) == 0 {
		ev, format = t.Earlier, "%s: the hosts are judged as they were when the errors came. "+
			"After the changes from line %d on, the text no longer shows %s; to judge them now, give only their latest output."
	}
	ev.Coverage.Notes = append(ev.Coverage.Notes, fmt.Sprintf(format, name, t.Changed, strings.Join(gone, ", ")))
	return ev
}

func judgeHosts(hosts []evidence.Host) []diagnose.Finding {
	return diagnose.Judge(evidence.Evidence{Hosts: hosts}).Findings
}

// missing lists the IDs of the faults and warnings that are in a, and not in b.
func missing(a, b []diagnose.Finding) []string {
	type key struct {
		id      diagnose.ID
		address netip.Addr
	}
	stands := map[key]bool{}
	for _, f := range b {
		stands[key{f.ID, f.Address}] = true
	}
	var ids []string
	for _, f := range a {
		if !stands[key{f.ID, f.Address}] && f.Severity != diagnose.SeverityInfo && !slices.Contains(ids, string(f.ID)) {
			ids = append(ids, string(f.ID))
		}
	}
	return ids
}
