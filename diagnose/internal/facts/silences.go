package facts

import (
	"net/netip"
	"slices"
	"time"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/list"
)

// mostRails is more ports than a host has. An asker that misses more addresses than that is scanning.
const mostRails = 16

// Witness says how sure it is that a reply, had there been one, would be in the capture.
type Witness uint8

// The witnesses, from the weakest.
const (
	Bystander  Witness = iota // The reply would have passed elsewhere, or nothing suggests otherwise.
	MaybeParty                // The capture may be from the port of the asker or of the holder.
	AtAsker
	AtHolder
)

// Silence is requests that drew no reply, with what the place of capture makes of that.
type Silence struct {
	*evidence.Silence
	Vantage *Vantage
	Witness Witness
	// Holder is the port that has the address. It is zero if no known host has it.
	Holder Place
	// Scan means that the asker missed too many addresses for one of them to matter.
	Scan bool
	// Harmless means that a failover or a stray lost frame accounts for the requests.
	Harmless bool
	// Answers are the queries for the address that were answered, in any view, as their sources have them.
	Answers []*evidence.Query
}

// weighSilences takes the queries as they were before any views were joined.
func (f *Facts) weighSilences(queries []evidence.Query) []Silence {
	observed := list.Pointers(f.Evidence.Silences)
	if len(observed) == 0 {
		return nil
	}
	answers := map[netip.Addr][]*evidence.Query{}
	for _, q := range list.Pointers(queries) {
		if len(q.Responders) > 0 && len(answers[q.Address]) < maxCompared {
			answers[q.Address] = append(answers[q.Address], q)
		}
	}
	missed := map[queryKey]int{} // by view and asker
	askers := map[evidence.View]int{}
	for _, s := range observed {
		key := queryKey{s.View, s.Asker}
		if missed[key] == 0 {
			askers[s.View]++
		}
		missed[key]++
	}
	return list.Map(observed, func(o *evidence.Silence) Silence {
		s := Silence{Silence: o, Vantage: f.Vantage(o.View), Answers: answers[o.Address]}
		s.Holder, _ = f.Hosts.Holder(o.Address)
		s.Scan = o.Report == "" && missed[queryKey{o.View, o.Asker}] > mostRails
		s.Witness = f.witnessOf(&s, askers[o.View] == 1)
		s.Harmless = o.Report == "" && (f.duringFailover(o) || s.isStray())
		return s
	})
}

// duringFailover reports whether the requests went unanswered only while the address changed port. A
// peer keeps asking the old port until it gives up on it.
func (f *Facts) duringFailover(s *evidence.Silence) bool {
	const longestOutage = time.Minute
	j := f.journeyOf(s.Address)
	if j == nil || j.View != s.View || s.Ended == (evidence.Ref{}) || s.Requests > s.Streak*j.Count {
		return false
	}
	nearMove := func(at time.Time) bool {
		return slices.ContainsFunc(j.Moves, func(m evidence.Move) bool { return m.At.Sub(at).Abs() <= longestOutage })
	}
	// Moves have no times in text that has none. There the reply that ends the silence must be the move.
	endsInMove := slices.ContainsFunc(j.Moves, func(m evidence.Move) bool { return m.At.IsZero() && m.Ref == s.Ended })
	return endsInMove || (nearMove(s.From) && nearMove(s.Until))
}

// isStray reports whether the asker never had to retry, and the view has far more replies for the address.
func (s *Silence) isStray() bool {
	const repliesPerStray = 10
	replies := 0
	for _, q := range s.Answers {
		for _, r := range q.Responders {
			if q.View == s.View {
				replies += r.Count
			}
		}
	}
	return s.Streak == 1 && replies >= repliesPerStray*s.Requests
}

func (f *Facts) witnessOf(s *Silence, onlyAsker bool) Witness {
	v := s.Vantage
	asker, _ := f.Hosts.Holder(s.Asker)
	askerCaptures := v.On.Host != nil && asker.Host == v.On.Host
	switch {
	case s.Report != "", askerCaptures && !v.Assumed, v.sentFrom(s.Asker):
		return AtAsker
	case s.reachedHolder() && (s.onHoldersPort() || !f.answeredMeanwhile(s)):
		return AtHolder
	case s.Ended != (evidence.Ref{}), len(v.Ends) == 1 && v.isEnd(s.Asker):
		return AtAsker
	case f.answeredMeanwhile(s):
		return Bystander
	case askerCaptures, v.isEnd(s.Asker) && !v.knownNotToBe(asker), s.mayHaveReachedHolder():
		return MaybeParty
	case onlyAsker && len(v.Ends) == 0 && !v.Mirrored && !v.knownNotToBe(asker):
		return MaybeParty // The capture holds nothing else, so these requests are what it was taken for.
	}
	return Bystander
}

func (v *Vantage) sentFrom(address netip.Addr) bool {
	return slices.Contains(v.Sent[:min(len(v.Sent), maxCompared)], address)
}

// knownNotToBe reports whether the capture is shown to be from another host than that of the place.
func (v *Vantage) knownNotToBe(p Place) bool {
	shown := v.On.Host != nil && !v.Assumed
	return len(v.Sent) > 0 || (shown && v.On.Host != p.Host && (p.Host != nil || v.On.Host.Read.Ports))
}

// reachedHolder reports whether the capture is from the port that has the address, or from all of its host's.
func (s *Silence) reachedHolder() bool {
	v := s.Vantage
	if s.View.Path != "" { // A tagged request is for another port than the one that it came by.
		return false
	}
	if s.Holder.Host == nil {
		return v.AllPorts && v.sentFrom(s.Address)
	}
	onPort := s.onHoldersPort() || (v.AllPorts && v.Port == "")
	return v.On.Host == s.Holder.Host && onPort && SpeaksARP(s.Holder.Port)
}

func (s *Silence) onHoldersPort() bool { return s.Holder.Port != nil && s.Vantage.On == s.Holder }

// mayHaveReachedHolder reports whether a known host has the address, and the capture is not shown to be
// from elsewhere.
func (s *Silence) mayHaveReachedHolder() bool {
	v := s.Vantage
	switch {
	case s.Holder.Host == nil || !SpeaksARP(s.Holder.Port):
		return false
	case v.On.Host == s.Holder.Host:
		onOtherPort := v.Port != "" || v.On.Port != nil
		return v.AllPorts || !onOtherPort || s.View.Path != ""
	}
	return !v.Located()
}

// answeredMeanwhile reports whether another capture of the same time has replies for the address, which
// may be those that this one lacks.
func (f *Facts) answeredMeanwhile(s *Silence) bool {
	return slices.ContainsFunc(s.Answers, func(q *evidence.Query) bool {
		other := f.Vantage(q.View)
		overlaps := !other.From.After(s.Until) && !s.From.After(other.Until)
		return q.View != s.View && (overlaps || other.OtherPort(s.Vantage))
	})
}
