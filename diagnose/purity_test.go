package diagnose_test

import (
	"encoding/json"
	"fmt"
	"hash/maphash"
	"math/rand/v2"
	"net/netip"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/diagnose/internal/facts"
	"github.com/arpflux/arpflux/diagnose/internal/rules"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/input"
	"github.com/arpflux/arpflux/internal/kernel"
	"github.com/arpflux/arpflux/internal/testlab"
)

// sample is some evidence, and the saved reports that are judged with it.
type sample struct {
	name     string
	evidence evidence.Evidence
	fleet    *diagnose.Fleet
}

// samples gives every capture and paste among the fixtures, and seeded random evidence.
func samples(t *testing.T) []sample {
	var all []sample
	for _, pattern := range []string{"captures/*/*.pcap*", "pastes/*.txt", "frozen/*.pcapng"} {
		paths, err := filepath.Glob(filepath.Join(testlab.Root(t), "testdata", pattern))
		if err != nil || len(paths) == 0 {
			t.Fatalf("no fixture matches %s (%v)", pattern, err)
		}
		for _, path := range paths {
			gathered, err := input.Reader{}.Gather(t.Context(), []string{path}, nil)
			if err != nil {
				t.Fatal(err)
			}
			all = append(all, sample{filepath.Base(path), gathered.Evidence, gathered.Fleet})
		}
	}
	for seed := range uint64(150) {
		r := rand.New(rand.NewPCG(seed, 0))
		all = append(all, sample{fmt.Sprint("seed ", seed), randomEvidence(r), randomFleet(r)})
	}
	return all
}

func (s sample) judgeBy(t *testing.T, all []rules.Rule) string {
	text, err := json.MarshalIndent(s.fleet.JudgeBy(all, s.evidence), "", " ")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestTheOrderOfTheRulesDoesNotMatter(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for _, s := range samples(t) {
		want := s.judgeBy(t, rules.All())
		for range 3 {
			shuffled := rules.All()
			r.Shuffle(len(shuffled), reflect.Swapper(shuffled))
			if got := s.judgeBy(t, shuffled); got != want {
				t.Fatalf("%s: the report changed with the order of the rules:\n%s", s.name, cmp.Diff(want, got))
			}
		}
	}
}

func TestNoRuleChangesTheFacts(t *testing.T) {
	for _, s := range samples(t) {
		for _, name := range s.rulesThatChangeFacts(t, rules.All()) {
			t.Fatalf("%s: the facts were changed by %s", s.name, name)
		}
	}
}

func TestARuleThatChangesTheFactsIsCaught(t *testing.T) {
	s := sample{evidence: build("arp A a"), fleet: &diagnose.Fleet{}}
	s.evidence.Hosts = []evidence.Host{fixedHost("gpu07", "ab")}
	for name, change := range map[string]func(f *facts.Facts){
		"a responder":  func(f *facts.Facts) { f.Queries[0].Responders[0].Count++ },
		"a setting":    func(f *facts.Facts) { f.Hosts.All[0].All[evidence.RPFilter]++ },
		"a model":      func(f *facts.Facts) { f.Hosts.All[0].Model().SetAll(evidence.ARPFilter, 1) },
		"a prediction": func(f *facts.Facts) { f.Hosts.All[0].Predictions()[1].Misannounced = true },
	} {
		impure := rules.Rule{Name: name, Apply: func(f *facts.Facts) rules.Result {
			change(f)
			return rules.Result{}
		}}
		if got := s.rulesThatChangeFacts(t, append(rules.All(), impure)); !slices.Equal(got, []string{name}) {
			t.Errorf("changing %s: got %q", name, got)
		}
	}
}

// rulesThatChangeFacts names the rules after which the facts differ, and the stages if they do after those.
func (s sample) rulesThatChangeFacts(t *testing.T, all []rules.Rule) []string {
	var (
		changers []string
		derived  *facts.Facts
		models   []*kernel.Model // They are held here, because a host lets the collector take its model.
		last     uint64
	)
	check := func(name string) {
		now := fingerprint(derived, models)
		if now != last {
			changers = append(changers, name)
		}
		last = now
	}
	for i, rule := range all {
		all[i].Apply = func(f *facts.Facts) rules.Result {
			if derived == nil {
				derived = f
				for _, h := range f.Hosts.All { // This brings on the work that hosts put off until it is needed.
					models = append(models, h.Model())
					h.PredictionFor(netip.Addr{})
				}
				last = fingerprint(f, models)
			}
			defer check(rule.Name)
			return rule.Apply(f)
		}
	}
	s.judgeBy(t, all)
	check("the stages")
	return changers
}

var fingerprintSeed = maphash.MakeSeed()

// fingerprint hashes all that can be reached from the facts and the models, unexported fields included.
func fingerprint(f *facts.Facts, models []*kernel.Model) uint64 {
	type pointer struct {
		to reflect.Type
		at uintptr
	}
	// Each thing that is pointed at is hashed once, and the sum does not depend on where it was met first.
	var pointedAt uint64
	seen := map[pointer]bool{}
	mix := func(a, b uint64) uint64 { return maphash.Comparable(fingerprintSeed, [2]uint64{a, b}) }
	var hash func(v reflect.Value) uint64
	hash = func(v reflect.Value) (sum uint64) {
		switch v.Kind() {
		case reflect.Pointer:
			if p := (pointer{v.Type(), v.Pointer()}); !v.IsNil() && !seen[p] {
				seen[p] = true
				content := hash(v.Elem())
				pointedAt += mix(uint64(p.at), content)
			}
			return uint64(v.Pointer())
		case reflect.Interface:
			return hash(v.Elem())
		case reflect.Struct:
			for i := range v.NumField() {
				sum = mix(sum, hash(v.Field(i)))
			}
		case reflect.Slice, reflect.Array:
			for i := range v.Len() {
				sum = mix(sum, hash(v.Index(i)))
			}
		case reflect.Map:
			for key, value := range v.Seq2() {
				sum += mix(hash(key), hash(value))
			}
		case reflect.String:
			return maphash.String(fingerprintSeed, v.String())
		default:
			if v.CanInt() {
				return uint64(v.Int())
			}
			if v.CanUint() {
				return v.Uint()
			}
			return maphash.String(fingerprintSeed, fmt.Sprint(v))
		}
		return sum
	}
	hash(reflect.ValueOf(f))
	hash(reflect.ValueOf(models))
	return pointedAt
}
