package paste

import (
	"path"
	"slices"
	"strings"
)

// kind is what a listing is of.
type kind uint8

const (
	kindNone kind = iota
	kindPorts
	kindRoutes
	kindRules
	kindNeighbors
	kindSettings
	kindRDMA
	kindEndpoints
	kindProviders
	kinds
)

// command is one of those typed at a prompt, as far as it says what its output means.
type command struct {
	kind     kind
	words    []string
	filtered bool   // its output is only a part of the list
	changes  bool   // it alters the list
	ipv6     bool   // it shows no IPv4
	links    bool   // it shows no addresses
	proxy    bool   // ip neigh show proxy
	lookup   bool   // ip route get
	table    string // of ip route; "?" if the output is no table
	dev      string // that ip leaves out of each line
	file     string // that it prints
}

// typed is a whole command line.
type typed struct {
	commands []*command
	remote   string // the host that ssh ran it on
	space    string // the namespace or container
	fanOut   bool   // every line of its output has a host in front
	folded   bool   // or each host's output has a header
}

var separators = strings.NewReplacer("&&", ";", "||", ";", `"`, " ", "'", " ", "|", " | ", ">", " > ")

func parseTyped(text string) typed {
	var t typed
	for part := range strings.SplitSeq(separators.Replace(strings.ReplaceAll(text, "2>/dev/null", "")), ";") {
		if w := t.unwrap(strings.Fields(part)); len(w) > 0 && len(t.commands) < 32 {
			t.commands = append(t.commands, parseCommand(w))
		}
	}
	if t.folded = t.folded || strings.Contains(text, "dshbak") || strings.Contains(text, "clubak"); t.folded {
		t.fanOut = false
	}
	return t
}

// operand skips options, of which those in valued take a value.
func operand(w []string, valued string) (name string, rest []string) {
	for i := 0; i < len(w); i++ {
		switch {
		case !strings.HasPrefix(w[i], "-"):
			return w[i], w[i+1:]
		case len(w[i]) == 2 && strings.Contains(valued, w[i][1:]):
			i++
		}
	}
	return "", nil
}

// unwrap takes off the programs that only run another.
func (t *typed) unwrap(w []string) []string {
	for len(w) > 0 {
		switch name := path.Base(w[0]); {
		case name == "sudo", name == "do", name == "time", name == "sh", name == "bash", strings.HasPrefix(w[0], "-"):
			w = w[1:]
		case name == "ssh":
			t.remote, w = operand(w[1:], "plioJFLRDbc")
			t.remote = shortName(t.remote[strings.LastIndex(t.remote, "@")+1:])
		case name == "ip" && len(w) > 3 && (w[1] == "netns" && w[2] == "exec"):
			t.space, w = w[3], w[4:]
		case name == "ip" && len(w) > 3 && (w[1] == "-n" || w[1] == "-netns"):
			t.space, w = w[2], append([]string{"ip"}, w[3:]...)
		case slices.Contains([]string{"kubectl", "oc", "docker", "podman"}, name) && slices.Contains(w, "exec"):
			t.space, w = operand(w[slices.Index(w, "exec")+1:], "ncue")
			w = toProgram(w)
		case name == "nsenter":
			rest := toProgram(w[1:])
			t.space, w = strings.Join(w[:len(w)-len(rest)], " "), rest
		case slices.Contains([]string{"pdsh", "clush", "srun", "ansible", "pssh", "parallel-ssh"}, name):
			rest := toProgram(w[1:])
			t.fanOut = true
			t.folded = name == "clush" && slices.ContainsFunc(w[:len(w)-len(rest)], func(o string) bool {
				return o[0] == '-' && len(o) < 5 && strings.ContainsAny(o, "bB") && !strings.Contains(o, "L")
			})
			w = rest
		default:
			return w
		}
	}
	return nil
}

func toProgram(w []string) []string {
	if i := slices.IndexFunc(w, isCommand); i >= 0 {
		return w[i:]
	}
	return nil
}

func parseCommand(w []string) *command {
	c := &command{words: w}
	if i := slices.Index(w, "|"); i > 0 {
		for j, word := range w[:len(w)-1] {
			if word == "|" && !slices.Contains([]string{"cat", "less", "more", "tee", "column", "dshbak", "clubak"}, w[j+1]) {
				c.filtered = true
			}
		}
		c.filtered = c.filtered && !slices.Equal(w[i:], []string{"|", "jq"}) && !slices.Equal(w[i:], []string{"|", "jq", "."})
		w = w[:i]
	}
	name := path.Base(w[0])
	args := slices.DeleteFunc(slices.Clone(w[1:]), func(a string) bool { return a[0] == '-' })
	c.ipv6 = slices.Contains(w, "-6") || slices.Contains(w, "inet6")
	switch name {
	case "ip":
		c.ip(slices.DeleteFunc(args, func(a string) bool { return a == "inet" || a == "inet6" }))
	case "ifconfig":
		c.kind, c.filtered, c.changes = kindPorts, c.filtered || len(args) > 0, len(args) > 1
	case "route", "netstat":
		c.kind, c.changes = kindRoutes, name == "route" && (slices.Contains(args, "add") || slices.Contains(args, "del"))
	case "arp":
		c.kind, c.filtered = kindNeighbors, c.filtered || len(args) > 0
	case "ibstat", "ibstatus", "ibv_devinfo", "ibdev2netdev", "show_gids", "show_gids.sh":
		c.kind, c.filtered = kindRDMA, c.filtered || len(args) > 0
	case "rdma":
		c.kind, c.filtered = kindRDMA, c.filtered || len(args) > 2
	case "sysctl":
		c.kind = kindSettings
		c.changes = slices.ContainsFunc(w, func(a string) bool { return strings.Contains(a, "=") || a == "-p" || a == "--system" })
	case "echo":
		if strings.Contains(strings.Join(c.words, " "), "/proc/sys/") {
			c.kind, c.changes = kindSettings, slices.Contains(c.words, ">") || slices.Contains(c.words, "tee")
		}
	case "cat", "grep", "egrep", "tail", "head", "less", "more", "vi", "vim", "nano":
		if len(args) == 0 {
			break
		}
		switch all := strings.Join(args, " "); {
		case strings.Contains(all, "/proc/sys"):
			c.kind = kindSettings
		case strings.Contains(all, "/proc/net/arp"):
			c.kind, c.filtered = kindNeighbors, c.filtered || name != "cat"
		case strings.Contains(all, "acm_addr"):
			c.kind = kindEndpoints
		case strings.Contains(all, "sysctl") || strings.HasSuffix(all, ".conf"):
			c.kind, c.file = kindSettings, args[len(args)-1]
		}
	}
	return c
}

func (c *command) ip(args []string) {
	if len(args) == 0 {
		return
	}
	switch object := args[0]; {
	case abbreviates(object, "address"):
		c.kind = kindPorts
	case abbreviates(object, "link"):
		c.kind, c.links = kindPorts, true
	case abbreviates(object, "route"):
		c.kind = kindRoutes
	case abbreviates(object, "rule"):
		c.kind = kindRules
	case abbreviates(object, "neighbour"), object == "neighbor":
		c.kind = kindNeighbors
	}
	if args = args[1:]; len(args) == 0 {
		return
	}
	switch verb := args[0]; {
	case verb == "set":
		c.changes = true
	case abbreviates(verb, "show"), abbreviates(verb, "list"), verb == "ls", verb == "lst":
	case abbreviates(verb, "get"):
		// With more than a destination, the answer may come from any table.
		if c.filtered, c.lookup = true, len(args) == 2; !c.lookup {
			c.table = "?"
		}
		return
	default:
		c.changes = true
	}
	for i := 1; i < len(args); i++ {
		switch last := i == len(args)-1; {
		case c.kind == kindRoutes && (abbreviates(args[i], "table") || args[i] == "vrf"):
			if c.table = "?"; !last && args[i] != "vrf" && !strings.Contains(args[i+1], "$") {
				c.table = args[i+1]
			}
			i++
		case args[i] == "dev" && !last:
			c.dev, c.filtered = args[i+1], true
		default:
			c.filtered, c.proxy = true, c.proxy || args[i] == "proxy"
		}
	}
}

// bareCommand reports whether a line with no prompt is a command whose output we read.
func bareCommand(w []string) bool {
	if w[0] == "sudo" && len(w) > 1 {
		w = w[1:]
	}
	name := strings.TrimSuffix(w[0][strings.LastIndexByte(w[0], '/')+1:], ":")
	if len(w) > 12 || !programs[name] {
		return false
	}
	switch name {
	case "rping", "ucmatose", "udaddy", "ib_acme", "tcpdump", "arping": // with options and values, and no words of prose
		return len(w) > 2 && w[1][0] == '-' && !slices.ContainsFunc(w[2:], func(a string) bool { return a[0] != '-' && !hasDigit(a) && len(a) > 1 && a != "arp" })
	case "ip":
		return len(w) > 1 && parseCommand(strings.Fields(strings.TrimSuffix(strings.Join(w, " "), ":"))).kind != kindNone && (len(w) < 7 || slices.Contains(w, "|"))
	case "sysctl", "cat", "grep", "echo":
		return len(w) > 1 && w[0] != "sysctl:" && (name == "sysctl" && w[1][0] == '-' || slices.ContainsFunc(w[1:], func(a string) bool {
			return strings.HasPrefix(a, "/proc/sys") || strings.HasPrefix(a, "/etc/") || strings.HasPrefix(a, "net.ipv4")
		}))
	case "ifconfig", "route", "arp", "ibstat", "ibv_devinfo", "ibdev2netdev", "show_gids":
		return len(w) == 1 || len(w) < 4 && (w[1][0] == '-' || hasDigit(w[1])) || len(w) > 2 && slices.Contains(w[1:3], "|")
	}
	return false
}

func abbreviates(short, word string) bool { return strings.HasPrefix(word, short) }
