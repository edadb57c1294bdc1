package scan

import (
	"github.com/arpflux/arpflux/internal/input/paste/line"
	"github.com/arpflux/arpflux/internal/input/paste/word"
)

// maxPatchLines ends a description whose sign-off never comes.
const maxPatchLines = 200

// patch is the description of a patch. The errors that it shows are of a bug that the patch cures, so
// the readers do not see them. The zero value stands for none.
type patch struct {
	first, last int  // lines
	isReply     bool // the message only quotes the description
}

// describesPatch reports whether the row lies between a patch's subject and its sign-off.
func (s *Scanner) describesPatch(r line.Row, w []string) bool {
	p := &s.thread.patch
	if p.first == 0 {
		return false
	}
	if w[0] == "Signed-off-by:" || word.Begin(w, "diff", "--git") || r.Number > p.first+maxPatchLines {
		s.endPatch()
		return false
	}
	if p.isReply && r.Depth <= s.thread.authorDepth {
		return false
	}
	p.last = r.Number
	return true
}

func (s *Scanner) endPatch() {
	p := s.thread.patch
	if p.last > p.first {
		s.result.Patches.Add(p.first, p.last)
	}
	s.thread.patch = patch{}
}
