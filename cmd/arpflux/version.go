package main

import (
	"cmp"
	"fmt"
	"regexp"
	"runtime/debug"
)

// The linker sets these from packaging/version.
var version, commit, dirty string

// build says what a binary was made from. An empty field is unknown.
type build struct {
	version, commit string
	dirty           bool
}

func thisBuild() build {
	if version != "" {
		return build{version, commit, dirty != ""}
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		return recordedBuild(info)
	}
	return build{}
}

// recordedBuild reads what Go recorded. 'go install MODULE@COMMIT' records the commit only as the
// end of a pseudo-version.
func recordedBuild(info *debug.BuildInfo) (b build) {
	if info.Main.Version != "(devel)" {
		b.version = info.Main.Version
	}
	if m := regexp.MustCompile(`[-.]\d{14}-([0-9a-f]{12})$`).FindStringSubmatch(b.version); m != nil {
		b.commit = m[1]
	}
	for _, s := range info.Settings {
		switch s.Key {
		case "vcs.revision":
			b.commit = s.Value
		case "vcs.modified":
			b.dirty = s.Value == "true"
		}
	}
	return b
}

func (b build) String() string {
	state := ""
	if b.dirty {
		state = ", dirty"
	}
	return fmt.Sprintf("%s (commit %.12s%s)", cmp.Or(b.version, "devel"), cmp.Or(b.commit, "unknown"), state)
}
