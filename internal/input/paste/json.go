package paste

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// document collects the output of ip -j, which is then read as the text that ip would have printed.
type document struct {
	text   []byte
	starts []int // in text, of each row
	rows   []row
	depth  int
}

func startsJSON(s string) bool {
	if s[0] != '[' {
		return false
	}
	s = strings.ReplaceAll(s[:min(len(s), 40)], " ", "")
	return s == "[" || s == "[{" || slices.ContainsFunc([]string{`"ifindex"`, `"ifname"`, `"addr_info"`, `"dst"`, `"type"`, `"priority"`, `}`},
		func(key string) bool { return strings.HasPrefix(s, "[{"+key) })
}

// collect reports whether the row belongs to the document.
func (s *session) collect(r row) bool {
	d := s.json
	if len(d.text) > maxLine || len(d.rows) > 0 && strings.Count(r.text, " ") > 3 && !strings.Contains(r.text, `"`) {
		s.endJSON()
		return false
	}
	d.starts, d.text = append(d.starts, len(d.text)), append(d.text, r.text...)
	d.depth += strings.Count(r.text, "[") - strings.Count(r.text, "]")
	r.text = ""
	if d.rows = append(d.rows, r); d.depth <= 0 {
		s.endJSON()
	}
	return true
}

func (s *session) endJSON() {
	d := s.json
	if d == nil {
		return
	}
	s.json = nil
	dec := json.NewDecoder(strings.NewReader(string(d.text)))
	dec.UseNumber()
	_, err := dec.Token()
	for err == nil && dec.More() {
		i, _ := slices.BinarySearch(d.starts, int(dec.InputOffset())+2)
		r := d.rows[max(i-1, 0)]
		var o object
		if err = dec.Decode(&o); err != nil {
			break
		}
		for _, r.text = range o.lines() {
			if w := strings.Fields(r.text); len(w) > 0 && !s.take(r, w) {
				s.puzzle(r.number)
			}
		}
	}
	s.settle()
	if last := d.rows[len(d.rows)-1].number; s.listing != nil {
		s.listing.last = last
		if err != nil || d.depth > 0 {
			s.puzzle(last)
		}
	}
}

type object map[string]json.RawMessage

func (o object) text(key string) string {
	var list []string
	if json.Unmarshal(o[key], &list) == nil {
		return strings.Join(list, " ")
	}
	return strings.Trim(string(o[key]), `"`)
}

func (o object) has(key string) bool { return o[key] != nil }

func (o object) child(key string) (child object) {
	_ = json.Unmarshal(o[key], &child) // what is no object is absent
	return child
}

func (o object) list(key string) (list []object) {
	_ = json.Unmarshal(o[key], &list) // likewise
	return list
}

// words prints the keys that are present. Each is a name, or name=word where ip's text differs.
func (o object) words(keys string) string {
	var b strings.Builder
	for key := range strings.FieldsSeq(keys) {
		key, word, _ := strings.Cut(key, "=")
		switch value := o.text(key); {
		case !o.has(key):
		case value == "" || value == "true":
			b.WriteString(" " + cmp.Or(word, key))
		default:
			b.WriteString(" " + cmp.Or(word, key) + " " + value)
		}
	}
	return b.String()
}

func (o object) prefix(address, length string) string {
	return strings.TrimSuffix(o.text(address)+"/"+o.text(length), "/")
}

func (o object) lines() []string {
	switch {
	case o.has("ifname"):
		return o.portLines()
	case o.has("priority"):
		text := o.text("priority") + ":" + o.words("not") + " from " + o.prefix("src", "srclen")
		if o.has("dst") {
			text += " to " + o.prefix("dst", "dstlen")
		}
		if o.has("fwmark") {
			text += " fwmark " + o.prefix("fwmark", "fwmask")
		}
		if o.has("l3mdev") {
			text += " lookup [l3mdev-table]"
		}
		for _, key := range []string{"uid", "sport", "dport"} {
			if o.has(key + "_start") {
				text += fmt.Sprintf(" %s %s-%s", strings.Replace(key, "uid", "uidrange", 1), o.text(key+"_start"), o.text(key+"_end"))
			}
		}
		return []string{text + o.words("tos iif oif ipproto sport dport tun_id table=lookup suppress_prefixlen=suppress_prefixlength goto nop") + " " + o.text("action")}
	case o.has("dst") && (o.has("state") || o.has("lladdr") || o.has("proxy")):
		return []string{o.text("dst") + o.words("dev lladdr proxy") + " " + o.text("state")}
	case o.has("dst"):
		text := o.text("type") + " " + o.text("dst") + o.words("tos gateway=via dev table protocol=proto scope prefsrc=src metric pref") + " " + o.text("flags")
		for _, hop := range o.list("nexthops") {
			text += " nexthop" + hop.words("gateway=via dev") + " " + hop.text("flags")
		}
		return []string{text}
	}
	return nil
}

func (o object) portLines() []string {
	name := strings.TrimSuffix(o.text("ifname")+"@"+o.text("link"), "@")
	if !o.has("flags") { // -br
		text := name + " " + o.text("operstate")
		for _, a := range o.list("addr_info") {
			text += " " + a.prefix("local", "prefixlen")
		}
		return []string{text}
	}
	info := o.child("linkinfo")
	lines := []string{
		fmt.Sprintf("%s: %s: <%s>%s qdisc -", cmp.Or(o.text("ifindex"), "0"), name, strings.ReplaceAll(o.text("flags"), " ", ","), o.words("mtu master")),
		"link/" + o.text("link_type") + " " + o.text("address") + " " + info.text("info_kind") + info.child("info_data").words("id table"),
	}
	for _, a := range o.list("addr_info") {
		text := a.prefix("local", "prefixlen")
		if a.has("address") {
			text = a.text("local") + " peer " + a.prefix("address", "prefixlen")
		}
		if a.has("local") {
			lines = append(lines, a.text("family")+" "+text+a.words("scope secondary tentative dynamic")+" valid_lft forever")
		}
	}
	return lines
}
