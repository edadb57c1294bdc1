schema: arpflux.scenario/1
description: A host that also holds the sender's address answers nothing
hosts:
  - name: client
    ports:
      - {name: eth0, addresses: [192.0.2.1/24]}
  - name: server
    ports:
      - {name: eth0, addresses: [192.0.2.10/24]}
      - {name: eth1, addresses: [192.0.2.11/24, 192.0.2.1/32]}
# With accept_local=0, a request from a local address fails source validation.
expect:
  verdict: fault
  findings:
    - no-answer@192.0.2.10
    - no-answer@192.0.2.11
