package fix_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/fix"
	"github.com/arpflux/arpflux/internal/words/safe"
)

func render(t *testing.T, h *evidence.Host, egress bool, f fix.Format) fix.Output {
	t.Helper()
	o := fix.Options{Egress: egress}
	out, err := fix.Search(h, o).Lasting(o).Render(f, false)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

// code gives what is not a comment.
func code(text string) string {
	return strings.Join(slices.DeleteFunc(strings.Split(text, "\n"), func(l string) bool { return l == "" || l[0] == '#' }), "\n")
}

func TestAHealthyHostGetsANoOp(t *testing.T) {
	for _, f := range fix.Formats() {
		text := render(t, twoRails("all.arp_ignore=1 all.arp_announce=2"), false, f).Text
		ok := code(text) == ""
		switch f {
		case fix.Netplan:
			ok = code(text) == "network:\n  version: 2"
		case fix.CNI:
			ok = json.Valid([]byte(text)) && strings.Contains(text, `"plugins": []`)
		default:
		}
		if !ok || !strings.Contains(text, "nothing to fix") {
			t.Errorf("%s:\n%s", f, text)
		}
	}
}

func TestNoFormatHidesAStepOrACaution(t *testing.T) {
	for _, f := range fix.Formats() {
		out := render(t, twoRails("b.arp_ignore=8"), true, f)
		incomplete := slices.ContainsFunc(out.Warnings, func(w string) bool { return strings.HasPrefix(w, "INCOMPLETE") })
		if incomplete != (f == fix.Sysctl || f == fix.Netplan) || incomplete != strings.Contains(out.Text, "INCOMPLETE") {
			t.Errorf("%s: warnings %q", f, out.Warnings)
		}
		if !strings.Contains(out.Text, "CAUTION: arp_ignore=8 kept b") || strings.Count(out.Text, "arp_ignore") < 2 ||
			!strings.Contains(out.Text, "4791") && !strings.Contains(out.Text, `"sbr"`) {
			t.Errorf("%s:\n%s", f, out.Text)
		}
	}
}

func TestALaterSysctlFileIsNamed(t *testing.T) {
	for file, named := range map[string]bool{"/etc/sysctl.d/zz.conf": true, "/etc/sysctl.conf": true, "/etc/sysctl.d/99-sysctl.conf": true, "/etc/sysctl.d/60-a.conf": false} {
		h := twoRails("")
		h.Boot = []evidence.BootSetting{{Port: "a", Name: evidence.ARPIgnore, File: file, Line: 3}}
		if text := render(t, h, false, fix.Sysctl).Text; strings.Contains(text, "line 3 of "+file) != named {
			t.Errorf("%s:\n%s", file, text)
		}
	}
}

func TestUnreadRoutesMayChooseEitherPort(t *testing.T) {
	h := twoRails("all.arp_ignore=1")
	h.Routes, h.Rules, h.Read.Routes, h.Read.Rules = nil, nil, false, false
	if got := strings.Join(fix.Search(h, fix.Options{}).Commands(), "\n"); !strings.Contains(got, "a/arp_announce=2") || !strings.Contains(got, "b/arp_announce=2") {
		t.Errorf("got %q", got)
	}
}

func FuzzRender(f *testing.F) {
	for _, name := range []string{"b", "bond0.354", "../../x", "a\nb", "all", "*", "END", "x\\", "\x1b[2J", "null", "-n"} {
		f.Add(name, name)
	}
	f.Fuzz(func(t *testing.T, hostName, portName string) {
		h := twoRails("")
		h.Ports[1].Name = portName
		for _, r := range h.Routes[2:4] {
			r.Hops[0].Port = portName
		}
		for _, format := range fix.Formats() {
			h.Name = "h"
			plan := fix.Search(h, fix.Options{Egress: true})
			tame, err := plan.Render(format, false)
			if err != nil {
				continue
			}
			h.Name = hostName
			out, _ := plan.Render(format, false)
			switch {
			case format == fix.CNI && !json.Valid([]byte(out.Text)), format == fix.Netplan && yaml.Unmarshal([]byte(out.Text), new(map[string]any)) != nil:
				t.Errorf("%s is invalid:\n%s", format, out.Text)
			case format != fix.CNI && code(out.Text) != code(tame.Text):
				t.Errorf("%s: the host's name left its comment:\n%s", format, out.Text)
			case strings.Contains(code(out.Text), "conf/../"):
				t.Errorf("%s leaves the folder:\n%s", format, out.Text)
			}
			for line := range strings.SplitSeq(out.Text, "\n") {
				if safe.Text(line) != line {
					t.Errorf("%s would upset a terminal: %q", format, line)
				}
			}
		}
	})
}
