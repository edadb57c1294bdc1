schema: arpflux.scenario/1
description: An address moves to a standby host, so two MACs answer, one at a time
hosts:
  - name: client
    ports:
      - {name: eth0, addresses: [192.0.2.1/24]}
  - name: server
    rdma: false
    ports:
      - {name: eth0, addresses: [192.0.2.10/24]}
  - name: standby
    rdma: false
    ports:
      - {name: eth0, addresses: [192.0.2.10/24], state: down}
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
