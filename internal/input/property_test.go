package input_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/input"
)

var fleetSeeds = flag.Int("fleet-seeds", 600, "how many random fleets are damaged")

// marked is a line of a fleet's output, with what it would tell a careful reader.
type marked struct {
	text string
	node int
	// betrays means that the line shows that its node exists. A lone brace, say, does not.
	betrays bool
}

// printed is what one node came to. Its output is empty if the node is down.
type printed struct {
	node   int
	output string
	exit   int
}

// fleetForms give the lines of one node, as a tool prints them.
var fleetForms = []struct {
	name  string
	lines func(testing.TB, printed) []marked
}{
	{"folder", func(_ testing.TB, p printed) []marked { return mark(p, p.output, true) }},
	{"clush", func(_ testing.TB, p printed) []marked {
		return mark(p, labelled(p, nameOf(p.node)+": ", "clush: "+nameOf(p.node)+": exited with exit code %d\n"), true)
	}},
	{"srun", func(_ testing.TB, p printed) []marked {
		failure := fmt.Sprintf("srun: error: %s: task %d: Exited with exit code %%d\n", nameOf(p.node), p.node-1)
		return mark(p, labelled(p, fmt.Sprintf("%d: ", p.node-1), failure), true)
	}},
	{"ansible", func(_ testing.TB, p printed) []marked {
		text := adHoc(nameOf(p.node), p.exit, p.output)
		if p.output == "" {
			text = adHocUnreachable(nameOf(p.node))
		}
		lines := mark(p, text, false)
		lines[0].betrays = true
		return lines
	}},
	{"playbook", func(t testing.TB, p printed) []marked {
		if p.output == "" {
			return mark(p, "fatal: ["+nameOf(p.node)+"]: UNREACHABLE! => {\"unreachable\": true}\n", true)
		}
		return mark(p, taskResult(t, nameOf(p.node), "arpflux", p.exit, p.output), true)
	}},
}

func labelled(p printed, prefix, failure string) string {
	text := ""
	if p.output != "" {
		text = prefixed(prefix, p.output)
	}
	if p.exit != 0 {
		text += fmt.Sprintf(failure, p.exit)
	}
	return text
}

func mark(p printed, text string, betrays bool) []marked {
	var lines []marked
	for line := range strings.Lines(text) {
		lines = append(lines, marked{text: line, node: p.node, betrays: betrays})
	}
	return lines
}

// smallNode has two rails, so that damage often strikes a line that matters.
func smallNode(n int, faulty bool) evidence.Host {
	h := healthyNode(n)
	if faulty {
		h = faultyNode(n)
	}
	h.Ports = h.Ports[:2]
	h.Routes = h.Routes[:6]
	h.RDMA = h.RDMA[:2]
	h.Neighbors = h.Neighbors[:2]
	h.Rules = slices.Delete(h.Rules, 3, len(h.Rules)-1)
	return h
}

// nodeOutput is a snapshot, a report or a brief line, by the kind.
func nodeOutput(t testing.TB, kind, n int, faulty bool) printed {
	h := smallNode(n, faulty)
	p := printed{node: n}
	if faulty {
		p.exit = 1
	}
	switch {
	case kind == 0:
		return printed{node: n, output: snapshotOf(t, h)}
	case kind == 1:
		r := diagnose.Judge(evidence.Evidence{Hosts: []evidence.Host{h}})
		r.Node = h.Name
		p.output = jsonOf(t, r)
	case faulty:
		p.output = "FAULT arp-flux\n"
	default:
		p.output = "OK no fault predicted from settings\n"
	}
	return p
}

// fleetDamages change the lines of a fleet. Each is given two places in them, in order.
var fleetDamages = []struct {
	name  string
	apply func(r *rand.Rand, lines []marked, from, to int) []marked
}{
	{"none", func(_ *rand.Rand, lines []marked, _, _ int) []marked { return lines }},
	{"cut the end", func(r *rand.Rand, lines []marked, _, to int) []marked {
		last := &lines[to]
		last.text = last.text[:r.IntN(len(last.text)+1)]
		last.betrays = last.betrays && strings.Contains(last.text, " ") && strings.TrimSpace(last.text) != ""
		return lines[:to+1]
	}},
	{"cut the start", func(_ *rand.Rand, lines []marked, from, _ int) []marked {
		return lines[from:]
	}},
	{"drop a line", func(_ *rand.Rand, lines []marked, from, _ int) []marked {
		return slices.Delete(lines, from, from+1)
	}},
	{"drop lines", func(_ *rand.Rand, lines []marked, from, to int) []marked {
		return slices.Delete(lines, from, to)
	}},
	{"drop a node", func(_ *rand.Rand, lines []marked, from, _ int) []marked {
		node := lines[from].node
		return slices.DeleteFunc(lines, func(l marked) bool { return l.node == node })
	}},
	{"repeat a line", func(_ *rand.Rand, lines []marked, from, _ int) []marked {
		return slices.Insert(lines, from, lines[from])
	}},
	{"repeat lines", func(_ *rand.Rand, lines []marked, from, to int) []marked {
		return slices.Concat(lines[:to], lines[from:])
	}},
	{"repeat a node", func(_ *rand.Rand, lines []marked, from, _ int) []marked {
		others := func(l marked) bool { return l.node != lines[from].node }
		return slices.Concat(lines, slices.DeleteFunc(slices.Clone(lines), others))
	}},
	{"swap two lines", func(_ *rand.Rand, lines []marked, from, to int) []marked {
		lines[from], lines[to] = lines[to], lines[from]
		return lines
	}},
	{"reorder", func(_ *rand.Rand, lines []marked, from, to int) []marked {
		return slices.Concat(lines[:from], lines[to:], lines[from:to])
	}},
	{"interleave", interleaveNodes},
}

// interleaveNodes keeps the order of each node's own lines.
func interleaveNodes(r *rand.Rand, lines []marked, _, _ int) []marked {
	byNode := map[int][]marked{}
	for _, l := range lines {
		byNode[l.node] = append(byNode[l.node], l)
	}
	r.Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
	for i, l := range lines {
		lines[i] = byNode[l.node][0]
		byNode[l.node] = byNode[l.node][1:]
	}
	return lines
}

// The states of the one node in which random fleets differ.
const (
	isHealthy = iota
	isFaulty
	isDown
)

// damagedFleet is the output of a random fleet after some damage.
type damagedFleet struct {
	form, damage string
	odd, state   int
	lines        []marked
}

func newDamagedFleet(t *testing.T, seed int) damagedFleet {
	r := rand.New(rand.NewPCG(uint64(seed), 12))
	size := 2 + r.IntN(3)
	form := fleetForms[r.IntN(len(fleetForms))]
	damage := fleetDamages[r.IntN(len(fleetDamages))]
	kind := r.IntN(3)
	f := damagedFleet{form: form.name, damage: damage.name, odd: 1 + r.IntN(size), state: r.IntN(3)}

	var recaps []marked
	for _, i := range r.Perm(size) {
		n := i + 1
		p := nodeOutput(t, kind, n, n == f.odd && f.state == isFaulty)
		if n == f.odd && f.state == isDown {
			p = printed{node: n, exit: 255}
		}
		f.lines = append(f.lines, form.lines(t, p)...)
		recaps = append(recaps, marked{text: recap(nameOf(n), p.exit/255, p.exit%255), node: n, betrays: true})
	}
	if form.name == "playbook" {
		f.lines = slices.Concat([]marked{{text: taskTitle}}, f.lines, []marked{{text: recapTitle}}, recaps)
	}
	from := r.IntN(len(f.lines))
	to := r.IntN(len(f.lines))
	f.lines = damage.apply(r, f.lines, min(from, to), max(from, to))
	return f
}

// verdict is inconclusive also if nothing can be read.
func (f damagedFleet) verdict(t *testing.T) diagnose.Verdict {
	path := "-"
	if f.form == "folder" {
		content := files{nameOf(f.odd) + ".json": ""} // The shell makes the file, whatever then happens.
		for _, l := range f.lines {
			content[nameOf(l.node)+".json"] += l.text
		}
		path = folder(t, content)
	}
	gathered, err := input.Reader{Stdin: strings.NewReader(f.text())}.Gather(t.Context(), []string{path}, nil)
	if err != nil {
		return diagnose.VerdictInconclusive
	}
	r := gathered.Fleet.Judge(gathered.Evidence)
	if r.Verdict == diagnose.VerdictFault && slices.ContainsFunc(gathered.Evidence.Hosts, hasOtherGIDs) {
		// The damage left a sound snapshot of a host that lacks a GID. No reader can tell, so this verdict is exempt.
		return diagnose.VerdictInconclusive
	}
	return r.Verdict
}

// hasOtherGIDs reports whether a host's GIDs are not those of smallNode. No other list of a snapshot
// repeats them, so nothing shows that one was lost on the way.
func hasOtherGIDs(h evidence.Host) bool {
	sameGIDs := func(a, b evidence.RDMAPort) bool { return slices.Equal(a.GIDs, b.GIDs) }
	n, _ := strconv.Atoi(strings.TrimPrefix(h.Name, "gpu"))
	return !slices.EqualFunc(h.RDMA, smallNode(n, false).RDMA, sameGIDs)
}

func (f damagedFleet) text() string {
	var b strings.Builder
	for _, l := range f.lines {
		b.WriteString(l.text)
	}
	return b.String()
}

func (f damagedFleet) allowed() []diagnose.Verdict {
	const (
		ok    = diagnose.VerdictOK
		fault = diagnose.VerdictFault
		open  = diagnose.VerdictInconclusive
	)
	hasNames := f.form != "ansible" && f.form != "playbook"
	isHarmless := f.damage == "none" || (hasNames && (f.damage == "interleave" || f.damage == "repeat a node"))
	signRemains := slices.ContainsFunc(f.lines, func(l marked) bool { return l.node == f.odd && l.betrays })
	switch {
	case isHarmless:
		return []diagnose.Verdict{[]diagnose.Verdict{isHealthy: ok, isFaulty: fault, isDown: open}[f.state]}
	case f.state == isHealthy, f.state == isDown && !signRemains:
		return []diagnose.Verdict{ok, open}
	case f.state == isDown:
		return []diagnose.Verdict{open}
	case signRemains:
		return []diagnose.Verdict{fault, open}
	}
	return []diagnose.Verdict{ok, fault, open}
}

// Damage never makes a healthy fleet faulty, nor a faulty one ok while a sign of its odd node remains.
func TestDamagedFleets(t *testing.T) {
	for seed := range *fleetSeeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			f := newDamagedFleet(t, seed)
			if got := f.verdict(t); !slices.Contains(f.allowed(), got) {
				t.Errorf("%s, %s: got %s, want one of %s", f.form, f.damage, got, f.allowed())
				t.Log("\n" + f.text())
			}
		})
	}
}
