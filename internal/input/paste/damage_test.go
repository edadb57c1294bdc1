package paste

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"mime/quotedprintable"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/arpflux/arpflux/internal/testlab"
)

// damage is something that happens to a text on its way to us.
type damage func(text string) string

// damages has those that must change no finding.
var damages = map[string]damage{
	"clean":            func(s string) string { return s },
	"quoted":           quoted,
	"wrapped":          wrapAt(72),
	"wrapped, quoted":  func(s string) string { return quoted(wrapAt(60)(s)) },
	"unindented":       eachLine(func(l string) string { return strings.Join(strings.Fields(l), " ") }),
	"blank lines":      eachLine(func(l string) string { return l + "\n" }),
	"CRLF and BOM":     func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") },
	"colours":          eachLine(func(l string) string { return "\x1b[01;32m" + strings.Replace(l, " ", "\x1b[0m ", 1) }),
	"fenced":           func(s string) string { return "```console\n" + s + "```\n" },
	"hard spaces":      strings.NewReplacer(" ", "\u00a0").Replace,
	"entities":         strings.NewReplacer("<", "&lt;", ">", "&gt;").Replace,
	"HTML breaks":      strings.NewReplacer("<", "&lt;", ">", "&gt;", "\n", "<br/>").Replace,
	"lost hard spaces": strings.NewReplacer("  Link", "? Link", "          inet", "? ? ? ? ? inet").Replace,
	"garbled":          strings.NewReplacer("  ", "Â\u00a0 ", "│", "â”‚").Replace,
	"GitHub's JSON":    asIssue,
	"twice":            func(s string) string { return s + "\nFrom: the same\n" + s },
	"quoted in answer": func(s string) string { return s + "\nSomebody wrote:\n" + quoted(s) },
	"UTF-16":           asUTF16,
}

var quoted = prefixed("> ")

func eachLine(change func(string) string) damage {
	return func(text string) string {
		var b strings.Builder
		for l := range strings.Lines(text) {
			b.WriteString(change(strings.TrimSuffix(l, "\n")) + "\n")
		}
		return b.String()
	}
}

func prefixed(prefix string) damage {
	return eachLine(func(l string) string { return prefix + l })
}

// wrapAt breaks lines between words, as a mailer does. It leaves split panes alone.
func wrapAt(width int) damage {
	return eachLine(func(l string) string {
		var b strings.Builder
		for len(l) > width && !strings.Contains(l, "│") {
			i := strings.LastIndexByte(l[:width], ' ')
			if i <= 0 {
				break
			}
			b.WriteString(l[:i] + "\n")
			l = l[i+1:]
		}
		return b.String() + l
	})
}

func asIssue(text string) string {
	data, _ := json.Marshal([]map[string]string{{"body": text}})
	return string(data)
}

func asUTF16(text string) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		data = binary.LittleEndian.AppendUint16(data, unit)
	}
	return string(data)
}

func asQuotedPrintable(text string) string {
	var b strings.Builder
	w := quotedprintable.NewWriter(&b)
	_, _ = w.Write([]byte(strings.ReplaceAll(text, "  ", " \xa0")))
	_ = w.Close()
	return b.String()
}

func TestFixturesSurviveDamage(t *testing.T) {
	for _, row := range testlab.Table(t, fixtures+"expected.tsv") {
		text := fixture(t, row["file"])
		for name, damage := range damages {
			t.Run(row["file"]+"/"+name, func(t *testing.T) {
				testlab.CheckFindings(t, findings(mustRead(t, damage(text))), row["must"], row["never"])
			})
		}
	}
}

// message is one post of a thread.
type message struct {
	author, body string
}

// layouts are the ways in which a thread is kept.
var layouts = map[string]func(message) string{
	"mail": func(m message) string {
		return fmt.Sprintf("From: %s <list@example.org>\nSubject: Re: rails\n\n%s-- \nA signature\n\n", m.author, m.body)
	},
	"quoted-printable": func(m message) string {
		return fmt.Sprintf("From: %s <list@example.org>\n\n%s\n", m.author, asQuotedPrintable(m.body))
	},
	"archive": func(m message) string {
		const head = " at example.org\nTue Mar 3 09:10:00 PST 2009\nPrevious message: rails\n"
		return m.author + head + strings.ReplaceAll(m.body, "@", " at ")
	},
	"tracker": func(m message) string {
		return fmt.Sprintf("%s commented on Mar 3\n```\n%s```\n", m.author, m.body)
	},
}

// threadAround puts a report amid answers that quote it, and strangers on its subnet.
func threadAround(report string) []message {
	subnet := regexp.MustCompile(`\b10\.\d+\.\d+\.`).FindString(report + " 10.9.9.")
	var strangers []message
	for i := range 20 {
		port := ipPort(2, fmt.Sprint("eth", i), fmt.Sprintf("%s%d/24", subnet, 200+i), 100+i, 1000+i)
		body := "Mine is only slow.\nroot@localhost:~# ip a\n" + ipLoopback + port +
			"root@localhost:~# sysctl -a\n" + arpSettings(0)
		strangers = append(strangers, message{fmt.Sprint("stranger", i), body})
	}
	answer := "Ann wrote:\n" + quoted(report) +
		"If it were ARP you would get a local protection error. Try\nnet.ipv4.conf.all.arp_filter = 1\n"
	own := []message{{"Ann", report}, {"Bob", answer}, {"Ann", "I will.\nBob wrote:\n" + quoted(answer)}}
	return slices.Concat(strangers[10:], own, strangers[:10])
}

func TestReportsSurviveTheirThreads(t *testing.T) {
	for _, file := range []string{
		"ethernet-and-ipoib-one-subnet.txt", "second-ib-port-rejected.txt", "udapl-port-mismatch.txt",
		"ibacm-unknown-source.txt", "protection-error-one-host.txt",
	} {
		report := fixture(t, file)
		want := findings(mustRead(t, report))
		for name, layout := range layouts {
			var text strings.Builder
			for _, m := range threadAround(report) {
				text.WriteString(layout(m))
			}
			if got := findings(mustRead(t, text.String())); !slices.Equal(got, want) {
				t.Errorf("%s as %s: got %v, want %v", file, name, got, want)
			}
		}
	}
}
