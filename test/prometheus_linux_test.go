package test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestPrometheusFile(t *testing.T) {
	t.Parallel()
	for script, c := range map[string]struct {
		status  int
		verdict string
	}{
		`arpflux probe "$@" 192.0.2.30-31`:                    {1, "fault"},
		`arpflux probe "$@" -w 1ms 192.0.2.20`:                {3, "inconclusive"},
		`arpflux probe "$@" -I absent 192.0.2.20`:             {2, "error"},
		`arpflux check "$@" --json`:                           {0, "ok"},
		`arpflux check "$@" >/dev/full`:                       {2, "error"},
		`ssh gpu03 arpflux snapshot | arpflux analyze "$@" -`: {1, "fault"},
		`arpflux analyze "$@" absent.json`:                    {2, "error"},
		`arpflux sim run "$@" flux`:                           {0, "fault"},
	} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			// The link shows whether the old file was replaced or written over.
			r := inFleet(t, dir, `umask 077; echo old >a.prom; ln a.prom old; `+script, "--prometheus", "a.prom")
			if r.Code != c.status {
				t.Fatal(r)
			}
			wantWords(t, contents(t, filepath.Join(dir, "a.prom")),
				`verdict="`+c.verdict+`"} 1`, "arpflux_last_run_timestamp_seconds{")
			files, _ := os.ReadDir(dir)
			info, _ := files[0].Info()
			if len(files) != 2 || info.Mode() != 0o644 || contents(t, filepath.Join(dir, "old")) != "old\n" {
				t.Errorf("left %v, the first with mode %v", files, info.Mode())
			}
		})
	}
}

func TestPrometheusRefusesBeforeSending(t *testing.T) {
	t.Parallel()
	r := inFleet(t, t.TempDir(), `echo kept >a.json; mkdir dir; mkfifo pipe; ln -s a.json link
		sent() { cat /sys/class/net/eth?/statistics/tx_packets; }
		before=$(sent)
		for path in '' - absent/a.prom a.json/a.prom dir dir/ new/ pipe link a.json; do
			arpflux probe --prometheus "$path" 192.0.2.20; echo "status $?"
		done
		arpflux probe --prometheus a.prom --dry-run 192.0.2.20; echo "status $?"
		arpflux sim run --prometheus a.prom flux fixed; echo "status $?"
		[ "$before" = "$(sent)" ] && cat a.json && ls -A . dir`)
	if r.Stdout != strings.Repeat("status 2\n", 12)+"kept\n.:\na.json\ndir\nlink\npipe\n\ndir:\n" {
		t.Error(r)
	}
}
