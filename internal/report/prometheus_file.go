package report

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// PrometheusFile is the file that the node exporter's textfile collector reads.
var PrometheusFile = FileFormat{
	Flag:  "prometheus",
	Usage: "also write the outcome to `FILE`, for Prometheus's textfile collector",
	Noun:  "metrics",
	Check: checkMetricsFile,
	Save:  saveMetrics,
}

// inputEndings guard against '--prometheus *.json', where the shell makes the first input the
// flag's value.
var inputEndings = []string{".json", ".yaml", ".yml", ".pcap", ".pcapng", ".gz", ".zst"}

func checkMetricsFile(path string, inputs []string) error {
	if path == "" || path == "-" {
		return errors.New("--prometheus needs the name of a file, such as arpflux.prom")
	}
	info, err := os.Lstat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return cannotWrite(path, err)
	case !info.Mode().IsRegular():
		return fmt.Errorf("--prometheus replaces %q, which is a folder, link or device: name a plain file", path)
	case slices.Contains(inputEndings, filepath.Ext(path)), slices.Contains(inputs, path):
		return fmt.Errorf("--prometheus would overwrite %q: name a file that ends in .prom", path)
	}
	draft, err := createDraft(path)
	if err != nil {
		return cannotWrite(path, err)
	}
	return cannotWrite(path, errors.Join(draft.Close(), os.Remove(draft.Name())))
}

// createDraft makes a file beside path, with a name that the collector ignores.
func createDraft(path string) (*os.File, error) {
	dir, _ := filepath.Split(path)
	return os.OpenFile(dir+".arpflux-"+rand.Text()+".tmp", os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
}

// saveMetrics replaces the file by a rename, so that the collector never reads half of it.
func saveMetrics(path string, run Run) error {
	if run.Report == nil && !run.Failed {
		return nil // Nothing was judged, so the file must not look fresh.
	}
	draft, err := createDraft(path)
	if err != nil {
		return cannotWrite(path, err)
	}
	err = errors.Join(
		Prometheus(draft, filepath.Base(path), run),
		draft.Chmod(0o644), // The collector runs as another user, whatever the umask.
		draft.Sync(),
		draft.Close(),
	)
	if err == nil {
		err = os.Rename(draft.Name(), path)
	}
	if err != nil {
		_ = os.Remove(draft.Name())
	}
	return cannotWrite(path, err)
}
