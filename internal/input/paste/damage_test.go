package paste

import (
	"encoding/json"
	"strings"
	"unicode/utf16"
)

func eachRow(f func(string) string) func(string) string {
	return func(text string) string {
		var b strings.Builder
		for l := range strings.Lines(text) {
			b.WriteString(f(strings.TrimSuffix(l, "\n")) + "\n")
		}
		return b.String()
	}
}

func wrapAt(width int) func(string) string {
	return eachRow(func(l string) string {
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

var quoted = eachRow(func(l string) string { return "> " + l })

var damages = map[string]func(string) string{
	"clean":            func(s string) string { return s },
	"quoted":           quoted,
	"wrapped":          wrapAt(72),
	"wrapped, quoted":  func(s string) string { return quoted(wrapAt(60)(s)) },
	"unindented":       eachRow(func(l string) string { return strings.Join(strings.Fields(l), " ") }),
	"blank lines":      eachRow(func(l string) string { return l + "\n" }),
	"CRLF and BOM":     func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") },
	"colours":          eachRow(func(l string) string { return "\x1b[01;32m" + strings.Replace(l, " ", "\x1b[0m ", 1) }),
	"fenced":           func(s string) string { return "```console\n" + s + "```\n" },
	"hard spaces":      strings.NewReplacer(" ", "\u00a0").Replace,
	"entities":         strings.NewReplacer("<", "&lt;", ">", "&gt;").Replace,
	"HTML breaks":      strings.NewReplacer("<", "&lt;", ">", "&gt;", "\n", "<br/>").Replace,
	"lost hard spaces": strings.NewReplacer("  Link", "? Link", "          inet", "? ? ? ? ? inet").Replace,
	"misread":          strings.NewReplacer("  ", "Â\u00a0 ", "│", "â”‚").Replace,
	"GitHub's JSON": func(s string) string {
		data, _ := json.Marshal([]map[string]string{{"body": s}})
		return string(data)
	},
	"twice":            func(s string) string { return s + "\nFrom: the same\n" + s },
	"quoted in answer": func(s string) string { return s + "\nSomebody wrote:\n" + quoted(s) },
	"UTF-16": func(s string) string {
		var b []byte
		for _, u := range utf16.Encode([]rune("\ufeff" + s)) {
			b = append(b, byte(u), byte(u>>8))
		}
		return string(b)
	},
}
