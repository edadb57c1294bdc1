schema: arpflux.scenario/1
description: Flux on a host without RDMA, seen from a single address
hosts:
  - name: client
    ports:
      - {name: eth0, addresses: [192.0.2.1/24]}
  - name: server
    rdma: false
    ports:
      - {name: eth0, addresses: [192.0.2.10/24]}
      - {name: eth1, addresses: [192.0.2.11/24]}
targets: [192.0.2.11]
# An echo sent to each MAC comes back from one port. Nothing shows which port is the owner.
expect:
  verdict: fault
  findings:
    - arp-flux@192.0.2.11
