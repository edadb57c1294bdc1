//go:build share

package main

import (
	"errors"
	"log"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/arpflux/arpflux/internal/report/manpage"
)

// With this build tag the program only writes its man pages and completions, for packaging/share.
// No other package can import the command tree, and the real binary should not carry the writer.
func init() {
	epoch, err := strconv.ParseInt(os.Getenv("SOURCE_DATE_EPOCH"), 10, 64)
	if err != nil || len(os.Args) != 2 {
		log.Fatal("give one folder, and set SOURCE_DATE_EPOCH to a number of seconds")
	}
	if err := writeShare(newRootCommand(), os.Args[1], time.Unix(epoch, 0)); err != nil {
		log.Fatal(err)
	}
	os.Exit(0)
}

func writeShare(root *cobra.Command, dir string, date time.Time) error {
	root.InitDefaultCompletionCmd()
	var errs []error
	place := func(name string) string {
		path := filepath.Join(dir, name)
		errs = append(errs, os.MkdirAll(filepath.Dir(path), 0o755))
		return path
	}
	for name, page := range manpage.Pages(root, "arpflux", date) {
		err := os.WriteFile(place("man/man1/"+name), []byte(page), 0o644)
		errs = append(errs, err)
	}
	err := errors.Join(
		root.GenBashCompletionFileV2(place("bash-completion/completions/arpflux"), true),
		root.GenZshCompletionFile(place("zsh/site-functions/_arpflux")),
		root.GenFishCompletionFile(place("fish/vendor_completions.d/arpflux.fish"), true))
	return errors.Join(append(errs, err)...)
}
