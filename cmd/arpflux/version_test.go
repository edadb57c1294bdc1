package main

import (
	"runtime/debug"
	"testing"
)

func TestVersionNamesWhatGoRecorded(t *testing.T) {
	const revision = "0123456789abcdef0123456789abcdef01234567"
	for _, c := range []struct{ version, revision, modified, want string }{
		{"(devel)", "", "", "devel (commit unknown)"},
		{"v1.2.3", "", "", "v1.2.3 (commit unknown)"},
		{"v1.2.3", revision, "false", "v1.2.3 (commit 0123456789ab)"},
		{"(devel)", revision, "true", "devel (commit 0123456789ab, dirty)"},
		{"v0.0.0-20260102030405-0123456789ab", "", "", "v0.0.0-20260102030405-0123456789ab (commit 0123456789ab)"},
		{"v1.2.4-0.20260102030405-0123456789ab", "", "", "v1.2.4-0.20260102030405-0123456789ab (commit 0123456789ab)"},
	} {
		info := &debug.BuildInfo{Main: debug.Module{Version: c.version}}
		if c.revision != "" {
			info.Settings = []debug.BuildSetting{
				{Key: "vcs.revision", Value: c.revision}, {Key: "vcs.modified", Value: c.modified},
			}
		}
		if got := recordedBuild(info).String(); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
