package stream

import (
	"bytes"
	"net/netip"

	"github.com/arpflux/arpflux/internal/words/nodeset"
)

// newPrefixStep takes the lines that start with a node's name, as clush, pdsh and srun --label print
// them, and the messages of those tools.
func newPrefixStep(d *demux) step {
	return func(line []byte) ([]byte, bool) {
		name, rest, hasPrefix := cutPrefix(line)
		switch {
		case !hasPrefix:
		case bytes.ContainsAny(name, "[,"):
			d.giveToSet(string(name), rest, line)
		case d.channels[string(name)] != nil:
			d.giveToNode(d.channels[string(name)], rest)
		case isRunner(string(name)):
			d.runnerMessage(bytes.TrimSpace(line))
		case isProgram(string(name)):
			d.programMessage(bytes.TrimSpace(line))
		default:
			d.giveToNode(d.channel(string(name)), rest)
		}
		return line, hasPrefix
	}
}

// cutPrefix splits "gpu07: text" into the name and what follows the colon. The name may also be a
// set, an IPv6 address or a task number, which srun pads with spaces.
func cutPrefix(line []byte) (name, rest []byte, ok bool) {
	line = bytes.TrimLeft(line, " ")
	for i, b := range line {
		endsWord := i+1 == len(line) || line[i+1] == ' '
		inSet := b == '[' || b == ']' || b == ','
		switch {
		case b == ':' && i > 0 && endsWord:
			if bytes.IndexByte(line[:i], ':') >= 0 && !isAddress(line[:i]) {
				return nil, nil, false
			}
			return line[:i], line[i+1:], true
		case b == ':', isNameByte(b), inSet && i > 0:
		default:
			return nil, nil, false
		}
	}
	return nil, nil, false
}

func isAddress(name []byte) bool {
	_, err := netip.ParseAddr(string(name))
	return err == nil
}

// isNameByte reports whether b can be part of "user@host".
func isNameByte(b byte) bool {
	switch {
	case 'a' <= b && b <= 'z', 'A' <= b && b <= 'Z', '0' <= b && b <= '9':
		return true
	}
	return b == '.' || b == '-' || b == '_' || b == '@'
}

// giveToNode is give for a line that had one node's name before it.
func (d *demux) giveToNode(c *channel, line []byte) {
	ours := d.give(c, line)
	if !ours && !IsTask(c.name) {
		d.recoverJoinedLine(line)
	}
}

// giveToSet hands the rest of a line to each node of the set in its prefix. clush -bL folds line by
// line, so the lines of one document come under many sets.
func (d *demux) giveToSet(set string, rest, line []byte) {
	nodes, _ := nodeset.Expand(set)
	if len(nodes) < 2 { // The prefix only looks like a set, as in "sshd[412]: ".
		d.give(d.current, line)
		return
	}
	for _, node := range nodes {
		if d.pending < maxPending {
			d.give(d.channel(node), rest)
		}
	}
}

// recoverJoinedLine finds another node's line at the end of this one. pdsh does not end the last
// line of a node that was cut off.
func (d *demux) recoverJoinedLine(line []byte) {
	const maxTries = 8
	end := len(line)
	for range maxTries {
		colon := bytes.LastIndex(line[:end], []byte(": "))
		if colon <= 0 {
			return
		}
		rest := line[colon+1:]
		if c := d.continuedBy(line[:colon], rest); c != nil {
			d.give(c, rest)
			return
		}
		end = colon
	}
}

// continuedBy finds the channel whose name ends before, and whose unfinished document can go on with
// rest. It gives nil if there is none.
func (d *demux) continuedBy(before, rest []byte) *channel {
	const maxName = 64
	before = before[max(0, len(before)-maxName):]
	start := len(before)
	for start > 0 && isNameByte(before[start-1]) {
		start--
	}
	for name := before[start:]; len(name) > 0; name = name[1:] {
		c := d.channels[string(name)]
		if c != nil && c.splitter.continuesWith(rest) {
			return c
		}
	}
	return nil
}
