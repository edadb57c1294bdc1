package paste

import (
	"bufio"
	"encoding/json"
	"io"
	"strings"

	"github.com/arpflux/arpflux/internal/input/paste/line"
)

const (
	trackerHead = 64 << 10 // GitHub's API gives users and labels before the body
	maxTracker  = 64 << 20
)

var trackerStart = line.Pattern(`(?s)^[\s\[]*\{.*"body": ?"`)

// tracker gives, as text, the posts in the JSON of GitHub's API or of gh issue view.
type tracker struct {
	in     io.Reader
	tokens *json.Decoder
	text   io.Reader
	// The latest keys and values, which is enough to find a login in its "user" or "author".
	parent, key, login string
}

// untrack reports whether the text is such JSON, and if so gives the posts instead.
func untrack(text io.Reader) (io.Reader, bool) {
	in := bufio.NewReaderSize(text, trackerHead)
	if first, _ := in.Peek(1); len(first) == 0 || first[0] != '{' && first[0] != '[' {
		return in, false
	}
	if head, _ := in.Peek(trackerHead); !trackerStart().Match(head) {
		return in, false
	}
	return &tracker{in: in, tokens: json.NewDecoder(io.LimitReader(in, maxTracker)), text: strings.NewReader("")}, true
}

func (t *tracker) Read(p []byte) (int, error) {
	for {
		if n, err := t.text.Read(p); n > 0 || t.tokens == nil {
			return n, err
		}
		token, err := t.tokens.Token()
		if err != nil { // what is no JSON, or was cut short, is still text
			t.text, t.tokens = io.MultiReader(t.tokens.Buffered(), t.in), nil
			continue
		}
		word, _ := token.(string)
		switch {
		case token == json.Delim('{'):
			t.parent = t.key
		case t.key == "login" && (t.parent == "user" || t.parent == "author"):
			t.login = word
		case t.key == "title":
			t.text = strings.NewReader("Subject: " + word + "\n")
		case t.key == "body":
			t.text, t.login = strings.NewReader("From: "+t.login+"\n"+word+"\n"), ""
		}
		t.key = word
	}
}
