package input_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/arpflux/arpflux/internal/input"
)

// The shapes are those of clush 1.9.1 with 2>&1. Its meter shows only when a command is slow.
func TestClushMeterAndSets(t *testing.T) {
	const meter, ok, rule = "clush: 2/3\r           \rclush: 3/3\r", "OK no fault predicted from settings\n", "---------------\n"
	for _, text := range []string{
		meter + "gpu[01-02,04]: " + ok,
		meter + rule + "gpu[01-02,04] (3)\n" + rule + "sshd[412]: noise\n" + ok,
	} {
		r, err := input.Reader{Stdin: strings.NewReader(text)}.Judge(t.Context(), []string{"-"}, nil)
		if err != nil || !slices.Equal(r.Nodes.Reported, []string{"gpu01", "gpu02", "gpu04"}) || len(r.Nodes.Missing) > 0 {
			t.Errorf("%q: %+v, %v", text, r.Nodes, err)
		}
	}
}
