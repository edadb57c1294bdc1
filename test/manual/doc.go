// Package manual keeps the manual true. Its tests run every example in a lab and compare the output with the page,
// and follow every link between pages.
//
// An example is a console block under a comment that names a scenario and one of its hosts:
//
//	<!-- lab: flux client -->
//	```console
//	$ sudo arpflux probe --brief 192.0.2.10
//	FAULT arp-flux
//	```
//
// Output that ends with a line of three dots is shown only in part. With -update, the tests write today's output into
// the pages, and keep the number of lines before the dots.
package manual
