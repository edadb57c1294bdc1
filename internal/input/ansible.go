package input

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"hash/maphash"
	"io"
	"strings"

	"github.com/arpflux/arpflux/internal/input/ansible"
	"github.com/arpflux/arpflux/internal/input/paste"
	"github.com/arpflux/arpflux/internal/input/snapshot"
	"github.com/arpflux/arpflux/internal/input/stream"
)

// ansibleRun sorts what the hosts of Ansible printed. The output of arpflux is read as that of any
// fleet, and all other text as a paste. ansible_roll.go then accounts for each host.
type ansibleRun struct {
	g     *gathering
	src   *source
	split func(node, output string) stream.Summary
	paste func(number int, text string)

	hosts map[string]*ansibleHost
	order []*ansibleHost // as they first appeared
	seed  maphash.Seed

	// others has the lines that are not Ansible's, which may be those of another tool, such as clush. It
	// has only the first of them unless they are.
	others      bytes.Buffer
	hasOtherRun bool
}

// readAnsible reads what Ansible printed, or saved as one document.
func (g *gathering) readAnsible(ctx context.Context, src *source, r io.Reader, isSaved bool) error {
	run := &ansibleRun{g: g, src: src, hosts: map[string]*ansibleHost{}, seed: maphash.MakeSeed()}
	run.split = func(node, output string) stream.Summary { return g.split(ctx, src, strings.NewReader(output), node) }

	var ending ansible.Ending
	thread, err := paste.ReadLines(src.path, func(take func(int, string)) (int, error) {
		run.paste = take
		var err error
		if isSaved {
			err = run.readSaved(r)
		} else {
			ending, err = ansible.Read(ctx, r, run)
		}
		return ending.Lines, err
	}, pasteReaders(src.path)...)
	if err != nil {
		return cannotRead(src.path, err)
	}

	// Beside documents, text that tells nothing needs no word.
	if hasFacts(thread.Latest) || thread.Latest.Coverage.Partial || len(run.order) == 0 {
		g.addThread(src, thread)
	}
	if run.hasOtherRun || stream.Is(run.others.Bytes(), schemas) {
		g.split(ctx, src, &run.others, "")
	}
	run.callRoll(thread.Latest.Hosts, ending)
	return nil
}

func (run *ansibleRun) readSaved(r io.Reader) error {
	data, err := io.ReadAll(io.LimitReader(r, snapshot.MaxSize))
	if err != nil {
		return err
	}
	ansible.ReadSaved(data, nodeInPath(run.src.path), run)
	return nil
}

// Other passes on a line that is not Ansible's.
func (run *ansibleRun) Other(number int, line string) {
	run.paste(number, line)
	wasShort := run.others.Len() < headSize
	if wasShort || run.hasOtherRun {
		run.others.WriteString(line + "\n")
	}
	if wasShort && run.others.Len() >= headSize {
		run.hasOtherRun = stream.Is(run.others.Bytes(), schemas)
	}
}

// Result reads each output of a result, and notes how its task ended.
func (run *ansibleRun) Result(r ansible.Result) {
	h := run.host(r.Host)
	for _, out := range r.Outputs {
		text := out.Stdout
		isOurs := stream.Is([]byte(text[:min(len(text), headSize)]), schemas)
		isMessage := r.Message != "" && text == r.Message

		// A playbook under -v shows an output again in the task that prints it. The same output from
		// another run of a command is no such echo: the host may have changed back.
		sum := maphash.String(run.seed, text)
		isEcho := out.Command == "" && h.printed[sum]
		if out.Command != "" {
			h.printed[sum] = true
		}
		switch {
		case isEcho:
		case isOurs:
			h.noteDocuments(run.split(h.name, text+"\n"))
		case !isMessage:
			h.noteText(out)
			run.pasteOutput(h.name, out)
		}
	}
	h.noteStatus(r)
}

// pasteOutput gives package paste an output as a terminal would have shown it: after a prompt with
// its command, if that is known, or else under the header of an ad-hoc result.
func (run *ansibleRun) pasteOutput(host string, out ansible.Output) {
	text := strings.TrimRight(out.Stdout+"\n"+out.Stderr, "\n")
	prompt := fmt.Sprintf("%sroot@%s:~# ", out.Margin, host)
	command := strings.ReplaceAll(strings.TrimSpace(out.Command), "\n", "; ")
	if command == "" {
		run.paste(max(1, out.FirstLine-1), fmt.Sprintf("%s%s | CHANGED | rc=0 >>", out.Margin, host))
	} else {
		run.paste(out.FirstLine, prompt+command)
	}

	number := out.FirstLine
	for line := range strings.Lines(text) {
		run.paste(min(number, out.LastLine), out.Margin+strings.TrimRight(line, "\r\n"))
		number++
	}
	if command != "" {
		run.paste(min(number, out.LastLine), prompt)
	}
}

// Recap takes Ansible's own count of a host's failures.
func (run *ansibleRun) Recap(r ansible.Recap) { run.host(r.Host).noteRecap(r) }

func (run *ansibleRun) host(name string) *ansibleHost {
	if _, host, hasUser := strings.Cut(name, "@"); hasUser {
		name = cmp.Or(host, name)
	}
	h := run.hosts[name]
	if h == nil {
		h = &ansibleHost{name: name, printed: map[uint64]bool{}}
		run.hosts[name] = h
		run.order = append(run.order, h)
	}
	return h
}
