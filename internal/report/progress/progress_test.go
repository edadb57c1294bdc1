package progress

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestProgressShowsOnlyOnLongRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var screen strings.Builder
		m := &Meter{terminal: &screen, updated: time.Now()}
		m.Reading("dir/a.pcap", 1e6, 8e6)
		time.Sleep(time.Second)
		m.Reading("dir/a.pcap", 2e6, 8e6)
		m.Clear()
		const line = "reading a.pcap: 2 MB (25%)"
		if want := "\r" + line + "\r" + strings.Repeat(" ", len(line)) + "\r"; screen.String() != want {
			t.Errorf("got %q, want %q", &screen, want)
		}
	})
}
