package kernel

import (
	"maps"
	"net/netip"
	"slices"

	"github.com/arpflux/arpflux/evidence"
)

// A fault that every value of the unread sysctls gives is a fault, even if those values decide which
// fault it is. This file finds such faults, and describes them by the kernel's defaults.

// trialValues has the sysctls that decide who answers, each with the values that can make a port answer
// rightly. The likeliest to do so comes first. A higher arp_ignore cures nothing that 1 does not.
var trialValues = []struct {
	name   evidence.Sysctl
	values []int
}{
	{evidence.ARPIgnore, []int{IgnoreUnlessOnPort, 0}},
	{evidence.ARPFilter, []int{0, 1}},
	{evidence.RPFilter, []int{RPFilterOff, RPFilterStrict, RPFilterLoose}},
}

// Settle replaces the predictions that are open only as to which fault there is. Each new one is
// Supposed: it takes the unread sysctls to be 0. The predictions must be those of Predict.
func (s *Survey) Settle(predictions []Prediction) {
	isOpen := func(p Prediction) bool { return !p.Sure() && p.Sharer != nil }
	if !slices.ContainsFunc(predictions, isOpen) {
		return
	}
	// No value may fail at every address, and yet each may fail at some.
	var culprits map[*evidence.Port]bool
	if !slices.ContainsFunc(predictions, Prediction.Wrong) {
		culprits = s.incurablePorts()
		if len(culprits) == 0 {
			return
		}
	}
	isCulprit := func(p *evidence.Port) bool { return culprits[p] }

	type subject struct {
		port    *evidence.Port
		address netip.Addr
	}
	byDefault := map[subject]Prediction{}
	for _, p := range s.supposing(devconf{}, devconf{}).Predict() {
		byDefault[subject{p.Port, p.Address}] = p
	}
	for i, p := range predictions {
		supposed := byDefault[subject{p.Port, p.Address}]
		isCertain := p.Wrong() || slices.ContainsFunc(supposed.culprits(), isCulprit)
		if isOpen(p) && isCertain && supposed.Sure() && supposed.Wrong() {
			supposed.Supposed = true
			predictions[i] = supposed
		}
	}
}

// incurablePorts gives, if no values of the unread sysctls make every port answer rightly, the ports
// that their own values cannot cure. How a port answers depends on conf/all and on no other port.
func (s *Survey) incurablePorts() map[*evidence.Port]bool {
	incurable := map[*evidence.Port]bool{}
	ownTrials := trials(s.Model.confPorts...)
	for _, all := range trials(s.Model.confAll) {
		var uncured map[*evidence.Port]bool // nil before the first trial
		for _, own := range ownTrials {
			stillWrong := map[*evidence.Port]bool{}
			for _, p := range s.supposing(all, own).Predict() {
				for _, port := range p.culprits() {
					if uncured == nil || uncured[port] {
						stillWrong[port] = true
					}
				}
			}
			if len(stillWrong) == 0 {
				return nil
			}
			uncured = stillWrong
		}
		maps.Copy(incurable, uncured)
	}
	return incurable
}

// trials gives each combination of trial values for the sysctls that any of the folders lacks.
func trials(folders ...devconf) []devconf {
	combinations := []devconf{{}}
	for _, sysctl := range trialValues {
		lacksIt := func(d devconf) bool { return !d.has(sysctl.name) }
		if !slices.ContainsFunc(folders, lacksIt) {
			continue
		}
		var longer []devconf
		for _, d := range combinations {
			for _, value := range sysctl.values {
				d.set(sysctl.name, value)
				longer = append(longer, d)
			}
		}
		combinations = longer
	}
	return combinations
}

// supposing gives a clone in which conf/all and the ports take their unread sysctls from those given.
func (s *Survey) supposing(all, own devconf) *Survey {
	clone := s.Clone()
	clone.Model.confAll.fillFrom(all)
	for i := range clone.Model.confPorts {
		clone.Model.confPorts[i].fillFrom(own)
	}
	return clone
}

// fillFrom sets each unread sysctl of trialValues to its value in other, or to 0.
func (d *devconf) fillFrom(other devconf) {
	for _, sysctl := range trialValues {
		if !d.has(sysctl.name) {
			value, _ := other.get(ruleFor(sysctl.name).slot)
			d.set(sysctl.name, value)
		}
	}
}

func (d *devconf) has(name evidence.Sysctl) bool {
	_, read := d.get(ruleFor(name).slot)
	return read
}
