#!/bin/sh
# Stands for your own set-up. Its arguments are the RDMA ports.
set -eu
for port in "$@"; do
	echo 1 >"/proc/sys/net/ipv4/conf/$port/arp_ignore"
	echo 2 >"/proc/sys/net/ipv4/conf/$port/arp_announce"
done
