package report

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/internal/words/nodeset"
)

func verdictWord(v diagnose.Verdict) string {
	switch v {
	case diagnose.VerdictOK:
		return "OK"
	case diagnose.VerdictFault:
		return "FAULT"
	default:
		return "INCONCLUSIVE"
	}
}

// Headline words the verdict and what it rests on. Without a fault, it also sums up the first warning.
func Headline(r diagnose.Report) (verdict, summary, warning string) {
	switch r.Verdict {
	case diagnose.VerdictFault:
		return verdictWord(r.Verdict), leadFinding(r, diagnose.SeverityFault) + otherFaults(r), ""
	case diagnose.VerdictOK:
		basis := shown(tally(r.Answers))
		if len(r.Answers) == 0 && len(r.Predictions) > 0 {
			basis = foreseen(r.Predictions)
		}
		summary = established(r.Connections) + basis
	default:
		summary = "too little was seen to judge, so a fault is not ruled out"
		if slices.ContainsFunc(r.Findings, func(f diagnose.Finding) bool { return f.ID == diagnose.SharedSubnet }) {
			summary = "several ports of a host may answer, and a wrong one is not ruled out"
		} else if untested := r.Coverage.Untested; len(untested) > 0 {
			summary += ". Not tested: " + untested[0]
			if len(untested) > 1 {
				summary += fmt.Sprintf(" (and %d more below)", len(untested)-1)
			}
		}
	}
	return verdictWord(r.Verdict), summary, leadFinding(r, diagnose.SeverityWarning)
}

func (p *page) headline(r diagnose.Report) {
	verdict, summary, warning := Headline(r)
	lead, st := verdict+"  ", yellow
	switch r.Verdict {
	case diagnose.VerdictFault:
		st = red
	case diagnose.VerdictOK:
		st = green
	default:
	}
	p.wrap(st, lead, summary)
	if warning != "" {
		p.wrap(yellow, fmt.Sprintf("%*sWarning: ", len(lead), ""), warning)
	}
}

// nodes accounts for a fleet.
func (p *page) nodes(n diagnose.Nodes) {
	if len(n.Reported) < 3 && len(n.Missing) == 0 {
		return
	}
	p.blank()
	p.wrap(plain, "  ", fmt.Sprintf("%d of %d nodes reported", len(n.Reported), len(n.Reported)+len(n.Missing)))
	if len(n.Missing) > 0 {
		p.wrap(yellow, "  did not report: ", nodeset.Fold(n.Missing))
	}
}

// leadFinding sums up the first kind of finding that has the given severity.
func leadFinding(r diagnose.Report, severity diagnose.Severity) string {
	all := slices.DeleteFunc(slices.Clone(r.Findings), func(f diagnose.Finding) bool { return f.Severity != severity })
	if len(all) == 0 {
		return ""
	}
	fs := groupBy(all, classOf)[0]
	k := kindOf(fs[0].ID)
	title, verb := k.title, [2]string{"is", "are"}
	if fs[0].Basis == diagnose.BasisPredicted {
		title, verb = title+" predicted", [2]string{"would be", "would be"}
	}
	hosts := distinct(fs, findingHost)
	switch {
	case slices.ContainsFunc(fs, func(f diagnose.Finding) bool { return f.Host == "" }):
	case len(hosts) > 1 && len(nodeset.Fold(hosts)) > width/2:
		title += fmt.Sprintf(" on %d hosts", len(hosts))
	default:
		title += " on " + nodeset.Fold(hosts)
	}
	addrs := distinct(fs, findingAddress)
	asked := map[netip.Addr]bool{}
	for _, a := range r.Answers {
		asked[a.Address] = true
	}
	subject := addresses(len(addrs))
	switch {
	case len(addrs) == 0:
		return title + ": " + fs[0].Summary
	case len(addrs) == 1:
		return fmt.Sprintf("%s: %s %s %s", title, addrs[0], verb[0], k.state)
	case !slices.ContainsFunc(addrs, func(a netip.Addr) bool { return !asked[a] }):
		subject = fmt.Sprintf("%d of %d addresses", len(addrs), len(asked))
	}
	return fmt.Sprintf("%s: %s %s %s", title, subject, verb[1], k.state)
}

// otherFaults names the kinds that leadFinding leaves out, as each needs a fix of its own.
func otherFaults(r diagnose.Report) string {
	var ids []string
	for _, f := range r.Findings {
		if f.Severity == diagnose.SeverityFault && !slices.Contains(ids, string(f.ID)) {
			ids = append(ids, string(f.ID))
		}
	}
	if len(ids) < 2 {
		return ""
	}
	return ". Also found: " + strings.Join(ids[1:], ", ")
}

// counts are of addresses, whichever local ports heard them.
type counts struct{ asked, answered, several, proven, cachedOnly, proxied int }

func tally(answers []diagnose.Answer) counts {
	var c counts
	for _, views := range groupBy(answers, answerAddress) {
		var all []diagnose.Responder
		for _, a := range views {
			all = append(all, a.Responders...)
		}
		c.asked++
		ports := len(groupBy(all, portOf))
		if ports > 0 {
			c.answered++
		}
		if ports > 0 && !slices.ContainsFunc(all, func(r diagnose.Responder) bool { return r.Replies > 0 }) {
			c.cachedOnly++
		}
		if ports > 0 && !slices.ContainsFunc(all, func(r diagnose.Responder) bool { return r.Role != diagnose.RoleProxy }) {
			c.proxied++
		}
		if ports > 1 {
			c.several++
		}
		if slices.ContainsFunc(all, func(r diagnose.Responder) bool { return r.CM == diagnose.CMAnswered && !r.HWAddr.IsInfiniBand() }) {
			c.proven++
		}
	}
	return c
}

func established(all []diagnose.Connection) string {
	n := 0
	for _, c := range all {
		if c.Outcome == diagnose.OutcomeEstablished {
			n++
		}
	}
	if n == 0 {
		return ""
	}
	return fmt.Sprintf("%d of %d connections were established; ", n, len(all))
}

// shown says how much an ok verdict rests on.
func shown(c counts) string {
	var s string
	switch {
	case c.answered == 0:
		return "nothing wrong in what was tested; no port was heard answering for an address"
	case c.cachedOnly == c.answered:
		return fmt.Sprintf("CM answers for %s through the neighbour entries of this moment; ARP was not asked, so flux is not ruled out",
			addresses(c.answered))
	case c.proxied == c.answered:
		return fmt.Sprintf("only a proxy answers for %s, so the hosts behind it are untested", addresses(c.answered))
	case c.several > 0:
		s = fmt.Sprintf("no fault in %s, though %d had replies from more than one port", addresses(c.answered), c.several)
	case c.answered == 1:
		s = "one port answers for 1 address"
	default:
		s = fmt.Sprintf("one port answers for each of %d addresses", c.answered)
	}
	if c.proven == 0 {
		s += "; none was proven by CM to be the port that RDMA needs"
	} else {
		s += fmt.Sprintf("; %d of %d proven by CM", c.proven, c.answered)
	}
	if c.asked > c.answered {
		s += fmt.Sprintf("; no reply was seen for %d more", c.asked-c.answered)
	}
	return s
}
