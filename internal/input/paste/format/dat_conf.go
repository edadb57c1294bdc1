package format

import (
	"strings"

	"github.com/arpflux/arpflux/internal/input/paste/listing"
)

// datConf is uDAPL's dat.conf:
//
//	ofa-v2-mlx4_0-1 u2.0 nonthreadsafe default libdaploscm.so.2 dapl.2.0 "mlx4_0 1" ""
//
// Distributions ship one that lists adapters which the host may not have, so its lines only tell
// which names stand for which ports.
var datConf = &Format{
	Kind:  listing.Providers,
	Clues: "threadsafe nonthreadsafe",
	Lines: []Line{{Starts: startsProvider, Continues: continuesProvider, Read: readProvider}},
}

func startsProvider(w []string) bool {
	return len(w) > 3 && (w[2] == "nonthreadsafe" || w[2] == "threadsafe") && w[0][0] != '#'
}

// continuesProvider goes by the two quoted strings that end a whole line.
func continuesProvider(w, next []string) bool {
	quotes := strings.Count(strings.Join(w, ""), `"`)
	return quotes < 4 && fits(10, w, next) && strings.ContainsAny(strings.Join(next, ""), `".`)
}

func readProvider(p *Parser, w []string) bool {
	_, rest, _ := strings.Cut(strings.Join(w, " "), `"`)
	parameters, _, ok := strings.Cut(rest, `"`)
	if !ok {
		return false
	}
	if fields := strings.Fields(parameters); len(fields) == 2 {
		p.addEndpoint(w[0], fields[0], fields[1])
	}
	return true
}
