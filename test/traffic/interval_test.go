package traffic

import (
	"fmt"
	"strings"
	"testing"
)

// stampedExchanges prints one exchange for each port, with the stamps of its request and of its reply.
func stampedExchanges(ports string, stamps func(i int) (request, reply string)) string {
	text := ""
	for i, port := range ports {
		request, reply := stamps(i)
		text += fmt.Sprintf(" %s ARP, Request who-has %s tell %s, length 28\n", request, first, client)
		text += fmt.Sprintf(" %s ARP, Reply %s is-at 02:00:00:00:01:0%c, length 28\n", reply, first, port)
	}
	return text
}

func TestIntervalsAreToldFromTimesWithoutTheCommand(t *testing.T) {
	styles := map[string]func(int) (string, string){
		"-ttt": func(i int) (string, string) {
			return fmt.Sprintf("00:%02d:00.000000", min(i, 1)), "00:00:00.000200"
		},
		"-ttt without its start": func(int) (string, string) { return "00:09:59.999800", "00:00:00.000200" },
		"times from midnight": func(i int) (string, string) {
			return fmt.Sprintf("00:%02d:00.000000", i), fmt.Sprintf("00:%02d:00.000200", i)
		},
	}
	for name, stamps := range styles {
		for ports, want := range map[string]string{"aabb": "ok", "aabbaa": "ok", "aabbaabb": "fault address-flapping"} {
			r := analyze(t, []byte(stampedExchanges(ports, stamps)))
			if got := outline(r); got != want {
				t.Errorf("%s, %s: got %s, want %s", name, ports, got, want)
			}
			namesTime := strings.Contains(fmt.Sprint(r), " at 00:")
			if namesTime == strings.HasPrefix(name, "-ttt") {
				t.Errorf("%s, %s: names the time of a move: %t", name, ports, namesTime)
			}
		}
	}
}

func TestLikePacketsWithFurtherLinesAreNoQuotes(t *testing.T) {
	for _, further := range []string{
		"\t  destination link-address option (2), length 8 (1): 02:00:00:00:01:0a\n",
		"\t0x0000:  0001 0800 0604 0002 0200 0000 010a c000\n",
	} {
		text := stampedExchanges("aabbaabb", func(int) (string, string) { return "00:01:00.000000", "00:00:00.000200" })
		text = strings.ReplaceAll(text, "\n", "\n"+further)
		if got := outline(analyze(t, []byte(text))); got != "fault address-flapping" {
			t.Errorf("with %q: got %s", further, got)
		}
	}
}
