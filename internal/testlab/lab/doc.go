// Package lab is the one lab for tests: hosts that are network namespaces, cabled to the bridges of a switch.
//
// It is built with ip(8) and imports nothing of the product, so that it can judge the product's own labs and readers.
// It works as root, as an ordinary user in a user namespace, and in the VM of test/vm/run.
//
//	func TestMain(m *testing.M) { lab.MainWithBinary(m) }
//
//	func TestFlux(t *testing.T) {
//		l := lab.New(t, lab.Options{})
//		l.Host("192.0.2.10", "192.0.2.11")
//		l.Host("192.0.2.90").Probe("192.0.2.11").WantFaults("arp-flux 192.0.2.11")
//	}
package lab
