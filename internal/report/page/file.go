package page

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/arpflux/arpflux/internal/report"
)

// File is the page as a file.
var File = report.FileFormat{
	Flag:  "html",
	Usage: "also draw the report in `FILE`, as one self-contained page",
	Noun:  "page",
	Check: checkFile,
	Save:  save,
}

// doctype starts every page.
const doctype = "<!doctype html>"

func checkFile(path string, _ []string) error {
	if path == "" || strings.HasPrefix(path, "-") {
		return errors.New("--html needs the name of a file, such as report.html")
	}
	if err := checkReplaceable(path); err != nil {
		return err
	}
	_, err := os.Lstat(path)
	existed := err == nil
	f, err := report.OpenFile(path)
	if err != nil {
		return err
	}
	if existed {
		return f.Close()
	}
	return errors.Join(f.Close(), os.Remove(path))
}

// checkReplaceable guards against '--html *.pcap', where the shell makes the first input the
// flag's value.
func checkReplaceable(path string) error {
	info, err := os.Stat(path)
	if err != nil {
		return nil // Opening the file will make it, or say why it cannot.
	}
	stdout, err := os.Stdout.Stat()
	switch {
	case err == nil && os.SameFile(info, stdout):
		return fmt.Errorf("%q is standard output, which carries the report: give --html another file", path)
	case !info.Mode().IsRegular():
		return fmt.Errorf("--html cannot write %q, which is a folder, pipe or device: name a plain file", path)
	case info.Size() > 0 && !isPage(path):
		return fmt.Errorf("--html would overwrite %q, which is not a page: name another file, or remove that one", path)
	}
	return nil
}

func isPage(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	start := make([]byte, len(doctype))
	_, err = io.ReadFull(f, start)
	return err == nil && strings.EqualFold(string(start), doctype)
}

func save(path string, run report.Run) error {
	if run.Report == nil {
		return nil
	}
	var html bytes.Buffer
	if err := Write(&html, *run.Report, run.Version); err != nil {
		return err
	}
	// The command may have run for a long time, so the path is checked again.
	if err := checkReplaceable(path); err != nil {
		return err
	}
	f, err := report.CreateFile(path)
	if err != nil {
		return err
	}
	_, writeErr := html.WriteTo(f)
	if err := errors.Join(writeErr, f.Close()); err != nil {
		return fmt.Errorf("the page is incomplete: %w", err)
	}
	return nil
}
