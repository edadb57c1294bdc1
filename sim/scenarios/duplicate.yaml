schema: arpflux.scenario/1
description: Two RDMA hosts hold one address
hosts:
  - name: client
    ports:
      - {name: eth0, addresses: [192.0.2.1/24]}
  - name: server
    ports:
      - {name: eth0, addresses: [192.0.2.10/24]}
  - name: intruder
    ports:
      - {name: eth0, addresses: [192.0.2.10/24]}
expect:
  verdict: fault
  findings:
    - duplicate-ip@192.0.2.10
