package packaging_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/arpflux/arpflux/internal/testlab"
)

func TestVersionFollowsTheRepository(t *testing.T) {
	testlab.Tool(t, "git")
	dir := t.TempDir()
	if err := os.CopyFS(dir+"/packaging", os.DirFS(".")); err != nil {
		t.Fatal(err)
	}
	sh := func(script string) string {
		cmd := exec.Command("sh", "-ec", script)
		cmd.Dir = dir
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_COMMITTER_DATE=2026-01-02T03:04:05Z"}
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s: %v: %s", script, err, out)
		}
		return strings.TrimSpace(string(out))
	}
	// If this tree came from git archive, the script holds a commit already.
	sh(`sed -i "s/^archived=.*/archived='\$Format:%H %ct\$'/" packaging/version`)
	if got := sh("packaging/version"); got != "0.0.0+unknown" {
		t.Errorf("without git: %s", got)
	}
	sh("git init -q; git config user.name test; git config user.email test@example.org; git add .; git commit -qm one")
	for _, c := range []struct{ change, want string }{
		{":", "0.0.0+git20260102030405.HEAD"},
		{"git archive --prefix=copy/ HEAD | tar -x; cd copy", "0.0.0+git20260102030405.HEAD"},
		{":", "0.0.0+git20260102030405.HEAD.dirty"},
		{"cp packaging/version copy/packaging; cd copy", "0.0.0+unknown"},
		{"rm -r copy; git tag v1.2.0-rc.1", "1.2.0~rc.1"},
		{"git commit -qm two --allow-empty", "1.2.0~rc.1+git20260102030405.HEAD"},
		{"git tag v1.2.0", "1.2.0"},
		{"touch new", "1.2.0+git20260102030405.HEAD.dirty"},
	} {
		got := sh(c.change + "; packaging/version")
		if want := strings.Replace(c.want, "HEAD", sh("git rev-parse HEAD")[:7], 1); got != want {
			t.Errorf("after %q: got %s, want %s", c.change, got, want)
		}
	}
}
