package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/arpflux/arpflux/diagnose"
)

// predictions prints who would answer on ports that share a subnet, for a few hosts.
func (p *page) predictions(all []diagnose.Prediction) {
	all = slices.DeleteFunc(slices.Clone(all), func(r diagnose.Prediction) bool { return !r.Shared })
	hosts := groupBy(all, func(r diagnose.Prediction) string { return r.Host })
	if len(hosts) > maxHosts || !slices.ContainsFunc(all, func(r diagnose.Prediction) bool { return len(r.Answering) > 0 || len(r.Unsure) == 0 }) {
		return
	}
	for _, onHost := range hosts {
		rows := [][]string{{cmp.Or(onHost[0].Host, "address"), "is on", "would be answered by", "leaves by"}}
		for _, r := range onHost[:min(len(onHost), maxRows)] {
			who := r.Answering
			for _, name := range r.Unsure {
				who = append(slices.Clip(who), name+"?")
			}
			rows = append(rows, []string{r.Address.String(), r.Port, cmp.Or(names(who, 4), "no port"), cmp.Or(r.Egress, "?")})
		}
		if lines, fits := align(rows, columnGap); fits {
			p.blank()
			for _, line := range lines {
				p.line(plain, "", strings.TrimRight(line, " "))
			}
			if more := len(onHost) - maxRows; more > 0 {
				p.line(plain, "  ", fmt.Sprintf("and %d more (--json has all)", more))
			}
		}
	}
}

// foreseen says how much an ok verdict from settings rests on.
func foreseen(all []diagnose.Prediction) string {
	sure := slices.DeleteFunc(slices.Clone(all), func(r diagnose.Prediction) bool { return len(r.Unsure) > 0 })
	s := "by the settings, only its own port answers for " + addresses(len(sure))
	if len(sure) > 1 {
		s = "by the settings, only its own port answers for each of " + addresses(len(sure))
	}
	if hosts := len(groupBy(sure, func(r diagnose.Prediction) string { return r.Host })); hosts > 1 {
		s += fmt.Sprintf(" on %d hosts", hosts)
	}
	if !slices.ContainsFunc(all, func(r diagnose.Prediction) bool { return r.Shared }) {
		s += "; no two live ports share a subnet"
	}
	return s
}
