package format

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/arpflux/arpflux/internal/input/paste/line"
	"github.com/arpflux/arpflux/internal/input/paste/word"
)

// jsonDocument collects the output of ip -j, however it was wrapped or indented. Each object is then
// read as the text that ip would have printed, so that the two forms cannot come to differ.
type jsonDocument struct {
	text    []byte
	rows    []line.Row // without their text
	offsets []int      // where each row begins in text
	depth   int        // of open square brackets
}

// startsJSON reports whether a row begins a list that ip -j could have printed.
func startsJSON(text string) bool {
	if text[0] != '[' {
		return false
	}
	head := text[1:min(len(text), 40)]
	head = strings.TrimLeft(head, " ")
	if head == "" {
		return true
	}
	if head[0] != '{' {
		return false
	}
	head = strings.ReplaceAll(head[1:], " ", "")
	return head == "" ||
		word.HasAnyPrefix(head, `"ifindex"`, `"ifname"`, `"addr_info"`, `"dst"`, `"type"`, `"priority"`, `}`)
}

// takeJSON reports whether the row belongs to the document that has begun.
func (p *Parser) takeJSON(r line.Row) bool {
	d := p.json
	isProse := len(d.rows) > 0 && strings.Count(r.Text, " ") > 3 && !strings.Contains(r.Text, `"`)
	if isProse || len(d.text) > line.MaxLength {
		p.endJSON()
		return false
	}
	d.offsets = append(d.offsets, len(d.text))
	d.text = append(d.text, r.Text...)
	d.depth += strings.Count(r.Text, "[") - strings.Count(r.Text, "]")
	r.Text = ""
	d.rows = append(d.rows, r)
	if d.depth <= 0 {
		p.endJSON()
	}
	return true
}

// endJSON reads the document, if there is one, as far as it is sound.
func (p *Parser) endJSON() {
	d := p.json
	if d == nil {
		return
	}
	p.json = nil
	err := p.readObjects(d)
	p.readPending()
	if p.Listing == nil {
		return
	}
	last := d.rows[len(d.rows)-1].Number
	p.Listing.Last = last
	if err != nil || d.depth > 0 {
		p.NotUnderstood(last)
	}
}

func (p *Parser) readObjects(d *jsonDocument) error {
	decoder := json.NewDecoder(bytes.NewReader(d.text))
	if _, err := decoder.Token(); err != nil { // the opening bracket
		return err
	}
	for decoder.More() {
		// The object begins at the decoder's offset, or after a comma there.
		i, _ := slices.BinarySearch(d.offsets, int(decoder.InputOffset())+2)
		r := d.rows[max(i-1, 0)]
		var o object
		if err := decoder.Decode(&o); err != nil {
			return err
		}
		for _, text := range o.asText() {
			r.Text = text
			if w := strings.Fields(text); len(w) > 0 && !p.takeText(r, w) {
				p.NotUnderstood(r.Number)
			}
		}
	}
	return nil
}
