package ns

import (
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// Run runs cmd inside n with a fresh sysfs, passes signals on to it, and returns its status as
// a shell would. Processes that it leaves in n are killed, since they would keep n alive.
func (n *Net) Run(cmd *exec.Cmd) (status int, err error) {
	defer KillAll(n)
	return n.Visit(cmd)
}

// Visit is Run, but it leaves the other processes in n alone.
func (n *Net) Visit(cmd *exec.Cmd) (status int, err error) {
	err = n.asHost(func() (err error) {
		status, err = supervise(cmd)
		return err
	})
	return status, err
}

// Await is Visit for a command that nobody attends. It gets no signals, calls started once cmd
// runs, and makes cmd lead a session, all of whose first process group a cancelled cmd kills.
func (n *Net) Await(cmd *exec.Cmd, started func()) (status int, err error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: unix.SIGKILL}
	cmd.Cancel = func() error { return unix.Kill(-cmd.Process.Pid, unix.SIGKILL) }
	err = n.asHost(func() (err error) {
		if err := cmd.Start(); err != nil {
			return err
		}
		started()
		status, err = statusOf(cmd, cmd.Wait())
		return err
	})
	return status, err
}

func (n *Net) asHost(f func() error) error {
	return n.DoWithSysfs(func() error {
		if n.uts != nil {
			if err := unix.Setns(int(n.uts.Fd()), unix.CLONE_NEWUTS); err != nil {
				return fmt.Errorf("cannot take the host's name: %w", err)
			}
		}
		return f()
	})
}

func statusOf(cmd *exec.Cmd, waited error) (int, error) {
	if cmd.ProcessState == nil {
		return 0, waited
	}
	if ws, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && ws.Signaled() {
		return 128 + int(ws.Signal()), nil
	}
	return cmd.ProcessState.ExitCode(), nil
}

// supervise needs a locked thread: the child dies when the thread that started it does.
func supervise(cmd *exec.Cmd) (int, error) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Pdeathsig = unix.SIGKILL

	signals := make(chan os.Signal, 8)
	for _, s := range []os.Signal{unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGHUP, unix.SIGUSR1, unix.SIGUSR2} {
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	defer signal.Stop(signals)
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	done := make(chan error, 1)
	go func() { done <- cmd.Wait() }()
	for {
		select {
		case s := <-signals:
			if !fromKeyboard(s) {
				_ = cmd.Process.Signal(s) // fails only if it has just ended
			}
		case err := <-done:
			return statusOf(cmd, err)
		}
	}
}

// fromKeyboard guesses whether the terminal sent s to the whole process group. The child then
// has it already, and many programs take a second Ctrl-C as an order not to clean up.
func fromKeyboard(s os.Signal) bool {
	if s != unix.SIGINT && s != unix.SIGQUIT {
		return false
	}
	foreground, err := unix.IoctlGetUint32(unix.Stdin, unix.TIOCGPGRP)
	return err == nil && int(foreground) == unix.Getpgrp()
}

// KillAll kills every other process that is in one of nets, or that began there and has made
// itself a network namespace, as a pod does.
func KillAll(nets ...*Net) { killIn(filesOf(nets)) }

func filesOf(nets []*Net) (files []*os.File) {
	for _, n := range nets {
		if files = append(files, n.file); n.uts != nil {
			files = append(files, n.uts)
		}
	}
	return files
}

func killIn(namespaces []*os.File) {
	type identity struct{ dev, ino uint64 }
	doomed := map[identity]bool{}
	var stat unix.Stat_t
	for _, f := range namespaces {
		if unix.Fstat(int(f.Fd()), &stat) == nil {
			doomed[identity{uint64(stat.Dev), stat.Ino}] = true // Dev is narrower on MIPS
		}
	}
	among := func(path string) bool {
		return unix.Stat(path, &stat) == nil && doomed[identity{uint64(stat.Dev), stat.Ino}]
	}
	inside := func(pid string) bool { return among("/proc/"+pid+"/ns/net") || among("/proc/"+pid+"/ns/uts") }
	if me, _ := os.Readlink("/proc/self"); me != strconv.Itoa(os.Getpid()) {
		return // this /proc numbers the processes of another PID namespace
	}
	killed := map[int]bool{os.Getpid(): true}
	for again := true; again; { // one may fork while we look
		again = false
		entries, _ := os.ReadDir("/proc")
		for _, e := range entries {
			pid, err := strconv.Atoi(e.Name())
			if err != nil || killed[pid] || !inside(e.Name()) {
				continue
			}
			// The handle pins the process, so a second look rules out a reused number.
			if p, err := os.FindProcess(pid); err == nil {
				if inside(e.Name()) && p.Kill() == nil {
					killed[pid], again = true, true
				}
				_ = p.Release()
			}
		}
	}
}
