package rules

import (
	"slices"

	"github.com/arpflux/arpflux/diagnose/internal/facts"
	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/finding"
)

func init() { register("protection errors", rankErrors+30, protectionErrors) }

// protectionErrors reports completions that failed on a local memory key, and says how far the hosts bear
// out memory on the wrong device.
func protectionErrors(f *facts.Facts) (r Result) {
	hasTwoDevices := func(h *facts.Host) bool { return len(h.RDMA) > 1 || len(h.Predictions()) > 1 }
	r.reportErrors(f, finding.LocalProtectionError, func(found *finding.Finding, _ evidence.Symptom) {
		cause := "the memory may be registered on another device than the connection's, but no host is shown with two. " +
			"A wrong length or access right, or GPU memory that the adapter cannot reach, gives the same error"
		if slices.ContainsFunc(f.Hosts.All, hasTwoDevices) {
			cause = "the memory was probably registered on another device than the connection's: " +
				"between two ports of one host, a connection with no source address takes the destination's device"
		}
		found.Summary = "a completion failed on a local memory key"
		found.Evidence = append(found.Evidence, cause+". That is not ARP flux, and no ARP setting cures it")
	})
	return r
}
