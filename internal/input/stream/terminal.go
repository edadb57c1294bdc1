package stream

import (
	"bytes"

	"github.com/arpflux/arpflux/internal/input/termlog"
)

// newTerminalStep passes each line on as a terminal showed it.
func newTerminalStep(*demux) step {
	var log termlog.Log
	return func(line []byte) ([]byte, bool) { return withoutMeter(log.Visible(line)), false }
}

// withoutMeter drops clush's progress meter, which overwrites itself and ends no line.
func withoutMeter(line []byte) []byte {
	if !bytes.HasPrefix(line, []byte("clush: ")) {
		return line
	}
	return line[bytes.LastIndexByte(line, '\r')+1:]
}

// shown gives a whole text as a terminal showed it.
func shown(text []byte) []byte {
	visible := newTerminalStep(nil)
	all := make([]byte, 0, len(text)+1)
	for line := range bytes.Lines(text) {
		line, _ = visible(bytes.TrimSuffix(line, []byte("\n")))
		all = append(append(all, line...), '\n')
	}
	return all
}
