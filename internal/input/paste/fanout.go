package paste

import "strings"

// isHeader reads the headers of clush -b, dshbak, Ansible and parallel-ssh.
func (sc *scanner) isHeader(s *session, r row, w []string) bool {
	header, ruled := sc.header, sc.ruled
	sc.header, sc.ruled = "", r.text[0] == '-' && strings.Trim(r.text, "- \t") == ""
	var hosts []string
	switch {
	case sc.ruled && header != "":
		hosts, sc.ruled = expand(header), false
	case sc.ruled:
		return true
	case ruled && len(w) < 3 && len(r.text) < sniffLen && (hasDigit(r.text) || sc.shared.folded) && shapeOf(w) == nil:
		if m := nodeSet().FindStringSubmatch(r.text); m != nil {
			sc.header = m[1]
		}
		return sc.header != ""
	case len(w) > 3 && (w[1] == "|" || w[2] == "[SUCCESS]"):
		if m := resultHeader().FindStringSubmatch(r.text); m != nil {
			hosts = []string{shortName(m[1] + m[2])}
		}
	}
	if len(hosts) == 0 {
		return false
	}
	s.finish()
	sc.others.interrupt()
	s.origin, s.host, s.typed, s.fresh, s.keys = origin{hosts: hosts, sure: true}, hosts[0], sc.shared, false, nil
	if len(hosts) > 1 {
		s.host = header
	}
	if len(s.typed.commands) == 1 {
		s.keys = s.typed.commands[0].keys()
	}
	return true
}

// prefix finds the host in front of a line of pdsh, clush or srun -l. Programs put their own
// names there too, so it needs such a command, or output that we know after it.
func (sc *scanner) prefix(s *session, r row, w []string) (*session, string) {
	word, ok := strings.CutSuffix(w[0], ":")
	if !ok || shapeOf(w) != nil {
		return nil, ""
	}
	name, rest := shortName(word), strings.TrimSpace(r.text[len(w[0]):])
	if isNumber(word) {
		name = "task " + word
	}
	if known := sc.prefixes[name]; known != nil {
		return known, rest
	}
	switch {
	case s.typed.fanOut && (hasDigit(word) || strings.Contains(s.commandText, word) && !isCommand(word)) && !strings.HasPrefix(word, "mlx"):
	case len(w) > 1 && s.device == nil && (hasDigit(word) || word[:min(1, len(word))] >= "a") && (shapeOf(w[1:]) != nil || inetLabel(w[1:]) != "") && !isCommand(word):
	default:
		return nil, ""
	}
	if !hostName().MatchString(word) {
		return nil, ""
	}
	sc.requote(r)
	host := &session{scanner: sc, origin: origin{hosts: []string{name}, sure: true}, host: name}
	if s.typed.fanOut {
		host.start(s.commandText, s.commandLine)
	}
	s.fresh = false
	sc.prefixes[name], sc.active, sc.spent = host, append(sc.active, host), sc.spent+listingCost
	return host, rest
}
