package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/term"

	"github.com/arpflux/arpflux/internal/words/safe"
)

const progressEvery = 500 * time.Millisecond

// progress keeps one line up to date on a terminal, once a run has proved to be long.
type progress struct {
	w     io.Writer // nil if it is no terminal
	last  time.Time
	width int
}

func newProgress(w io.Writer) *progress {
	if f, ok := w.(*os.File); !ok || !term.IsTerminal(int(f.Fd())) {
		w = nil
	}
	return &progress{w: w, last: time.Now()}
}

func (p *progress) show(name string, read, size int64) {
	if p.w == nil || time.Since(p.last) < progressEvery {
		return
	}
	line := fmt.Sprintf("reading %.40s: %d MB", safe.Text(filepath.Base(name)), read/1e6)
	if size > 0 {
		line += fmt.Sprintf(" (%d%%)", read*100/size)
	}
	p.last, p.width = time.Now(), max(p.width, len(line))
	fmt.Fprintf(p.w, "\r%-*s", p.width, line)
}

func (p *progress) clear() {
	if p.width > 0 {
		fmt.Fprintf(p.w, "\r%*s\r", p.width, "")
	}
}
