package twin

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/arpflux/arpflux/diagnose"
	"github.com/arpflux/arpflux/internal/list"
	"github.com/arpflux/arpflux/internal/words/safe"
)

// Schema is the version of a Proof's JSON form.
const Schema = "arpflux.verify/1"

// Outcome is what trying a fix on a twin showed.
type Outcome string

// The outcomes.
const (
	Healed    Outcome = "healed"   // the twin had a fault, and has none after the script
	NoFault   Outcome = "no-fault" // none was predicted, and the twin had none
	Partly    Outcome = "partly-healed"
	NotHealed Outcome = "not-healed"
	Unproven  Outcome = "unproven" // the twin cannot stand for the host
)

// Proof is the record of a Verify.
type Proof struct {
	Schema  string  `json:"schema"`
	Host    string  `json:"host"`
	Outcome Outcome `json:"outcome"`
	Summary string  `json:"summary"`
	Egress  bool    `json:"egress"` // leaving by a wrong port counts as a fault
	Script  string  `json:"script"`
	// Output is what the script printed.
	Output string `json:"script_output"`
	// Before and After are nil where the twin was not probed.
	Before *State   `json:"before,omitempty"`
	After  *State   `json:"after,omitempty"`
	Notes  []string `json:"notes"`
}

// Safe reports whether the script was shown to do what it says.
func (p Proof) Safe() bool { return p.Outcome == Healed || p.Outcome == NoFault || p.Outcome == Partly }

// State is what the wire showed of the twin at one time.
type State struct {
	Rows   []Row           `json:"addresses"`
	Report diagnose.Report `json:"report"` // of the probe
}

// Row is what the wire showed of one address.
type Row struct {
	Address netip.Addr `json:"address"`
	Port    string     `json:"port"` // that holds it
	ARP     []string   `json:"arp"`  // the ports that answered
	CM      []string   `json:"cm"`   // likewise
	// Leaves is the port by which a packet from the address left; empty if none did, or for IPv6.
	Leaves string `json:"leaves,omitempty"`
	// Announces is the port whose request for that packet's next hop carried the address.
	Announces string `json:"announces,omitempty"`
	// Toward is that packet's destination, if it lay beyond the address's subnet.
	Toward netip.Addr `json:"toward,omitzero"`
	// Asker is who got the answers in ARP, if only a peer in a wider subnet was answered wrongly.
	Asker  netip.Addr    `json:"asker,omitzero"`
	Faults []diagnose.ID `json:"faults"`
}

func (s *State) faulty() (addresses []netip.Addr) {
	for _, row := range s.Rows {
		if len(row.Faults) > 0 && !slices.Contains(addresses, row.Address) {
			addresses = append(addresses, row.Address)
		}
	}
	return addresses
}

// worseThan reports whether an address has gone wrong, or silent, since an earlier state of the twin.
func (s *State) worseThan(earlier *State) bool {
	for i, now := range s.Rows {
		if then := earlier.Rows[i]; len(now.Faults) > 0 && len(then.Faults) == 0 || len(now.ARP) == 0 && len(then.ARP) > 0 {
			return true
		}
	}
	return false
}

// Text gives the proof for a person, with the outcome last, where it stays on the screen.
func (p Proof) Text() string {
	var b strings.Builder
	if p.Before != nil {
		p.Before.write(&b, "Before, on a twin of "+safe.Text(p.Host))
	}
	if p.After != nil {
		p.After.write(&b, "After the script")
	}
	if !p.Safe() && p.Output != "" {
		b.WriteString("\nThe script printed:\n")
		for line := range strings.Lines(p.Output) {
			fmt.Fprintln(&b, "  "+safe.Text(strings.TrimSuffix(line, "\n")))
		}
	}
	if len(p.Notes) > 0 {
		b.WriteString("\nNotes:\n")
	}
	for _, note := range p.Notes {
		fmt.Fprintln(&b, "  "+safe.Text(note))
	}
	fmt.Fprintf(&b, "\n%s  %s\n", strings.ToUpper(strings.ReplaceAll(string(p.Outcome), "-", " ")), safe.Text(p.Summary))
	return b.String()
}

func (s *State) write(b *strings.Builder, heading string) {
	fmt.Fprintf(b, "\n%s:\n", heading)
	cell := func(ports ...string) string {
		if text := few(ports); text != "" {
			return safe.Text(text)
		}
		return "-"
	}
	w := tabwriter.NewWriter(b, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "  address\tis on\tanswers ARP\tanswers CM\tannounces\tleaves by")
	for _, row := range s.Rows {
		fmt.Fprintf(w, "  %s\t%s\t%s\t%s\t%s\t%s", row.Address, cell(row.Port), cell(row.ARP...), cell(row.CM...), cell(row.Announces), cell(row.Leaves))
		if len(row.Faults) > 0 {
			fmt.Fprint(w, "\t<- ", few(list.Map(row.Faults, func(id diagnose.ID) string { return string(id) })))
		}
		if row.Asker.IsValid() {
			fmt.Fprint(w, " (asked by ", row.Asker, ")")
		}
		if row.Toward.IsValid() {
			fmt.Fprint(w, " (sending to ", row.Toward, ")")
		}
		fmt.Fprintln(w)
	}
	_ = w.Flush() // a Builder never fails
}
