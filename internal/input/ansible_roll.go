package input

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/input/ansible"
	"github.com/arpflux/arpflux/internal/input/stream"
	"github.com/arpflux/arpflux/internal/words/nodeset"
)

// ansibleHost is what the results of one host have come to so far.
type ansibleHost struct {
	name    string
	printed map[uint64]bool // the hashes of the outputs whose commands are known

	gaveText   bool
	gaveResult bool           // a snapshot, a report or a brief line
	verdict    stream.Verdict // of its reports
	remark     string         // why it may have given nothing, though no task failed

	failure     string // the first that no report explains; empty if there is none
	unreachable bool   // that failure was one to connect
	mayIgnore   bool   // it was that of some other command than arpflux, which a playbook may do without
}

func (h *ansibleHost) noteDocuments(s stream.Summary) {
	for _, out := range s.Outputs {
		h.gaveResult = h.gaveResult || out.HasResult
		h.verdict = max(h.verdict, out.Verdict)
		h.remark = cmp.Or(out.Reason, h.remark)
		// Ansible was run again. A snapshot does not make up for what may have been a probe.
		if h.unreachable && out.Verdict != stream.NoVerdict {
			h.failure = ""
		}
	}
}

func (h *ansibleHost) noteText(out ansible.Output) {
	h.gaveText = h.gaveText || strings.TrimSpace(out.Stdout) != ""
	if out.Exit != 0 && runsArpflux(out) { // The playbook may have 'failed_when: false'.
		h.fail("arpflux failed: "+reasonOf(out), false)
	}
}

func runsArpflux(out ansible.Output) bool { return strings.Contains(out.Command, "arpflux") }

// reasonOf gives the line that best explains why a command failed.
func reasonOf(out ansible.Output) string {
	return cmp.Or(stream.Reason([]byte(out.Stderr)), stream.Reason([]byte(out.Stdout)))
}

func (h *ansibleHost) noteStatus(r ansible.Result) {
	why := stream.Reason([]byte(strings.TrimPrefix(r.Message, "Task failed: ")))
	switch {
	case r.Status == ansible.Unreachable:
		h.unreachable = h.failure == "" || h.unreachable
		h.fail(withDetail("Ansible calls it UNREACHABLE", why), false)
	case r.Damaged:
		h.fail("its result is damaged or cut short", false)
	case r.Status == ansible.Skipped:
		h.remark = cmp.Or(h.remark, withDetail("Ansible skipped it", why))
	case r.Status == ansible.Failed && h.verdict != stream.NotOK: // arpflux exits 1 or 3 with such a report.
		if len(r.Outputs) > 0 {
			why = cmp.Or(failureIn(r.Outputs[0]), why)
		}
		h.fail(withDetail("Ansible calls it FAILED", why), !slices.ContainsFunc(r.Outputs, runsArpflux))
	}
}

// failureIn is reasonOf for output of which any part may be sound. An error then comes last.
func failureIn(out ansible.Output) string {
	text := strings.TrimSpace(cmp.Or(out.Stderr, out.Stdout))
	last := text[strings.LastIndexByte(text, '\n')+1:]
	if len(last) < len("why") {
		return ""
	}
	return stream.Reason([]byte(last))
}

func withDetail(what, detail string) string {
	if detail == "" {
		return what
	}
	return what + ": " + detail
}

// fail keeps the first failure, unless a later one matters more.
func (h *ansibleHost) fail(why string, mayIgnore bool) {
	if h.failure == "" || (h.mayIgnore && !mayIgnore) {
		h.failure = why
		h.mayIgnore = mayIgnore
	}
}

func (h *ansibleHost) noteRecap(r ansible.Recap) {
	switch {
	case r.Unreachable:
		h.fail("Ansible calls it UNREACHABLE", false)
	case r.Failed && h.verdict != stream.NotOK:
		h.fail("Ansible calls it FAILED", false)
	case h.mayIgnore && (h.gaveResult || h.gaveText): // The playbook ignored or rescued the failure.
		h.failure = ""
	}
}

// callRoll names the hosts that gave nothing, and those that failed after they gave something. The
// pasted hosts are those that were made out in the text.
func (run *ansibleRun) callRoll(pasted []evidence.Host, ending ansible.Ending) {
	g := run.g
	g.inputsRead++
	run.src.gaveResult = true

	listed := map[string]bool{}
	for _, h := range pasted {
		listed[nodeset.Short(h.Name)] = true
	}
	reported := func(h *ansibleHost) bool { return h.gaveResult || listed[nodeset.Short(h.name)] }
	// Some commands, such as arping, tell nothing of the host that they run on. Any output will do then.
	anyTextWillDo := !slices.ContainsFunc(run.order, reported)

	var failures nodeFailures
	for _, h := range run.order {
		why := withoutNode(h.failure, h.name)
		switch {
		case reported(h) && why != "":
			failures.add(h.name, why)
		case why != "":
			g.fleet.Expect(h.name, why)
		case reported(h), h.name == "localhost", h.gaveText && anyTextWillDo:
		case h.gaveText:
			g.fleet.Expect(h.name, cmp.Or(h.remark, "its output has nothing that arpflux reads"))
		default:
			g.fleet.Expect(h.name, cmp.Or(h.remark, "Ansible shows no output of it; add -v, or a debug task"))
		}
	}
	g.addFailures(failures)

	// If the user listed the nodes, those that are lost are named as missing.
	if ending.Unfinished && len(g.expected) == 0 {
		g.awaitDocuments()
		g.addGap(fmt.Sprintf("the rest of %s: it stops before Ansible has accounted for every host; "+
			"give all of its output, or list the hosts with --nodes", run.src.path))
	}
}
