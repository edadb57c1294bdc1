package ns

import (
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"
)

// signalStatus is what a shell adds to the number of the signal that ended a command.
const signalStatus = 128

// forwardedSignals are passed on to a command that the user attends.
var forwardedSignals = []os.Signal{unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGHUP, unix.SIGUSR1, unix.SIGUSR2}

// Run runs cmd inside n with a fresh sysfs, passes signals on to it, and returns its status as a shell would.
// Processes that it leaves in n are killed, since they would keep n alive.
func (n *Net) Run(cmd *exec.Cmd) (status int, err error) {
	defer KillAll(n)
	return n.Visit(cmd)
}

// Visit is Run, but it leaves the other processes in n alone.
func (n *Net) Visit(cmd *exec.Cmd) (status int, err error) {
	err = n.asHost(func() error {
		status, err = supervise(cmd)
		return err
	})
	return status, err
}

// Await is Visit for a command that nobody attends, and so gets no signals. It calls started once cmd runs. The command
// leads a session, and cancelling it kills its whole process group.
func (n *Net) Await(cmd *exec.Cmd, started func()) (status int, err error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: unix.SIGKILL}
	cmd.Cancel = func() error { return unix.Kill(-cmd.Process.Pid, unix.SIGKILL) }
	err = n.asHost(func() error {
		if err := cmd.Start(); err != nil {
			return err
		}
		started()
		status, err = shellStatus(cmd, cmd.Wait())
		return err
	})
	return status, err
}

// asHost is DoWithSysfs, with the host name that n was published under.
func (n *Net) asHost(f func() error) error {
	return n.DoWithSysfs(func() error {
		if n.uts != nil {
			if err := enterUTS(n.uts); err != nil {
				return err
			}
		}
		return f()
	})
}

// shellStatus turns the end of cmd into a shell's $?. It returns waitErr only if cmd has no status at all.
func shellStatus(cmd *exec.Cmd, waitErr error) (int, error) {
	if cmd.ProcessState == nil {
		return 0, waitErr
	}
	if status, ok := cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return signalStatus + int(status.Signal()), nil
	}
	return cmd.ProcessState.ExitCode(), nil
}

// supervise runs cmd and passes signals on to it. It needs a locked thread, because the child dies when the thread
// that started it does.
func supervise(cmd *exec.Cmd) (int, error) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Pdeathsig = unix.SIGKILL

	signals := make(chan os.Signal, 8)
	for _, s := range forwardedSignals {
		// An ignored signal, as under nohup, must stay ignored for the child.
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
				_ = cmd.Process.Signal(s) // This fails only if the child has just ended.
			}
		case err := <-done:
			return shellStatus(cmd, err)
		}
	}
}

// fromKeyboard guesses whether the terminal sent s to the whole process group. The child then has it already, and many
// programs take a second Ctrl-C as an order not to clean up.
func fromKeyboard(s os.Signal) bool {
	if s != unix.SIGINT && s != unix.SIGQUIT {
		return false
	}
	foreground, err := unix.IoctlGetUint32(unix.Stdin, unix.TIOCGPGRP)
	return err == nil && int(foreground) == unix.Getpgrp()
}
