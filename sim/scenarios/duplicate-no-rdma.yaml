schema: arpflux.scenario/1
description: Two hosts without RDMA hold one address
hosts:
  - name: client
    ports:
      - {name: eth0, addresses: [192.0.2.1/24]}
  - name: server
    rdma: false
    ports:
      - {name: eth0, addresses: [192.0.2.10/24]}
  - name: intruder
    rdma: false
    ports:
      - {name: eth0, addresses: [192.0.2.10/24]}
# An echo sent to each MAC comes back from that MAC.
expect:
  verdict: fault
  findings:
    - duplicate-ip@192.0.2.10
