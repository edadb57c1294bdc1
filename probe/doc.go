// Package probe asks the wire which port answers for an address: first with ARP, then by putting
// an RDMA connection manager (CM) question to each port that replied. It gathers evidence and
// leaves the verdict to package diagnose.
//
// [Plan] works out which local port asks for which address, and sends nothing. [Run] carries out
// that plan as a list of steps, one for each kind of question. The list is in steps.go.
package probe
