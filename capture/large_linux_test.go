package capture_test

import (
	"context"
	"io"
	"os"
	"reflect"
	"testing"

	"github.com/arpflux/arpflux/capture"
)

// A large file is read ahead on several processors, and bytes in memory are not.
func TestALargeFileGivesWhatItsBytesGive(t *testing.T) {
	const prefix = "read by someone else\n"
	for _, pcapng := range []bool{false, true} {
		path := benchFile{name: "large", frames: dataFrames, count: 40_000, pcapng: pcapng}.write(t)
		whole, err := os.ReadFile(path)
		must(t, err)
		for _, content := range [][]byte{whole, whole[:len(whole)*3/4]} {
			must(t, os.WriteFile(path, append([]byte(prefix), content...), 0o600))
			file, err := os.Open(path)
			must(t, err)
			_, err = file.Seek(int64(len(prefix)), io.SeekStart)
			must(t, err)
			var progress int64
			options := capture.Options{Name: "x.pcap", Progress: func(n int64) { progress = n }}
			got, err := capture.Read(t.Context(), file, options)
			must(t, err)
			must(t, file.Close())
			if want := read(t, content); !reflect.DeepEqual(got, want) || progress != int64(len(content)) {
				t.Errorf("pcapng %t: after %d of %d bytes\n got %+v\nwant %+v",
					pcapng, progress, len(content), got.Coverage, want.Coverage)
			}
		}
	}
}

// The packets of a large file are observed in batches, on another goroutine.
func TestNoMessageIsLostOrReorderedBetweenBatches(t *testing.T) {
	const connections = 3000
	file, err := os.ReadFile(benchFile{name: "large", frames: controlFrames, count: 7 * connections}.write(t))
	must(t, err)
	ev := read(t, file)
	if c := ev.Coverage; c.ARP != 2*connections || c.CM != 5*connections || len(ev.Connections) != connections {
		t.Fatalf("%d connections in %+v", len(ev.Connections), c)
	}
	for i, c := range ev.Connections {
		if !c.Confirmed || c.Request.Frame != 7*i+3 || c.Reply.Frame != 7*i+4 {
			t.Fatalf("connection %d: %+v", i, c)
		}
	}
}

func TestALargeFileCanBeInterrupted(t *testing.T) {
	f := benchFile{name: "large", frames: dataFrames, count: 40_000}
	file, err := os.Open(f.write(t))
	must(t, err)
	defer file.Close()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	ev, err := capture.Read(ctx, file, capture.Options{Progress: func(n int64) {
		if n > 6<<20 {
			cancel()
		}
	}})
	must(t, err)
	if c := ev.Coverage; !c.Partial || c.Frames < 9000 || c.Frames >= f.count {
		t.Errorf("%+v", c)
	}
}
