package ns

import (
	"os"
	"strconv"
)

// KillAll kills every other process that is in one of nets. It also kills one that began there and has made itself a
// network namespace, as a pod does: that process is still in the host's UTS namespace.
func KillAll(nets ...*Net) {
	killIn(filesOf(nets))
}

// filesOf lists the network and UTS namespaces of nets.
func filesOf(nets []*Net) []*os.File {
	var files []*os.File
	for _, n := range nets {
		files = append(files, n.file)
		if n.uts != nil {
			files = append(files, n.uts)
		}
	}
	return files
}

// killIn kills every other process that is in one of these network or UTS namespaces.
func killIn(namespaces []*os.File) {
	self, _ := os.Readlink("/proc/self")
	if self != strconv.Itoa(os.Getpid()) {
		return // This /proc numbers the processes of another PID namespace.
	}
	set := namespaceSet{}
	for _, namespace := range namespaces {
		set[identityOf(namespace)] = true
	}
	done := map[int]bool{os.Getpid(): true}
	// A process may fork while we look, so the search ends only with a pass that kills nothing.
	for again := true; again; {
		again = false
		for _, pid := range processIDs() {
			if !done[pid] && set.killIfInside(pid) {
				done[pid] = true
				again = true
			}
		}
	}
}

// namespaceSet holds network and UTS namespaces.
type namespaceSet map[identity]bool

// holds reports whether the process is in one of the namespaces.
func (s namespaceSet) holds(pid int) bool {
	for _, kind := range []string{"net", "uts"} {
		if id, err := processIdentity(pid, kind); err == nil && s[id] {
			return true
		}
	}
	return false
}

// killIfInside reports whether it killed the process.
func (s namespaceSet) killIfInside(pid int) bool {
	if !s.holds(pid) {
		return false
	}
	process, err := os.FindProcess(pid)
	if err != nil {
		return false
	}
	defer func() { _ = process.Release() }()
	// The handle pins the process, so a second look rules out a number that was reused meanwhile.
	return s.holds(pid) && process.Kill() == nil
}
