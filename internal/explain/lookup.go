package explain

import (
	"errors"
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/arpflux/arpflux/internal/input/paste/line"
	"github.com/arpflux/arpflux/internal/words/suggest"
)

// Subject is what an Explanation is of.
type Subject string

// The subjects.
const (
	SubjectFinding Subject = "finding"
	SubjectError   Subject = "error"
)

// Explanation is an entry, with the messages that led to it.
type Explanation struct {
	Subject Subject `json:"subject"`
	Entry
	Messages []Seen `json:"messages,omitempty"`
}

// Seen is one message, decoded.
type Seen struct {
	Detail  string     `json:"detail"`
	Address netip.Addr `json:"address,omitzero"`
}

// Lookup explains IDs, or the error messages in a text.
func Lookup(what string) ([]Explanation, error) {
	if found := byIDs(what); len(found) > 0 {
		return found, nil
	}
	var out []Explanation
	for _, s := range sightings(what) {
		i := slices.IndexFunc(out, func(e Explanation) bool { return e.ID == s.ID })
		if i < 0 {
			i, out = len(out), append(out, Explanation{Subject: SubjectError, Entry: s.Entry})
			out[i].Next, out[i].Tells = s.aimed(s.Next), s.aimed(s.Tells)
		}
		out[i].Messages = append(out[i].Messages, Seen{s.detail(), s.address})
	}
	if len(out) == 0 {
		return nil, unknown(what)
	}
	return out, nil
}

// asID lets "ARP flux" and "wrong_neighbour" stand for their IDs.
func asID(text string) string {
	return strings.NewReplacer(" ", "-", "_", "-", "neighbour", "neighbor").Replace(strings.ToLower(strings.Trim(squeeze(text), "`'\"[],.:")))
}

func byID(text string) (Explanation, bool) {
	id := asID(text)
	for _, e := range Findings() {
		if e.ID == id || asID(e.Title) == id {
			return Explanation{Subject: SubjectFinding, Entry: e}, true
		}
	}
	if f := failureOf(id); f != nil && strings.TrimSpace(text) == id { // REJECTED is an event
		return Explanation{Subject: SubjectError, Entry: f.Entry}, true
	}
	return Explanation{}, false
}

func byIDs(text string) []Explanation {
	if len(text) > maxWindow {
		return nil
	}
	if e, ok := byID(text); ok {
		return []Explanation{e}
	}
	var out []Explanation
	for word := range strings.FieldsSeq(text) {
		e, ok := byID(word)
		if !ok {
			return nil
		}
		out = append(out, e)
	}
	return out
}

// sightings reads the text as a paste. Failing that, it takes the text for a piece of a message.
func sightings(text string) []sighting {
	if strings.Contains(text, "\x1b") {
		text = regexp.MustCompile(`\x1b\[[0-9;]*[A-Za-z]`).ReplaceAllString(text, "")
	}
	r := newReader("")
	r.dumps[""] = &dump{patience: dumpPatience} // rows need no heading here
	var l line.Line
	var start []string
	for raw := range strings.Lines(strings.ReplaceAll(text, "\r", "\n")) {
		l.Number++
		if l.Text = strings.TrimSpace(strings.TrimLeft(raw, "> \t")); l.Text == "" {
			continue
		}
		if strings.Contains(l.Text, " -") || strings.Contains(l.Text, "ib_") {
			if slices.ContainsFunc(strings.Fields(l.Text), func(w string) bool { return toolOf(w) != "" }) {
				l.Command, l.CommandNumber = l.Text[strings.LastIndex(l.Text, "# ")+1:], l.Number
			}
		}
		r.Take(l)
		if len(start) < dumpPatience {
			start = append(start, clip(l.Text, maxWindow))
		}
	}
	r.release()
	found := r.tally.list()
	if harmful := slices.DeleteFunc(slices.Clone(found), func(s sighting) bool { return s.Harmless }); len(harmful) > 0 {
		return harmful
	}
	if len(found) > 0 {
		return found
	}
	return fragment(squeeze(strings.Join(start, " ")))
}

// fragment tries every message, in any case, and even where it is only mentioned.
func fragment(text string) []sighting {
	all := messages().messages
	for i := range all {
		if m, ok := all[i].find(text, 0); ok && m.Role != roleSource && m.Role != rolePath && m.Role != roleDump {
			if s, ok := m.decode(); ok {
				return []sighting{s}
			}
		}
	}
	return nil
}

func unknown(what string) error {
	const known = "'arpflux explain' lists the finding IDs. The messages known are those of rping, ucmatose,\n" +
		"udaddy, perftest, uDAPL, ibacm, ib_acme, mlx5, NCCL, UCX and libfabric; give the whole line"
	what = squeeze(what)
	if what == "" {
		return errors.New("nothing to explain\n" + known)
	}
	if near := nearest(asID(clip(what, 40))); len(near) > 0 {
		return fmt.Errorf("%q is no finding ID; did you mean %s?", what, strings.Join(near, " or "))
	}
	return fmt.Errorf("%q is no finding ID or known error\n%s", clip(what, 50), known)
}

// nearest gives the IDs that contain the text, or else the one that it is a slip for.
func nearest(text string) []string {
	var containing, closest []string
	least := len(text)/3 + 1
	for _, e := range Findings() {
		if len(text) > 1 && strings.Contains(e.ID, text) {
			containing = append(containing, e.ID)
		}
		if d := suggest.Distance(text, e.ID); d < least {
			least, closest = d, []string{e.ID}
		}
	}
	if len(containing) > 0 {
		return containing
	}
	return closest
}
