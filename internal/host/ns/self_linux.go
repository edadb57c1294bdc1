package ns

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// OfferSelf puts this program on its children's PATH under name, wherever it is and whatever its
// file is called. If it cannot, it adds the program's own folder, last so as to hide nothing.
func OfferSelf(name string) {
	program, err := os.Executable()
	if err != nil {
		return
	}
	path := cmp.Or(os.Getenv("PATH"), "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin")
	if dir, err := privateFolder(); err == nil && os.Symlink(program, dir+"/"+name) == nil {
		path = dir + ":" + path
	} else {
		path += ":" + filepath.Dir(program)
	}
	_ = os.Setenv("PATH", path)
}

// privateFolder makes a tmpfs that is mounted nowhere, and so ends with this process.
func privateFolder() (path string, err error) {
	self, err := os.Readlink("/proc/self")
	if err != nil {
		return "", err
	}
	err = onThread(func() error {
		if err := unix.Unshare(unix.CLONE_NEWNS); err != nil { // one that a user namespace owns
			return err
		}
		fs, err := unix.Fsopen("tmpfs", unix.FSOPEN_CLOEXEC)
		if err != nil {
			return err
		}
		defer unix.Close(fs)
		if err := errors.Join(unix.FsconfigSetString(fs, "mode", "755"), unix.FsconfigCreate(fs)); err != nil {
			return err
		}
		root, err := unix.Fsmount(fs, unix.FSMOUNT_CLOEXEC, 0)
		path = fmt.Sprintf("/proc/%s/fd/%d", self, root)
		return err
	})
	return path, err
}
