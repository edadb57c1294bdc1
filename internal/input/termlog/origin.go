package termlog

import (
	"slices"
	"strings"
)

// origin is who wrote a line of syslog or the journal. It is zero for a line of any other log.
type origin struct {
	host    string
	program string
}

// isDaemon reports whether the line is the system's own message, and so was never on a terminal.
func (o origin) isDaemon() bool {
	switch o.program {
	case "":
		return false
	case "kernel", "sshd", "sudo", "CRON", "audit", "dbus-daemon", "NetworkManager":
		return true
	}
	return strings.HasPrefix(o.program, "systemd")
}

// cutOrigin takes what follows a line's time, and parts it into who wrote it and what.
func cutOrigin(line string) (origin, string) {
	if strings.HasPrefix(line, "stdout F") || strings.HasPrefix(line, "stderr F") { // a container's log file
		return origin{}, strings.TrimPrefix(line[len("stdout F"):], " ")
	}
	if strings.HasPrefix(line, "p=") { // Ansible's log_path: "p=412 u=root n=ansible INFO| "
		fields, text, found := strings.Cut(line, "|")
		if found && strings.Contains(fields, " u=") {
			return origin{}, strings.TrimPrefix(text, " ")
		}
	}
	if text, found := cutTag(line); found {
		return origin{}, text
	}
	return cutSyslog(line)
}

// tags are the levels that a logger puts after the time of ordinary output.
var tags = []string{"INFO", "[INFO]", "DEBUG", "[DEBUG]"}

// cutTag takes off a level such as "INFO", or "cloud-init[412]:".
func cutTag(line string) (text string, found bool) {
	if strings.HasPrefix(line, "cloud-init[") {
		_, text, found = strings.Cut(line, "]:")
		return strings.TrimPrefix(text, " "), found
	}
	for _, tag := range tags {
		if rest, hasTag := strings.CutPrefix(line, tag); hasTag {
			rest = strings.TrimPrefix(strings.TrimPrefix(rest, ":"), " -")
			return strings.TrimPrefix(rest, " "), rest == "" || rest[0] == ' '
		}
	}
	return "", false
}

// cutSyslog parts "gpu07 bash[412]: text".
func cutSyslog(line string) (origin, string) {
	host := line[:nameLength(line)]
	if host == "" || !strings.HasPrefix(line[len(host):], " ") {
		return origin{}, line
	}
	tag := line[len(host)+1:]
	program := tag[:nameLength(tag)]
	rest := tag[len(program):]

	hasPID := strings.HasPrefix(rest, "[")
	if hasPID {
		end := 1
		for end < len(rest) && isDigit(rest[end]) {
			end++
		}
		rest, hasPID = strings.CutPrefix(rest[end:], "]")
	}
	text, hasColon := strings.CutPrefix(rest, ":")
	endsTag := hasColon && (text == "" || text[0] == ' ')
	if program == "" || !endsTag || (!hasPID && !isHostName(host, program)) {
		return origin{}, line
	}
	return origin{host: host, program: program}, strings.TrimPrefix(text, " ")
}

// notHosts begin the words that start lines of output, and have a number as a host's name does.
var notHosts = []string{"inet6", "ipv", "IPv", "mlx", "rxe", "eth", "enp", "ens", "eno", "ib0", "ib1", "ibp", "bond"}

// isHostName tells "gpu07 root: " from the start of some output, such as "Port 1: " or "inet6 addr: ".
func isHostName(first, program string) bool {
	startsFirst := func(start string) bool { return strings.HasPrefix(first, start) }
	if !isLetter(program[0]) || slices.ContainsFunc(notHosts, startsFirst) {
		return false
	}
	isNumbered := isLetter(first[0]) && strings.ContainsAny(first, "0123456789")
	return isNumbered || first == "localhost" || program == "root" || program == "kernel" || program == "arpflux"
}

// inName has the bytes of the name of a host or a program.
var inName = func() (table [256]bool) {
	for b := range table {
		table[b] = isLetter(byte(b)) || isDigit(byte(b)) || strings.IndexByte("._-/", byte(b)) >= 0
	}
	return table
}()

// nameLength measures the name that text starts with.
func nameLength(text string) int {
	length := 0
	for length < len(text) && inName[text[length]] {
		length++
	}
	return length
}
