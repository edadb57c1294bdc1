package ns

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

const defaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// OfferSelf puts this program on its children's PATH under name, wherever it is and whatever its file is called. If it
// cannot, it adds the program's own folder, last so as to hide nothing.
func OfferSelf(name string) {
	program, err := os.Executable()
	if err != nil {
		return
	}
	dir, err := privateFolder()
	if err == nil {
		err = os.Symlink(program, dir+"/"+name)
	}
	path := cmp.Or(os.Getenv("PATH"), defaultPath)
	if err == nil {
		path = dir + ":" + path
	} else {
		path += ":" + filepath.Dir(program)
	}
	_ = os.Setenv("PATH", path)
}

// privateFolder makes a tmpfs that is mounted nowhere, and so ends with this process. It returns a path to it.
func privateFolder() (string, error) {
	descriptors, err := descriptorFolder()
	if err != nil {
		return "", err
	}
	var root int
	err = onThread(func() error {
		// Making a file system needs a mount namespace that our own user namespace owns.
		if err := unshareMounts(); err != nil {
			return err
		}
		config, err := unix.Fsopen("tmpfs", unix.FSOPEN_CLOEXEC)
		if err != nil {
			return err
		}
		defer unix.Close(config)
		if err := errors.Join(unix.FsconfigSetString(config, "mode", "755"), unix.FsconfigCreate(config)); err != nil {
			return err
		}
		root, err = unix.Fsmount(config, unix.FSMOUNT_CLOEXEC, 0)
		return err
	})
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("%s/%d", descriptors, root), nil
}

// descriptorFolder is where other processes find the open files of this one. It asks /proc for our number, which is
// not os.Getpid if /proc belongs to another PID namespace.
func descriptorFolder() (string, error) {
	pid, err := os.Readlink("/proc/self")
	return "/proc/" + pid + "/fd", err
}
