package twin

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/arpflux/arpflux/internal/fix"
	"github.com/arpflux/arpflux/sim"
)

const scriptTimeout = 5 * time.Minute

// apply runs the script in the twin host, and then flushes the prober as the script says of peers.
func (t *Twin) apply(ctx context.Context, lab *sim.Lab, trial Trial) (status int, output string, err error) {
	plan, r := trial.Plan, t.hosts[0]
	path := append(filepath.SplitList(os.Getenv("PATH")), "/usr/sbin", "/sbin", "/usr/bin", "/bin")
	path = slices.DeleteFunc(path, func(dir string) bool { return !filepath.IsAbs(dir) })
	sh, err := findTools(path, plan)
	if err != nil {
		return 0, "", err
	}
	// When it lowers "all", the script also writes to the idle ports that the twin left out.
	var missing []string
	for _, s := range plan.Settings {
		if nameable(s.Port) && !slices.Contains(missing, s.Port) {
			missing = append(missing, s.Port)
		}
	}
	if err := lab.Do(r.name, func() error { return addStandIns(missing) }); err != nil {
		return 0, "", fmt.Errorf("cannot add the idle ports to the twin: %w", err)
	}

	ctx, cancel := context.WithTimeout(ctx, scriptTimeout)
	defer cancel()
	var printed strings.Builder
	cmd := exec.CommandContext(ctx, sh)
	cmd.Env = []string{"PATH=" + strings.Join(path, ":"), "LC_ALL=C"}
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = strings.NewReader(trial.Script), &printed, &printed, time.Second
	if status, err = lab.Exec(r.name, cmd); err != nil {
		return 0, "", fmt.Errorf("cannot run the script in the twin: %w", err)
	}
	return status, printed.String(), lab.Do(t.prober, func() error { return forget(plan.Flush) })
}

// findTools tells a script that cannot run on this machine from one that is wrong.
func findTools(path []string, plan fix.Plan) (sh string, err error) {
	find := func(name, from string) (string, error) {
		for _, dir := range path {
			if found, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
				return found, nil
			}
		}
		return "", fmt.Errorf("the script needs %s, which this machine lacks: install %s, or verify a snapshot on another machine", name, from)
	}
	if len(plan.Settings) > 0 {
		if _, err := find("sysctl", "procps"); err != nil {
			return "", err
		}
	}
	if len(plan.Tables) > 0 {
		if _, err := find("ip", "iproute2"); err != nil {
			return "", err
		}
	}
	return find("sh", "a POSIX shell")
}
