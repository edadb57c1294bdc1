// Package test checks the built binary from outside, in labs made with ip(8) and judged by the
// kernel, arping and tshark. Of the code that it tests, it imports only the types of a report.
//
// ARPFLUX_BIN names a binary to test in place of building one. ARPFLUX_TEST_SLOWDOWN, a whole
// number, stretches listening windows and deadlines on a slow machine such as an emulated one.
package test
