// Package paste turns terminal output, as people paste it into mails and tickets, into evidence.
//
// Lines are decoded and cleaned (decode.go, clean.go), sorted into prompts and listings of one tool
// each (scanner.go, session.go), and the listings are then given to hosts (attribute.go) and folded
// into one state for each (machine.go, host.go). docs/paste.md has the rules.
package paste

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/input/paste/line"
)

const whatToPaste = "paste, for each host and with the prompts, the output of: ip addr; ip route show table all; ip rule; ip neigh; " +
	"sysctl -a | grep -E 'arp_|rp_filter'; rdma link; and the error itself"

// Read streams r in linear time and bounded memory, and offers the readers each line that it does
// not take. Binary data and more than 1 GiB of text are errors. If nothing is recognised,
// Coverage.Untested[0] says what to paste.
func Read(ctx context.Context, source string, r io.Reader, readers ...line.Reader) (evidence.Evidence, error) {
	t, err := ReadThread(ctx, source, r, readers...)
	return t.Latest, err
}

// ReadThread is Read that also gives the state before any change.
func ReadThread(ctx context.Context, source string, r io.Reader, readers ...line.Reader) (Thread, error) {
	return read(ctx, source, r, maxBytes, readers)
}

// CheckSize refuses text that is known to be too long before any of it is read.
func CheckSize(size int64) error {
	if size > maxBytes {
		return errTooLong
	}
	return nil
}

func read(ctx context.Context, source string, r io.Reader, limit int64, readers []line.Reader) (Thread, error) {
	text, err := decode(r)
	if err != nil {
		return Thread{}, err
	}
	text, tracked := untrack(text)
	sc := &scanner{
		names:    &names{masks: map[string]byte{}, tables: map[string]uint32{}, standIns: map[netip.Addr]bool{}},
		others:   &offers{readers: readers, runs: map[runStart][]string{}},
		prefixes: map[string]*session{},
		prompted: map[string]bool{},
		events:   map[string]lineRange{},
	}
	c, last := cleaner{emit: sc.row}, 0
	err = eachLine(ctx, text, limit, func(number int, s string) {
		last = number
		c.line(number, s)
	})
	if errors.Is(err, errTooLong) || err != nil && last == 0 {
		return Thread{}, err
	}
	c.close()
	sc.close()

	var rest evidence.Evidence
	if err != nil {
		rest.Coverage = evidence.Coverage{Partial: true, Untested: []string{fmt.Sprintf("%s after line %d: %v", source, last, err)}}
	}
	if tracked {
		rest.Coverage.Notes = []string{source + ": line numbers are those of the posts' text, and not of the JSON."}
	}
	for _, reader := range readers {
		rest = evidence.Merge(rest, reader.Evidence())
	}
	t := sc.thread(source)
	if t.Latest = evidence.Merge(t.Latest, rest); t.Changed > 0 {
		t.Earlier = evidence.Merge(t.Earlier, rest)
	}
	return t, nil
}

// usable finishes reading the listings, and gives those that show a host's state.
func (sc *scanner) usable() []*listing {
	var listings []*listing
	used := &sc.others.used
	for _, l := range sc.listings {
		for _, p := range l.ports {
			if !p.parse(l.form, sc.names) && len(p.Addresses) == 0 && p.shown {
				sc.puzzles.add(p.Line, p.Line)
			}
		}
		l.joinBonds()
		if l.kind == kindSettings && !l.running() && !l.fromFile() || l.kind == kindEndpoints && l.command == nil && l.advised {
			sc.proposals.add(l.first, l.last)
			continue
		}
		if l.tableUnknown() {
			sc.puzzles.add(l.first, l.last)
			continue
		}
		used.add(l.first, l.last)
		listings = append(listings, l)
	}
	return listings
}

func (sc *scanner) evidence(f *fleet) evidence.Evidence {
	source, used := f.source, sc.others.used
	ev := evidence.Evidence{Hosts: f.hosts()}
	c := &ev.Coverage
	note := func(format string, args ...any) { c.Notes = append(c.Notes, source+": "+fmt.Sprintf(format, args...)) }
	if used.empty() {
		c.Untested = append(c.Untested, fmt.Sprintf("everything: %s has no output of a tool that arpflux reads; %s", source, whatToPaste))
	} else {
		note("used %s.", &used)
	}
	if sc.full > 0 {
		c.Partial = true
		c.Untested = slices.Insert(c.Untested, 0, fmt.Sprintf("the configuration in %s from line %d on: there is too much; split the file", source, sc.full))
	}
	if !sc.puzzles.empty() {
		c.Untested = append(c.Untested, fmt.Sprintf("%s, %s: it looks like tool output, but was not understood", source, &sc.puzzles))
	}
	if proposals := sc.proposals.without(used); !proposals.empty() {
		note("the settings in %s read as a proposal or a file, and were not taken for running values.", &proposals)
	}
	if !sc.patches.empty() && len(sc.events) == 0 {
		note("errors in the description of a patch (%s) are taken to be cured, and were not read.", &sc.patches)
	}
	if sc.names.masked > 0 {
		note("addresses are masked, first at line %d. Those in this report are stand-ins; octets masked alike were taken to be equal.", sc.names.masked)
	}
	if tables := slices.Sorted(maps.Keys(sc.names.tables)); len(tables) > 0 {
		tables = tables[:min(len(tables), shownSpans)]
		for i, name := range tables {
			tables[i] = fmt.Sprintf("%d for %.32s", sc.names.tables[name], name)
		}
		note("routing tables shown by name have stand-in numbers: %s.", strings.Join(tables, ", "))
	}
	for _, text := range f.notes {
		note("%s", text)
	}
	return ev
}
