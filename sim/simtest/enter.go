// Package simtest runs a scenario, judges it, and compares the report with its expectation.
//
// A test binary calls Enter from TestMain, so that it works without root:
//
//	func TestMain(m *testing.M) {
//		if err := simtest.Enter(); err != nil {
//			log.Fatal(err)
//		}
//		m.Run()
//	}
package simtest

import "github.com/arpflux/arpflux/internal/host/ns"

// Init belongs first in the main of a program that calls Enter only for some of its commands. In a
// copy that Enter started, it keeps child processes from taking themselves for such copies.
func Init() { ns.Reexecuted() }

// Enter returns nil if this process can build labs. Without the privilege, it runs the program
// again from the start in a user namespace and exits with that copy's status, so call it before
// reading input or writing output. Its error says what forbids user namespaces, and the remedy.
func Enter() error { return ns.Elevate() }
