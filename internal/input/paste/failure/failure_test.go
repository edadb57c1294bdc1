package failure

import (
	"strings"
	"testing"

	"github.com/arpflux/arpflux/internal/input/paste/line"
)

func FuzzReader(f *testing.F) {
	f.Add("PING 10.0.0.7 (10.0.0.7): 56 data bytes\n3 packets transmitted, 0 packets received, 100% packet loss")
	f.Add("ping: connect: Network is unreachable\nIB device mlx5_9 not found")
	f.Fuzz(func(t *testing.T, text string) {
		r := NewReader("t")
		taken := false
		for i, each := range strings.Split(text, "\n") {
			taken = r.Take(line.Line{Number: i + 1, Text: each, Command: text}) || taken
		}
		listed := len(r.Evidence().Coverage.Unused)
		if taken != (listed > 0) || listed > maxKept {
			t.Errorf("%d failures are listed, and taken is %v", listed, taken)
		}
	})
}
