package safe

import (
	"math/rand/v2"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func TestText(t *testing.T) {
	for in, want := range map[string]string{
		"gpu07 r\u00e9seau": "gpu07 r\u00e9seau",
		"\x1b[2J":           `\x1b[2J`,
		"a\r\n\tb\x7f":      `a\r\n\tb\x7f`,
		"\u202eab\u2066":    `\u202eab\u2066`,
		"\u009b\x9b\xff":    `\u009b\x9b\xff`,
		`it's a\b`:          `it's a\b`,
	} {
		if got := Text(in); got != want {
			t.Errorf("Text(%q) = %q, want %q", in, got, want)
		}
	}
}

func FuzzText(f *testing.F) {
	f.Add("a\x1b]0;b\a\u202e\xff\u2028")
	f.Fuzz(func(t *testing.T, s string) {
		got := Text(s)
		harmful := func(r rune) bool { return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp) }
		if !utf8.ValidString(got) || strings.ContainsFunc(got, harmful) || Text(got) != got {
			t.Errorf("Text(%q) = %q", s, got)
		}
	})
}

func TestShellQuotesOnlyWhenNeeded(t *testing.T) {
	for in, want := range map[string]string{
		"net/ipv4/conf/eth0.7/arp_ignore=1": "net/ipv4/conf/eth0.7/arp_ignore=1",
		"":                                  "''", "a b": "'a b'", "it's": `'it'\''s'`, "=ls": "'=ls'", "a\x00b": "ab",
	} {
		if got := Shell(in); got != want {
			t.Errorf("Shell(%q) = %s, want %s", in, got, want)
		}
	}
}

func TestShellSurvivesARealShell(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("no POSIX shell")
	}
	const alphabet = "ab0 \t\n\r'\"\\$`!*?[]{}()|&;#~=%,-\x01\x1b\x81\xff"
	rng := rand.New(rand.NewPCG(1, 2))
	var script, want strings.Builder
	for range 3000 {
		word := make([]byte, rng.IntN(8))
		for i := range word {
			word[i] = alphabet[rng.IntN(len(alphabet))]
		}
		script.WriteString(`printf '<%s>' ` + Shell(string(word)) + " end\n")
		want.WriteString("<" + string(word) + "><end>")
	}
	sh := exec.CommandContext(t.Context(), "/bin/sh")
	sh.Dir = t.TempDir()
	sh.Stdin = strings.NewReader(script.String())
	if got, err := sh.CombinedOutput(); err != nil || string(got) != want.String() {
		t.Errorf("the shell changed the words (%v): %.300q", err, got)
	}
}

func FuzzShell(f *testing.F) {
	f.Add("it's $(a) b")
	f.Fuzz(func(t *testing.T, s string) {
		var word []byte
		quoted := false
		q := Shell(s)
		for i := 0; i < len(q); i++ {
			switch c := q[i]; {
			case c == '\'':
				quoted = !quoted
			case !quoted && c == '\\':
				i++
				word = append(word, q[i])
			case !quoted && (c <= ' ' || strings.IndexByte("|&;<>()$`\"*?[#~{!", c) >= 0):
				t.Fatalf("Shell(%q) = %q leaves %q bare", s, q, c)
			default:
				word = append(word, c)
			}
		}
		if q == "" || quoted || string(word) != strings.ReplaceAll(s, "\x00", "") {
			t.Errorf("Shell(%q) = %q", s, q)
		}
	})
}
