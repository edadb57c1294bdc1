package twin

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/arpflux/arpflux/internal/fix"
	"github.com/arpflux/arpflux/internal/list"
	"github.com/arpflux/arpflux/internal/scenario/convert"
)

const scriptTimeout = 5 * time.Minute

// apply runs the script in the twin, and then flushes the prober's neighbours as the script tells peers to.
func (v *verifier) apply(ctx context.Context) (status int, output string, err error) {
	path := scriptPath()
	shell, err := findTools(path, v.Plan)
	if err != nil {
		return 0, "", err
	}
	// When it lowers a setting of "all", the script also writes to the idle ports that the twin left out.
	written := list.Distinct(v.Plan.Settings, func(s fix.Setting) string { return s.Port })
	err = v.lab.Do(v.host.Name, func() error { return addIdlePorts(list.Filter(written, convert.KeepsName)) })
	if err != nil {
		return 0, "", fmt.Errorf("cannot add the idle ports to the twin: %w", err)
	}

	ctx, cancel := context.WithTimeout(ctx, scriptTimeout)
	defer cancel()
	var printed strings.Builder
	cmd := exec.CommandContext(ctx, shell)
	cmd.Env = []string{"PATH=" + strings.Join(path, ":"), "LC_ALL=C"}
	cmd.Stdin = strings.NewReader(v.Script)
	cmd.Stdout = &printed
	cmd.Stderr = &printed
	cmd.WaitDelay = time.Second
	status, err = v.lab.Exec(v.host.Name, cmd)
	if err != nil {
		return 0, "", fmt.Errorf("cannot run the script in the twin: %w", err)
	}
	err = v.lab.Do(v.twin.Prober(), func() error { return flushNeighbors(v.Plan.Flush) })
	return status, printed.String(), err
}

// scriptPath adds the folders of root's PATH, where an ordinary user would not find sysctl and ip.
func scriptPath() []string {
	path := append(filepath.SplitList(os.Getenv("PATH")), "/usr/sbin", "/sbin", "/usr/bin", "/bin")
	return list.Filter(path, filepath.IsAbs)
}

// findTools gives the shell, once it has found every program that the plan's script needs. That
// tells a script that cannot run on this machine from one that is wrong.
func findTools(path []string, plan fix.Plan) (shell string, err error) {
	if len(plan.Settings) > 0 {
		if _, err := findTool(path, "sysctl", "procps"); err != nil {
			return "", err
		}
	}
	if len(plan.Tables) > 0 {
		if _, err := findTool(path, "ip", "iproute2"); err != nil {
			return "", err
		}
	}
	return findTool(path, "sh", "a POSIX shell")
}

func findTool(path []string, name, install string) (string, error) {
	for _, folder := range path {
		if found, err := exec.LookPath(filepath.Join(folder, name)); err == nil {
			return found, nil
		}
	}
	return "", fmt.Errorf("the script needs %s, which this machine lacks: install %s, "+
		"or verify a snapshot on another machine", name, install)
}
