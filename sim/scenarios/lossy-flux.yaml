schema: arpflux.scenario/1
description: The host of flux, probed over a cable that loses 30% of frames each way
hosts:
  - name: client
    ports:
      - {name: eth0, addresses: [192.0.2.1/24], loss: 30%}
  - name: server
    ports:
      - {name: eth0, addresses: [192.0.2.10/24]}
      - {name: eth1, addresses: [192.0.2.11/24]}
expect:
  verdict: fault
  findings:
    - arp-flux@192.0.2.10
    - arp-flux@192.0.2.11
    - wrong-egress@192.0.2.11
