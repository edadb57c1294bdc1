package sim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"sync"

	"github.com/arpflux/arpflux/evidence"
	reader "github.com/arpflux/arpflux/internal/host"
	"github.com/arpflux/arpflux/internal/host/ns"
	"github.com/arpflux/arpflux/internal/words/suggest"
)

// Lab is a built Scenario. It touches nothing in the caller's network namespace, and ends with
// the process at the latest.
type Lab struct {
	names  []string
	nets   []*ns.Net // of each host, in the order of names
	fabric *ns.Net
	held   []io.Closer // in the order of their making
	// roster is made when the first command needs it.
	roster     func() (*ns.Roster, error)
	background *jobs
}

// Build makes the lab. When it returns, every port that is up passes traffic and every RDMA host answers CM.
func Build(ctx context.Context, s *Scenario, o Options) (*Lab, error) {
	if len(s.hosts) == 0 {
		return nil, errors.New("the scenario is empty: make it with Load or Parse")
	}
	if o.RDMA != Emulated && o.RDMA != RXE {
		return nil, fmt.Errorf("unknown %v: use sim.Emulated or sim.RXE", o.RDMA)
	}
	l := &Lab{names: s.Hosts(), background: &jobs{}}
	l.roster = sync.OnceValues(func() (*ns.Roster, error) {
		roster, err := ns.Publish(l.names, l.nets)
		if err != nil {
			return nil, fmt.Errorf("cannot prepare the lab for commands: %w", err)
		}
		l.held = append(l.held, roster)
		return roster, nil
	})
	if err := l.build(ctx, s, o); err != nil {
		return nil, errors.Join(err, l.Close())
	}
	return l, nil
}

// Close takes the lab down, and kills every process that is still in it.
func (l *Lab) Close() error {
	ns.KillAll(l.nets...) // first, since an open RDMA device cannot be removed
	l.background.wait()
	var err error
	for _, c := range slices.Backward(l.held) {
		err = errors.Join(err, c.Close())
	}
	*l = Lab{}
	return err
}

// Do calls f on a thread inside a host; "" is the prober. Sockets that f opens stay in the host,
// but goroutines that it starts are outside the lab, and /sys shows the outer machine.
func (l *Lab) Do(host string, f func() error) error {
	n, err := l.net(host)
	if err != nil {
		return err
	}
	return n.Do(f)
}

// Exec runs cmd in a host, with the /sys and name of that host; "" is the prober. It passes signals
// on, and returns the status as a shell would. When cmd ends, every process still in the host is killed.
// Until then, cmd can reach the other hosts with 'arpflux sim on'.
func (l *Lab) Exec(host string, cmd *exec.Cmd) (status int, err error) {
	n, err := l.net(host)
	if err != nil {
		return 0, err
	}
	roster, err := l.roster()
	if err != nil {
		return 0, err
	}
	cmd.Env = append(cmd.Environ(), roster.Env)
	return n.Run(cmd)
}

// Snapshot reads a host as 'arpflux snapshot' would there; "" is the prober.
func (l *Lab) Snapshot(host string) (h evidence.Host, err error) {
	n, err := l.net(host)
	if err != nil {
		return h, err
	}
	err = n.DoWithSysfs(func() (err error) {
		h, err = reader.Read(reader.Options{Name: cmp.Or(host, l.names[0])})
		return err
	})
	return h, err
}

func (l *Lab) net(host string) (*ns.Net, error) {
	if len(l.nets) == 0 {
		return nil, errors.New("the lab is closed")
	}
	if host == "" {
		return l.nets[0], nil
	}
	i := slices.Index(l.names, host)
	if i < 0 {
		return nil, fmt.Errorf("the scenario has no host %q: %s", host, suggest.Hint(host, l.names))
	}
	return l.nets[i], nil
}
