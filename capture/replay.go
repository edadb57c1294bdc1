package capture

import (
	"encoding/json"
	"fmt"

	"github.com/arpflux/arpflux/capture/internal/capfile"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/wire/observe"
	"github.com/arpflux/arpflux/internal/wire/pcapng"
)

const (
	journalFamily = "arpflux.probe/"
	maxJournal    = 64 << 20
)

// replay gives a probe's frames to a collector as the probe itself did.
type replay struct {
	collector *observe.Collector
	journal   []byte
	frames    int
}

func newReplay(source string, framesBefore int) *replay {
	r := &replay{collector: observe.NewProbe(source)}
	r.collector.Skip(framesBefore)
	return r
}

func (r *replay) add(f *capfile.Frame) {
	r.frames++
	r.collector.Add(observe.Frame{
		Port: f.Interface.Name, Link: f.Interface.Link, Time: f.Time(),
		Outgoing: f.Flags&pcapng.FlagDirection == pcapng.FlagOutbound, Data: f.Data,
	})
}

func (r *replay) comment(text []byte) {
	if len(r.journal) <= maxJournal {
		r.journal = append(r.journal, text...)
	}
}

// evidence without a journal has no complete query or test, so no silence is held against anyone.
func (r *replay) evidence(subject string) (ev evidence.Evidence, supersedes bool) {
	var j observe.Journal
	var fault string
	switch {
	case len(r.journal) == 0:
		fault = "is missing, so the probe was killed or the file was cut or rewritten"
	case len(r.journal) > maxJournal:
		fault = fmt.Sprintf("is above the limit of %d MiB", maxJournal>>20)
	case json.Unmarshal(r.journal, &j) != nil || j.Schema != observe.JournalSchema:
		fault = "is damaged"
	case j.Frames != 0 && j.Frames != r.frames:
		fault = fmt.Sprintf("is for %s, and the file has %d", frames(j.Frames), r.frames)
	}
	if fault != "" {
		j = observe.Journal{Untested: []string{fmt.Sprintf("what went unanswered in %s: the probe's closing record %s; "+
			"use the file as `arpflux probe --pcap` wrote it", subject, fault)}}
	}
	return r.collector.Evidence(j), j.Supersedes
}
