package facts

import "github.com/arpflux/arpflux/evidence"

// Spell gives the one spelling of a port's hardware address, so that addresses can be compared with ==.
// An IPoIB port has several, because its first four bytes change. Those in a Query are spelt already.
func (f *Facts) Spell(hw evidence.HWAddr) evidence.HWAddr {
	if !hw.IsInfiniBand() {
		return hw
	}
	if spelling, ok := f.spellings[hw.Port()]; ok {
		return spelling
	}
	return hw
}

// chooseSpellings takes the first spelling of each IPoIB port, preferring those of replies.
func (f *Facts) chooseSpellings() {
	choose := func(ports ...evidence.HWAddr) {
		for _, hw := range ports {
			if hw.IsInfiniBand() {
				f.spellings[hw.Port()] = f.Spell(hw)
			}
		}
	}
	ev := &f.Evidence
	for _, q := range ev.Queries {
		choose(q.Hidden...)
		for _, r := range q.Responders {
			choose(r.HWAddr)
			choose(r.Rivals...)
		}
	}
	for _, test := range ev.Tests {
		choose(test.HWAddr, test.From)
	}
	for _, label := range ev.Labels {
		choose(label.HWAddr)
	}
	for _, s := range ev.Siblings {
		choose(s.A, s.B)
	}
	for _, c := range ev.Conflicts {
		choose(c.Prober, c.Holder)
	}
	for _, q := range ev.Queries {
		choose(q.Entry)
	}
	for _, a := range ev.Announcements {
		choose(a.HWAddr)
	}
	for _, c := range f.Connections {
		choose(c.To)
	}
}
