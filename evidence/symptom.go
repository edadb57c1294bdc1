package evidence

import "net/netip"

// SymptomKind is what an RDMA stack complained of.
type SymptomKind string

// The kinds.
const (
	SymptomNoDevice      SymptomKind = "no-device"      // ADDR_ERROR -19: the route's port has no RDMA device
	SymptomUnresolved    SymptomKind = "unresolved"     // ADDR_ERROR -110: no neighbour answered
	SymptomUnanswered    SymptomKind = "unanswered"     // a CM request timed out
	SymptomRejected      SymptomKind = "rejected"       // a CM request was rejected
	SymptomPortMismatch  SymptomKind = "port-mismatch"  // it came in on one port and was accepted on another
	SymptomProtection    SymptomKind = "protection"     // a completion failed on a local memory key
	SymptomUnknownSource SymptomKind = "unknown-source" // ibacm has no endpoint for the source address
	SymptomOther         SymptomKind = "other"          // one with many causes, such as "retry exceeded"
)

// Symptom is an error that an RDMA stack gave. Address, Host and Port are empty where the error does not
// tell them, and Ref is zero unless it was read from a file.
type Symptom struct {
	Kind    SymptomKind `json:"kind"`
	Address netip.Addr  `json:"address,omitzero"` // that it is about, if known
	Host    string      `json:"host,omitempty"`   // that gave it, if known
	Port    string      `json:"port,omitempty"`   // the local one, if known
	Detail  string      `json:"detail"`           // the error in words
	// Next is the command that tells its causes apart, if it has several.
	Next string `json:"next,omitempty"`
	Ref  Ref    `json:"ref,omitzero"`
}
