// Package traffic tests the verdicts on captures and pasted traffic from input to report, above all where
// the traffic is damaged or shows only a part of what happened.
package traffic
