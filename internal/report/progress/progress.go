// Package progress shows on a terminal how far a long run has come.
package progress

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/term"

	"github.com/arpflux/arpflux/internal/words/safe"
)

// interval is the least time between updates, and before the first: a short run shows nothing.
const interval = 500 * time.Millisecond

// Meter keeps one line up to date.
type Meter struct {
	terminal io.Writer // nil if there is none, and then nothing is shown
	updated  time.Time
	width    int // of the longest line so far, which the next must cover; 0 if none was shown
}

// New gives a meter that writes to w if that is a terminal.
func New(w io.Writer) *Meter {
	m := &Meter{updated: time.Now()}
	if f, ok := w.(*os.File); ok && term.IsTerminal(int(f.Fd())) {
		m.terminal = w
	}
	return m
}

// Reading shows how many bytes of a file are read. The size is 0 if it is unknown.
func (m *Meter) Reading(path string, read, size int64) {
	if m.terminal == nil || time.Since(m.updated) < interval {
		return
	}
	line := fmt.Sprintf("reading %.40s: %d MB", safe.Text(filepath.Base(path)), read/1e6)
	if size > 0 {
		line += fmt.Sprintf(" (%d%%)", read*100/size)
	}
	m.updated = time.Now()
	m.width = max(m.width, len(line))
	fmt.Fprintf(m.terminal, "\r%-*s", m.width, line)
}

// Clear blanks the line, so that the report starts on a clean one.
func (m *Meter) Clear() {
	if m.width > 0 {
		fmt.Fprintf(m.terminal, "\r%*s\r", m.width, "")
	}
}
