# Frozen: every later version must read this file, and build the same lab. It uses every key.
schema: arpflux.scenario/1
description: Every key of version 1
prober: client
segments: [fabric, management]
hosts:
  - name: server
    sysctls: {arp_announce: 2, icmp_echo_ignore_all: 0}
    ports:
      - name: eth0
        segment: fabric
        addresses: [192.0.2.10/24, "2001:db8::10/64"]
        mtu: 9000
        sysctls: &own-address-only {arp_ignore: 1, locktime: 50}
      - name: eth1.7
        segment: fabric
        addresses: [192.0.2.11/24]
        mtu: 9000
        sysctls: *own-address-only
      - {name: eno1, segment: management, addresses: [198.51.100.10/24], rdma: false}
    routes:
      - {to: 192.0.2.0/24, port: eth1.7, src: 192.0.2.11, table: 101}
      - {to: default, via: 198.51.100.1, metric: 50}
      - {to: "2001:db8:1::/48", via: "2001:db8::1", port: eth0}
    rules:
      - {from: 192.0.2.11, table: 101, priority: 1000}
      - {to: 203.0.113.0/24, iif: lo, oif: eno1, table: main, priority: 1001}
  - name: client
    rdma: false
    ports:
      - {name: eth0, segment: fabric, addresses: [192.0.2.1/24, "2001:db8::1/64"], mtu: 9000}
targets: [192.0.2.10, 192.0.2.11, 192.0.2.12]
expect:
  verdict: fault
  findings: [no-answer@192.0.2.12]
