package promises

import (
	"bytes"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/gcexportdata"
	"golang.org/x/tools/go/packages"

	"github.com/arpflux/arpflux/internal/testlab"
)

const module = "github.com/arpflux/arpflux"

// publicPackages loads every package that another module can import, and that exports something.
func publicPackages(t *testing.T, files *token.FileSet) []*types.Package {
	config := &packages.Config{
		Mode:       packages.NeedName | packages.NeedTypes,
		Dir:        testlab.Root(t),
		Fset:       files,
		BuildFlags: []string{"-trimpath"}, // A record holds the names of source files.
	}
	all, err := packages.Load(config, "./...")
	if err != nil || packages.PrintErrors(all) > 0 {
		t.Fatal("cannot load the packages: ", err)
	}
	var public []*types.Package
	for _, p := range all {
		if p.Name != "main" && !strings.Contains(p.PkgPath+"/", "/internal/") && p.Types.Scope().Len() > 0 {
			public = append(public, p.Types)
		}
	}
	return public
}

// releasedPackages reads the saved export data. The file of sim/simtest is sim.simtest.export.
func releasedPackages(t *testing.T) []*types.Package {
	paths, err := filepath.Glob(recordPath(t, "*.export"))
	if err != nil || (len(paths) == 0 && !*release) {
		t.Fatal("no API is recorded: ", err)
	}
	var released []*types.Package
	known := map[string]*types.Package{}
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		folder := strings.ReplaceAll(strings.TrimSuffix(filepath.Base(path), ".export"), ".", "/")
		p, err := gcexportdata.Read(bytes.NewReader(data), token.NewFileSet(), known, module+"/"+folder)
		if err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		released = append(released, p)
	}
	return released
}

func recordPackage(t *testing.T, files *token.FileSet, p *types.Package) {
	var data bytes.Buffer
	if err := gcexportdata.Write(&data, files, p); err != nil {
		t.Fatal(err)
	}
	name := strings.ReplaceAll(strings.TrimPrefix(p.Path(), module+"/"), "/", ".") + ".export"
	if err := os.WriteFile(recordPath(t, name), data.Bytes(), 0o644); err != nil {
		t.Fatal(err)
	}
}

// breaks lists the changes that could stop a program from compiling.
func breaks(released, today []*types.Package) []string {
	report := apidiff.ModuleChanges(
		&apidiff.Module{Path: module, Packages: released},
		&apidiff.Module{Path: module, Packages: today},
	)
	var messages []string
	for _, change := range report.Changes {
		if !change.Compatible {
			messages = append(messages, change.Message)
		}
	}
	return messages
}

func TestGoAPI(t *testing.T) {
	files := token.NewFileSet()
	today := publicPackages(t, files)
	released := releasedPackages(t)
	for _, message := range breaks(released, today) {
		t.Error("this breaks programs written against the last release: ", message)
	}
	if len(released) > 0 {
		emptied := types.NewPackage(released[0].Path(), released[0].Name())
		if len(breaks(released[:1], []*types.Package{emptied})) == 0 {
			t.Errorf("the record of %s promises nothing", emptied.Path())
		}
	}
	if *release && !t.Failed() {
		for _, p := range today {
			recordPackage(t, files, p)
		}
	}
}
