package report

import (
	"fmt"
	"net/netip"
	"strings"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/internal/words/nodeset"
)

const (
	maxHosts       = 4 // for one kind of finding
	maxExamples    = 2 // for one kind on one host
	maxEvidence    = 6
	maxConnections = 10
	maxSteps       = 12
	maxCommands    = 100
	maxNames       = 16
)

type class struct {
	id       diagnose.ID
	severity diagnose.Severity
	basis    diagnose.Basis
}

func classOf(f diagnose.Finding) class             { return class{f.ID, f.Severity, f.Basis} }
func findingHost(f diagnose.Finding) string        { return f.Host }
func findingAddress(f diagnose.Finding) netip.Addr { return f.Address }

func (p *page) findings(all []diagnose.Finding) {
	for _, fs := range groupBy(all, classOf) {
		c := classOf(fs[0])
		st, lead := bold, "info     "
		switch c.severity {
		case diagnose.SeverityFault:
			st, lead = red, "fault    "
		case diagnose.SeverityWarning:
			st, lead = yellow, "warning  "
		case diagnose.SeverityInfo:
		}
		p.blank()
		sets := groupBy(fs, func(f diagnose.Finding) bool { return f.Host == "" }) // equal findings fold over their hosts
		each(p, "  ", sets, len(sets), func(onHost []diagnose.Finding) {
			p.wrap(st, lead, findingsTitle(onHost))
			several := len(distinct(onHost, findingHost)) > 1
			each(p, "  ", onHost, maxExamples, func(f diagnose.Finding) {
				if several && !strings.Contains(f.Summary, f.Host) {
					f.Summary = f.Host + ": " + f.Summary
				}
				p.wrap(plain, "  * ", f.Summary)
				proof := f.Evidence[:max(0, len(f.Evidence)-len(f.Citations))]
				each(p, "      ", proof, maxEvidence, func(s string) { p.wrap(plain, "    - ", s) })
				for _, c := range f.Citations { // a filter gets a line of its own, to be pasted
					if c.Filter == "" {
						p.wrap(plain, "    - ", fmt.Sprintf("see %s, line %s", c.Source, strings.ReplaceAll(strings.Trim(fmt.Sprint(c.Lines), "[]"), " ", ", ")))
						continue
					}
					p.wrap(plain, "    - ", "Wireshark filter for "+c.Source+":")
					p.line(plain, "        ", c.Filter)
				}
			})
		})
		if meaning := kindOf(c.id).meaning; meaning != "" && c.severity != diagnose.SeverityInfo {
			p.wrap(plain, "  ", meaning)
		}
	}
}

func findingsTitle(fs []diagnose.Finding) string {
	title := string(fs[0].ID)
	if fs[0].Basis == diagnose.BasisPredicted {
		title += " (predicted from settings)"
	}
	if fs[0].Host != "" {
		title += " on " + nodeset.Fold(distinct(fs, findingHost))
	}
	if addrs := distinct(fs, findingAddress); len(addrs) > maxRows && len(distinct(fs, findingHost)) > 1 {
		title += ": " + addresses(len(addrs))
	} else if len(addrs) > 0 {
		title += ": " + ranges(addrs)
	}
	return title
}

func (p *page) connections(all []diagnose.Connection) {
	if len(all) == 0 {
		return
	}
	p.blank()
	p.line(bold, "CM connection requests:", "")
	for _, same := range groupBy(all, func(c diagnose.Connection) diagnose.Outcome { return c.Outcome }) {
		each(p, "  ", groupBy(same, func(c diagnose.Connection) diagnose.Connection { c.Requests = 0; return c }), maxConnections, p.connection)
	}
}

func (p *page) connection(repeats []diagnose.Connection) {
	c := repeats[0]
	s := fmt.Sprintf("%s -> %s %s", c.Client, netip.AddrPortFrom(c.Server, c.Port), c.Outcome)
	if c.Reason != 0 {
		s += fmt.Sprintf(", reason %d", c.Reason)
	}
	if c.ReasonText != "" {
		s += ": " + c.ReasonText
	}
	if len(repeats) > 1 {
		s += fmt.Sprintf(" (%d times)", len(repeats))
	}
	p.wrap(plain, "  - ", s)
}

func (p *page) advice(all []diagnose.Advice) {
	// Only neighbouring steps fold, because their order matters.
	var steps [][]diagnose.Advice
	previous := ""
	for _, a := range all {
		if key := fmt.Sprintf("%q%q", a.Why, a.Commands); key != previous {
			steps, previous = append(steps, nil), key
		}
		steps[len(steps)-1] = append(steps[len(steps)-1], a)
	}
	if len(steps) == 0 {
		return
	}
	p.blank()
	p.line(bold, "What to do:", "")
	last := len(steps) - 1 // always shown: a fix is not finished without it
	n := 0
	each(p, "  ", steps[:last], maxSteps, func(same []diagnose.Advice) { n++; p.step(n, same) })
	p.step(len(steps), steps[last])
}

func (p *page) step(n int, same []diagnose.Advice) {
	const indent = "       "
	where := names(distinct(same, func(a diagnose.Advice) string { return a.Where }), maxNames)
	p.wrap(plain, fmt.Sprintf("%3d. ", n), "On "+where+": "+same[0].Why)
	if s := strings.Join(same[0].Commands, " "); ascii(s) != s {
		p.line(plain, indent, "# unusual characters are shown as escapes; --json has the exact commands")
	}
	each(p, indent+"# ", same[0].Commands, maxCommands, func(c string) { p.line(plain, indent, c) })
}
