package sim

import (
	"errors"
	"os/exec"
	"testing"

	"golang.org/x/sys/unix"
)

// awaitZombie waits for a child to end, and leaves it unreaped.
func awaitZombie(pid int) {
	for {
		err := unix.Waitid(unix.P_PID, pid, &unix.Siginfo{}, unix.WEXITED|unix.WNOWAIT, nil)
		if !errors.Is(err, unix.EINTR) {
			return
		}
	}
}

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
	awaitZombie(pid)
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
		if !ours {
			return
		}
		devices := &rxeSet{prefix: o.newPrefix()}
		again, _ := ownerOf(devices.name(0, 0))
		if again != o || o.pid < 1 {
			t.Errorf("%q gives %+v, then %+v", device, o, again)
		}
	})
}
