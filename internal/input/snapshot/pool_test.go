package snapshot

import (
	"reflect"
	"testing"

	"github.com/arpflux/arpflux/evidence"
)

func TestAPoolSharesWhatIsEqualAndChangesNothing(t *testing.T) {
	text := frozen(t)
	first := parse(t, text)
	second := parse(t, text)
	second.Ports[0].Settings[evidence.ARPIgnore] = 8
	want := written(t, second)

	var pool Pool
	pool.Share(&first)
	pool.Share(&second)
	if got := written(t, second); got != want {
		t.Errorf("the host became:\n%s", got)
	}
	if reflect.ValueOf(first.All).Pointer() != reflect.ValueOf(second.All).Pointer() {
		t.Error("equal settings are held twice")
	}
	if &first.Routes[0].Hops[0] != &second.Routes[0].Hops[0] {
		t.Error("equal hops are held twice")
	}
}
