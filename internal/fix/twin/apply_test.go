package twin

import (
	"strings"
	"testing"

	"github.com/arpflux/arpflux/internal/fix"
)

func TestAMissingToolIsNamed(t *testing.T) {
	plans := map[string]fix.Plan{
		"procps":   {Settings: make([]fix.Setting, 1)},
		"iproute2": {Tables: make([]fix.Table, 1)},
	}
	for install, plan := range plans {
		_, err := findTools([]string{t.TempDir()}, plan)
		if err == nil || !strings.Contains(err.Error(), "install "+install) {
			t.Errorf("%s: got %v", install, err)
		}
	}
}
