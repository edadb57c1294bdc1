// Package roce holds the headers of RDMA over Converged Ethernet.
package roce
