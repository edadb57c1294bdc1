package paste

import (
	"path"
	"strconv"
	"strings"

	"github.com/arpflux/arpflux/internal/input/paste/line"
)

type prompt struct {
	host    string // empty if it shows none
	command string
}

const (
	hostPattern = `([A-Za-z0-9][\w.-]{0,62})`
	lead        = `^(?:\([\w. /:-]+\) ?|\[[\d:. /-]+\] ?|\d\d:\d\d(?::\d\d)? |[┌╭]─*)*`
)

var (
	userPrompt = line.Pattern(lead + `[\[(<{]?(?:[\d:]+ )?[\w.\\!*-]+(?: [\w!]+)?[@㉿]` + hostPattern +
		`(?:[ :\])][^$#%<>@]{0,120}?)?(?:[$#] ?|[%>❯»](?: |$))(.*)$`)
	// The first line of a prompt that takes two.
	upperPrompt = line.Pattern(lead + `[\[(]?[\w.-]+[@㉿]` + hostPattern + `(?:[ :]+|\)-\[|\] ?\[?)[~/]\S*(?: \(\S+\))?$`)
	// Without a user, a directory shows that it is a prompt.
	dirPrompt  = line.Pattern(lead + `\[?` + hostPattern + `(?:: ?| )(?:~|/)[^\s$#%>:]*\]?(?: \w+)? ?(?:[$#] ?|[%>](?: |$))(.*)$`)
	weakPrompt = line.Pattern(lead + `[\[<]?` + hostPattern + `(?:(?:[ :][^\s$#%>\]]+)?\] ?[$#%>]|(?::\S+)? ?[$#%>]|:[~/][^\s:]*:) ?(.+)$`)
	// Mail archives take user@host for an address, and spell it out or hide it.
	spelledPrompt = line.Pattern(`^(\[[\w.-]+|[\w.-]+) (?:at|\(\)) ([\w.-]+(?::[~/]| [^\s\]]+\] ?[$#%]).*)$`)
	hiddenPrompt  = line.Pattern(`^\[?(?:\[email protected\]|[\w.*-]+@(?:[xX]{3,}|\.{3}|\*+))(?::[~/][^\s$#]*| [^\s\]]+\]) ?[$#] ?(.*)$`)
	barePrompt    = line.Pattern(`^(?:[└╰]─*|\[?[~/]\S*? ?|\([\w.-]+\) )?(?:([$❯])|[#%+>]|➜ +\S+) ?(.*)$`)
)

var programs = set(`ip ifconfig route netstat arp arping arp-scan tcpdump tshark sysctl cat grep egrep echo tail head more less for
	ibstat ibstatus ibv_devinfo ibv_devices ibdev2netdev show_gids show_gids.sh rdma rping ucmatose udaddy ib_acme rdma_bw rdma_lat ping ping6 ssh pdsh clush srun
	ansible pssh parallel-ssh kubectl oc docker podman nsenter hostname uname dmesg ethtool mpirun mpiexec lspci ls dapltest dtest exit
	ifup ifdown nmcli netplan systemctl service reboot journalctl sed awk find ofed_info qperf ucx_info fi_info`)

func set(words string) map[string]bool {
	m := map[string]bool{}
	for w := range strings.FieldsSeq(words) {
		m[w] = true
	}
	return m
}

func isCommand(text string) bool {
	first, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimSpace(text), "sudo "), " ")
	name := path.Base(first)
	return programs[name] || strings.HasPrefix(first, "./") || strings.HasPrefix(name, "ib_") || strings.HasPrefix(name, "ibv_")
}

// parsePrompt reads a prompt and its command. Shapes that prose has too need a known command.
func parsePrompt(s string) (prompt, bool) {
	head := s[:min(len(s), 200)]
	if len(s) > sniffLen {
		return prompt{}, false
	}
	if strings.ContainsAny(head, "$#%") {
		if m := hiddenPrompt().FindStringSubmatch(s); m != nil {
			return prompt{command: strings.TrimSpace(m[1])}, true
		}
		if m := spelledPrompt().FindStringSubmatch(s); m != nil {
			s, head = m[1]+"@"+m[2], "@"
		}
	}
	if strings.Contains(head, "@") || strings.Contains(head, "㉿") {
		if m := userPrompt().FindStringSubmatch(s); m != nil && !strings.HasPrefix(s, "<") {
			return prompt{shortName(m[1]), strings.TrimSpace(m[2])}, true
		}
		if m := upperPrompt().FindStringSubmatch(s); m != nil {
			return prompt{host: shortName(m[1])}, true
		}
	}
	if !mayPrompt(head) {
		return prompt{}, false
	}
	if m := dirPrompt().FindStringSubmatch(s); m != nil {
		return prompt{shortName(m[1]), strings.TrimSpace(m[2])}, true
	}
	if m := barePrompt().FindStringSubmatch(s); m != nil && (isCommand(m[2]) || m[1] != "" && strings.Contains(s, m[1]+" ") || s == "$") {
		return prompt{command: strings.TrimSpace(m[2])}, true
	}
	if m := weakPrompt().FindStringSubmatch(s); m != nil && isCommand(m[2]) {
		if name, _, _ := strings.Cut(m[1], "-"); name == "bash" || name == "sh" || name == "root" || isCommand(m[1]) {
			return prompt{command: strings.TrimSpace(m[2])}, !isCommand(m[1])
		}
		return prompt{shortName(m[1]), strings.TrimSpace(m[2])}, true
	}
	return prompt{}, false
}

// mayPrompt spares most lines of a log the patterns: a prompt ends within a few words.
func mayPrompt(s string) bool {
	for i, spaces := 0, 0; i < len(s) && spaces < 5; i++ {
		switch s[i] {
		case '$', '#', '%', '>', 0xe2:
			return true
		case '/', '~':
			if spaces == 0 && i > 0 && s[i-1] == ':' {
				return true
			}
		case ' ':
			spaces++
		}
	}
	return false
}

// shortName drops the domain, which some prompts and prefixes show and others do not.
func shortName(host string) string {
	if name, _, _ := strings.Cut(host, "."); !isNumber(name) && name != "" {
		return name
	}
	return host
}

func isNumber(s string) bool {
	for i := range len(s) {
		if s[i] < '0' || s[i] > '9' {
			return false
		}
	}
	return s != ""
}

func hasDigit(s string) bool { return strings.ContainsAny(s, "0123456789") }

var (
	hostName = line.Pattern(`^` + hostPattern + `$`)
	nodeSet  = line.Pattern(`^((?:[\w.-]+(?:\[[\d,-]+\][\w.-]*)?,?)+)(?: \(\d+\))?$`)
	nodePart = line.Pattern(`([\w.-]+)(?:\[([\d,-]+)\]([\w.-]*))?`)
	// Ansible and parallel-ssh.
	resultHeader = line.Pattern(`^(?:` + hostPattern + ` \| (?:CHANGED|SUCCESS) \| rc=0 >>|\[\d+\] [\d:]+ \[SUCCESS\] (?:\w+@)?` + hostPattern + `)$`)
)

const maxNodes = 1024

// expand lists a set of nodes such as gpu[01-03,07],login1.
func expand(nodes string) []string {
	var names []string
	for _, m := range nodePart().FindAllStringSubmatch(nodes, maxNodes) {
		if m[2] == "" {
			names = append(names, shortName(m[1]))
			continue
		}
		for span := range strings.SplitSeq(m[2], ",") {
			from, to, _ := strings.Cut(span, "-")
			low, _ := strconv.ParseUint(from, 10, 31)
			high, _ := strconv.ParseUint(to, 10, 31)
			for n := low; n <= max(low, high) && len(names) < maxNodes; n++ {
				digits := strconv.FormatUint(n, 10)
				names = append(names, shortName(m[1]+strings.Repeat("0", max(0, len(from)-len(digits)))+digits+m[3]))
			}
		}
	}
	return names
}
