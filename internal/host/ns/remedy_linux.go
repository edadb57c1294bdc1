package ns

import (
	"errors"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// readSetting gives the text of a file under /proc, or "" if there is none.
func readSetting(path string) string {
	content, _ := os.ReadFile("/proc/" + path)
	return strings.TrimSpace(string(content))
}

// userRemedy names what forbids user namespaces, and how to lift it.
func userRemedy(read func(path string) string) string {
	const sudoOrAllow = "Run this with sudo, or allow them: sudo sysctl -w "
	switch {
	case read("sys/user/max_user_namespaces") == "0":
		return "User namespaces are switched off. " + sudoOrAllow + "user.max_user_namespaces=15000"
	case read("sys/kernel/unprivileged_userns_clone") == "0":
		return "User namespaces are kept for root. " + sudoOrAllow + "kernel.unprivileged_userns_clone=1"
	case read("sys/kernel/apparmor_restrict_unprivileged_userns") == "1":
		return "AppArmor restricts user namespaces. " + sudoOrAllow + "kernel.apparmor_restrict_unprivileged_userns=0"
	case strings.Contains(read("self/status"), "Seccomp:\t2"):
		return "A seccomp filter is in force, and those of containers forbid user namespaces. Run this " +
			"outside the container, or start it with --privileged"
	}
	return "Run this with sudo, outside any chroot. In a container, start the container with --privileged"
}

// netRemedy says what to do when making a network namespace fails with err.
func netRemedy(err error) string {
	switch {
	case errors.Is(err, unix.ENOSPC):
		return "The limit is reached. Raise it: sudo sysctl -w user.max_net_namespaces=15000"
	case errors.Is(err, unix.EPERM):
		return "That needs root or a user namespace; a Go program gets one by calling simtest.Enter first"
	}
	return "The kernel needs CONFIG_NET_NS and free memory"
}
