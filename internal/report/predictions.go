package report

import (
	"cmp"
	"slices"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/internal/list"
)

const (
	maxPredictedHosts = 4
	maxAnswering      = 4 // ports named in one row
)

func predictionHost(p diagnose.Prediction) string { return p.Host }
func onSharedSubnet(p diagnose.Prediction) bool   { return p.Shared }

// saysSomething is false for a prediction that would be nothing but question marks.
func saysSomething(p diagnose.Prediction) bool { return len(p.Answering) > 0 || len(p.Unsure) == 0 }

// predictions prints who would answer on ports that share a subnet. A fleet gets no such tables.
func (p *printer) predictions(all []diagnose.Prediction) {
	shared := list.Filter(all, onSharedSubnet)
	hosts := list.GroupBy(shared, predictionHost)
	if len(hosts) > maxPredictedHosts || !slices.ContainsFunc(shared, saysSomething) {
		return
	}
	for _, onHost := range hosts {
		p.predictionTable(onHost)
	}
}

func (p *printer) predictionTable(onHost []diagnose.Prediction) {
	shown := onHost[:min(len(onHost), maxRows)]
	header := []string{cmp.Or(onHost[0].Host, "address"), "is on", "would be answered by", "leaves by"}
	rows := append([][]string{header}, list.Map(shown, predictionRow)...)
	lines, fits := align(rows, columnGap)
	if !fits {
		return
	}
	p.blank()
	p.lines(lines)
	p.more("  ", len(onHost)-len(shown))
}

func predictionRow(p diagnose.Prediction) []string {
	ports := slices.Clone(p.Answering)
	for _, name := range p.Unsure {
		ports = append(ports, name+"?")
	}
	return []string{p.Address.String(), p.Port, cmp.Or(names(ports, maxAnswering), "no port"), cmp.Or(p.Egress, "?")}
}
