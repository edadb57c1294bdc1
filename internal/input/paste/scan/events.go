package scan

import (
	"github.com/arpflux/arpflux/internal/input/paste/line"
	"github.com/arpflux/arpflux/internal/input/paste/shell"
)

// Events has, for each writer, the lines from the first to the last at which they show traffic or an
// error of their own. The empty name stands for unknown writers.
type Events map[string]line.Range

func (e Events) add(writer string, number int) {
	if len(e) >= shell.MaxHosts {
		writer = ""
	}
	lines, known := e[writer]
	if !known {
		lines.First = number
	}
	lines.Last = number
	e[writer] = lines
}

// QuietAfter reports whether only strangers show events after the line of an author's change. A
// stranger is a known writer who showed none before it.
func (e Events) QuietAfter(number int, author string) bool {
	for writer, lines := range e {
		isStranger := writer != "" && writer != author && lines.First >= number
		if lines.Last >= number && !isStranger {
			return false
		}
	}
	return true
}
