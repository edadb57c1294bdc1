package input

import (
	"bufio"
	"runtime"

	"github.com/arpflux/arpflux/capture"
	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/words/nodeset"
)

// maxGaps keeps a folder of unreadable files from burying the report.
const maxGaps = 20

// session is one reading of many inputs. Documents are decoded side by side, and taken in their
// order by the one goroutine that reads, so that the same input always gives the same report.
type session struct {
	queue   []chan func()
	buffer  *bufio.Reader
	judging bool // so a thread may be taken as it was before a change

	captures  capture.Series
	parts     []evidence.Evidence
	hosts     []evidence.Host
	fleet     diagnose.Fleet
	labels    []string // of each host, should its name be another's too
	held      []heldReport
	namesakes map[string]bool // names that several nodes have
	expected  map[string]bool // the nodes that should report, with and without their domains
	files     map[string]*file
	inOrder   []*file
	series    map[string]series // by the shape of their paths
	reports   int
	read      int // inputs that gave something
	failures  []error
	gaps      []string
}

func newSession(judging bool, nodes []string) *session {
	s := &session{judging: judging, namesakes: map[string]bool{}, expected: map[string]bool{}, files: map[string]*file{}, series: map[string]series{}}
	for _, node := range nodes {
		s.fleet.Expect(node, "")
		s.expected[node], s.expected[nodeset.Short(node)] = true, true
	}
	return s
}

func (s *session) open(path string, ofNode bool) *file {
	if s.files[path] == nil {
		s.files[path] = &file{path: path, ofNode: ofNode}
		s.inOrder = append(s.inOrder, s.files[path])
	}
	return s.files[path]
}

// parallel runs work in the background, and then, in turn, the function that it returns.
func (s *session) parallel(work func() func()) {
	done := make(chan func(), 1)
	go func() { done <- work() }()
	s.queue = append(s.queue, done)
	s.drain(4 * runtime.GOMAXPROCS(0))
}

// later runs f after all that is queued.
func (s *session) later(f func()) {
	s.drain(0)
	f()
}

func (s *session) drain(keep int) {
	for len(s.queue) > keep {
		next := s.queue[0]
		s.queue = s.queue[1:]
		(<-next)()
	}
}

func (s *session) fail(err error) {
	if len(s.failures) < maxGaps {
		s.failures = append(s.failures, err)
	}
	s.gap(err)
}

func (s *session) gap(err error) {
	switch {
	case len(s.gaps) < maxGaps:
		s.gaps = append(s.gaps, err.Error())
	case len(s.gaps) == maxGaps:
		s.gaps = append(s.gaps, "more inputs that could not be read")
	}
}

func (s *session) evidence() evidence.Evidence {
	own := evidence.Evidence{Hosts: s.hosts, Coverage: evidence.Coverage{Partial: len(s.gaps) > 0, Untested: s.gaps}}
	return evidence.Merge(append(append([]evidence.Evidence{own}, s.parts...), s.captures.Evidence())...)
}
