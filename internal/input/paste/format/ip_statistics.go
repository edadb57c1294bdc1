package format

import (
	"slices"
	"strings"

	"github.com/arpflux/arpflux/internal/input/paste/listing"
	"github.com/arpflux/arpflux/internal/input/paste/word"
)

// counterNames has the headings that ip -s and ip -s -s print under a port, in old versions and new:
//
//	RX:  bytes packets errors dropped  missed   mcast
//	     1.20M     514      0       0       0       0
var counterNames = word.NewSet(`RX RX: TX TX: bytes packets errors errors: dropped missed overrun mcast bcast
	compressed length crc frame fifo nohandler otherhost carrier collsns aborted window heartbt heartbeat transns`)

// isStatistics reports whether the line is a heading or a row of those counters, or a wrapped part of one.
func isStatistics(port *listing.Port, w []string) bool {
	isOther := func(s string) bool {
		s = strings.TrimSuffix(s, `\`) // ip -o prints its line breaks so
		return s != "" && !counterNames.Has(s) && !isCount(s)
	}
	if slices.ContainsFunc(w, isOther) {
		return false
	}
	return counterNames.Has(w[0]) || !isOther(port.Words[len(port.Words)-1])
}

// isCount reports whether s is a number as ip prints it, which with -h may be 1.20M or 1.14Mi.
func isCount(s string) bool {
	digits := strings.TrimRight(s, "kKMGTPEi")
	isPadded := len(digits) > 1 && digits[0] == '0' // as the words of an mlx5 dump are
	return !isPadded && word.IsNumber(strings.Replace(digits, ".", "", 1))
}
