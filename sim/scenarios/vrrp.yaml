schema: arpflux.scenario/1
description: Two routers take turns with one address and one virtual MAC
hosts:
  - name: client
    ports:
      - {name: eth0, addresses: [192.0.2.1/24]}
  - name: server
    rdma: false
    ports:
      - {name: eth0, addresses: [192.0.2.10/24], hwaddr: "00:00:5e:00:01:01"}
  - name: standby
    rdma: false
    ports:
      - {name: eth0, addresses: [192.0.2.10/24], hwaddr: "00:00:5e:00:01:01", state: down}
expect:
  verdict: ok
  findings: []
steps:
  - {port: server/eth0, state: no-carrier}
  - port: standby/eth0
    state: up
    expect:
      verdict: ok
      findings: []
