package probe

import "github.com/arpflux/arpflux/evidence"

// requestQuestion is the planned request once more. Its replies are recorded as those of the rounds.
var requestQuestion = question{kind: "request", build: func(from *port, to destination, _ uint64) frame {
	return from.broadcastRequest(Ask{Target: to.address, Source: from.sources[to.address]})
}}

// missingOwnerFollowUp sends rechecks, which describeLoss describes.
func missingOwnerFollowUp() followUp { return followUp{consider: considerMissingOwner} }

// considerMissingOwner asks again for an address that only a wrong port has answered for. An owner on the
// one bad cable looks the same as one that a filter mutes.
func considerMissingOwner(r *review, c *candidate) {
	if !c.ignoredCM || len(c.query.Responders) > 1 || !r.hasControl(c) || r.overdue || r.loss.Lossy() {
		return
	}
	if cm := r.s.attempts[attemptKey{c.destination, evidence.QuestionCM}]; cm == nil || cm.sent >= r.s.cfg.tries {
		r.recheck(requestQuestion, destination{port: c.port, address: c.address}, sampleTries-r.s.cfg.Rounds)
	}
}
