package sim

import (
	"os/exec"
	"testing"

	"golang.org/x/sys/unix"
)

func TestOnlyDevicesOfEndedRunsAreOrphans(t *testing.T) {
	self, err := thisOwner()
	if err != nil {
		t.Fatal(err)
	}
	child := exec.Command("true")
	if err := child.Start(); err != nil {
		t.Fatal(err)
	}
	pid := child.Process.Pid
	for err = unix.EINTR; err == unix.EINTR; { //nolint:errorlint // a bare errno
		err = unix.Waitid(unix.P_PID, pid, &unix.Siginfo{}, unix.WEXITED|unix.WNOWAIT, nil)
	}
	name := func(o owner) string { return (&rxeSet{prefix: o.newPrefix()}).name(12, 3) }
	ended := name(owner{self.pidNamespace, pid})
	if !orphaned(ended, self) {
		t.Errorf("%s: its maker is a zombie", ended)
	}
	_ = child.Wait()
	for device, want := range map[string]bool{
		ended:                                   true,
		name(self):                              false,
		name(owner{self.pidNamespace + 1, pid}): false, // that number may be alive there
		"my_" + ended:                           false,
		ended + "x":                             false,
		"mlx5_0":                                false,
	} {
		if got := orphaned(device, self); got != want {
			t.Errorf("%s: orphaned is %v", device, got)
		}
	}
}

func FuzzOwnerOf(f *testing.F) {
	f.Add("arpflux_effffffc_210_e776f06e_0_0")
	f.Fuzz(func(t *testing.T, device string) {
		o, ours := ownerOf(device)
		if again, _ := ownerOf((&rxeSet{prefix: o.newPrefix()}).name(0, 0)); ours && (again != o || o.pid < 1) {
			t.Errorf("%q gives %+v, then %+v", device, o, again)
		}
	})
}
