package ns

import (
	"os"
	"strconv"

	"github.com/vishvananda/netns"
)

// identity tells namespaces apart: two files are one namespace if their identities are equal. The kernel reuses an
// identity once its namespace has gone, so one means something only while the namespace is held.
type identity string

func identityOf(namespace *os.File) identity {
	return identity(handleOf(namespace).UniqueId())
}

// handleOf borrows the descriptor of a namespace's file. The handle must not be closed.
func handleOf(namespace *os.File) netns.NsHandle {
	return netns.NsHandle(namespace.Fd())
}

// processIdentity identifies the namespace of one kind, such as "net", that a process is in. It fails if the process
// has ended, or is not ours to look at.
func processIdentity(pid int, kind string) (identity, error) {
	handle, err := netns.GetFromPath("/proc/" + strconv.Itoa(pid) + "/ns/" + kind)
	if err != nil {
		return "", err
	}
	defer handle.Close()
	return identity(handle.UniqueId()), nil
}

// processIDs lists the processes that /proc shows.
func processIDs() []int {
	var pids []int
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}
