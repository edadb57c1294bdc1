package observe_test

import (
	"testing"

	"github.com/arpflux/arpflux/diagnose"
)

func TestAnotherHostsCaptureDoesNotExcuseSilence(t *testing.T) {
	silence := script(inTurn("who A", "1234", "1s"), "wait 5s")
	healthy := "peer D; who E; is E e; who F; is F f"
	for name, own := range map[string]string{"alone": silence, "beside a reply": script(silence, "who B; is B b")} {
		for otherHost, want := range map[bool]string{true: "inconclusive", false: "ok"} {
			p := newPlayer(t)
			p.play(own)
			if otherHost {
				p.listener.NoteOtherHost()
			}
			if got := summary(diagnose.Judge(p.play(healthy).Evidence())); got != want {
				t.Errorf("%s, other host %t: got %s, want %s", name, otherHost, got, want)
			}
		}
	}
}
