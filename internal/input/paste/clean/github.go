package clean

import (
	"encoding/json"
	"io"
	"strings"

	"github.com/arpflux/arpflux/internal/input/paste/line"
)

const (
	maxIssue = 64 << 20
	// issueHeadSize is large because GitHub's API gives users and labels before the body.
	issueHeadSize = 64 << 10
)

// issueStart finds the start of the JSON of GitHub's API or of gh issue view.
var issueStart = line.Pattern(`(?s)^[\s\[]*\{.*"body": ?"`)

// issueReader gives the posts in such JSON as if they were mail, under From: and Subject: lines.
type issueReader struct {
	in     io.Reader
	tokens *json.Decoder // nil once the JSON has ended
	text   io.Reader     // what is left of the latest post

	// The latest strings are enough to find a login in its "user" or "author".
	previous string // the latest token, if it was a string
	object   string // the key of the object that opened last
	login    string // who wrote the next body; empty if unknown
}

func newIssueReader(in io.Reader) *issueReader {
	return &issueReader{in: in, tokens: json.NewDecoder(io.LimitReader(in, maxIssue)), text: strings.NewReader("")}
}

func (r *issueReader) Read(p []byte) (int, error) {
	for {
		n, err := r.text.Read(p)
		if n > 0 || r.tokens == nil {
			return n, err
		}
		r.readToken()
	}
}

func (r *issueReader) readToken() {
	token, err := r.tokens.Token()
	if err != nil {
		// What is no JSON, or was cut short, is still text.
		r.text = io.MultiReader(r.tokens.Buffered(), r.in)
		r.tokens = nil
		return
	}
	value, _ := token.(string)
	switch {
	case token == json.Delim('{'):
		r.object = r.previous
	case r.previous == "login" && (r.object == "user" || r.object == "author"):
		r.login = value
	case r.previous == "title":
		r.text = strings.NewReader("Subject: " + value + "\n")
	case r.previous == "body":
		r.text = strings.NewReader("From: " + r.login + "\n" + value + "\n")
		r.login = ""
	}
	r.previous = value
}
