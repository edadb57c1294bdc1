package capture

import (
	"io"
	"path"
	"strings"
	"time"

	"github.com/arpflux/arpflux/capture/internal/capfile"
	"github.com/arpflux/arpflux/internal/wire/timing"
)

// maxRotationGap is how soon after one file's last frame the next must start, for no frame to be missing
// between them.
const maxRotationGap = 10 * time.Second

const digits = "0123456789"

// StartTime returns the time of the first frame in a capture that is not compressed. It is zero if no frame
// can be read. Sort files by it before giving them to a Series.
func StartTime(r io.Reader) time.Time {
	frame := capfile.NewReader(r).Next()
	if frame == nil {
		return time.Time{}
	}
	return frame.Time()
}

// rotatedName is a file's name without the number or time that a program adds when it rotates files.
type rotatedName struct {
	// base lacks a number after the extension, as `tcpdump -C` writes it: eth0.pcap for eth0.pcap12.
	base string
	// stem lacks one before the extension, as editcap, dumpcap and `tcpdump -G` write it: eth0 for
	// eth0_00012_20260102030405.pcap. It is empty if the number is after the extension.
	stem     string
	numbered bool
	// byProgram means that the number is no host's: it follows the extension, or is as long as a time.
	byProgram bool
}

func parseName(name string) rotatedName {
	name = strings.TrimSuffix(strings.TrimSuffix(name, ".gz"), ".zst")
	extension := path.Ext(name)
	if !strings.Contains(extension, "cap") {
		extension = ""
	}
	if base := strings.TrimRight(name, digits+"._-"); base != name && strings.Contains(path.Ext(base), "cap") {
		return rotatedName{base: base, numbered: true, byProgram: true}
	}
	whole := strings.TrimSuffix(name, extension)
	stem := strings.TrimRight(whole, digits+"._-:TZ")
	// Digits that touch the stem, and have another number after them, are part of it.
	if at := strings.IndexAny(whole[len(stem):], "._-"); at >= 0 && at < len("2026") {
		stem = whole[:len(stem)+at]
	}
	number := whole[len(stem):]
	isTime := len(number) >= len("150405") && !strings.Contains(number, ".") // With dots it is an address.
	return rotatedName{base: name, stem: stem, numbered: stem != whole && stem != "", byProgram: isTime}
}

// isLike reports whether two names differ only in their numbers.
func (n rotatedName) isLike(other rotatedName) bool {
	return (n.numbered || other.numbered) && (n.base == other.base || (n.stem != "" && n.stem == other.stem))
}

// continuedBy returns the recording that a file continues, or nil. Files whose names differ only in their
// numbers may be any time apart, because a filter can leave a capture quiet for hours.
func (s *Series) continuedBy(name rotatedName, start time.Time) *recording {
	const maxCompared = 256 // It keeps the time linear in a folder of many hosts' captures.
	var best *recording
	for _, r := range s.recordings[max(0, len(s.recordings)-maxCompared):] {
		if r.name.isLike(name) && r.endsBefore(start) && (best == nil || r.listener.End().After(best.listener.End())) {
			best = r
		}
	}
	if best != nil || len(s.recordings) == 0 {
		return best
	}
	latest := s.recordings[len(s.recordings)-1]
	gap := start.Sub(latest.listener.End())
	otherSet := name.numbered && latest.name.numbered
	if gap < 0 || gap > maxRotationGap || otherSet {
		return nil
	}
	return latest
}

// endsBefore allows for frames that were written slightly out of order, but not for a capture that was
// taken at the same time.
func (r *recording) endsBefore(start time.Time) bool {
	const shortestRun = 10 // times the overlap
	overlap := r.listener.End().Sub(start)
	return overlap <= 0 || (overlap < timing.SameFrame && start.Sub(r.start) > shortestRun*overlap)
}
