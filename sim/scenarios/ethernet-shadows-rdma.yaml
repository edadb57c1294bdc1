schema: arpflux.scenario/1
description: A management port without RDMA is the only one to answer for the RDMA port
hosts:
  - name: client
    ports:
      - {name: eth0, addresses: [192.0.2.1/24]}
  - name: server
    sysctls: {rp_filter: 1}
    ports:
      - {name: eth0, addresses: [192.0.2.10/24], rdma: false}
      - {name: eth1, addresses: [192.0.2.11/24]}
inventory: true
expect:
  verdict: fault
  findings:
    - wrong-port@192.0.2.11
