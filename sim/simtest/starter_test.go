package simtest

import (
	"fmt"
	"testing"

	"github.com/arpflux/arpflux/internal/scenario"
)

func TestStartersHold(t *testing.T) {
	for _, size := range []struct{ hosts, ports int }{{2, 2}, {3, 1}, {4, 3}} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			t.Parallel()
			yaml, err := scenario.Starter(size.hosts, size.ports)
			if err != nil {
				t.Fatal(err)
			}
			result := runText(t, yaml)
			if len(result.Differences) > 0 {
				t.Error(result.Differences)
			}
			if want := (size.hosts - 1) * size.ports; len(result.Report.Answers) != want {
				t.Errorf("%d addresses were probed, not %d", len(result.Report.Answers), want)
			}
		})
	}
}
