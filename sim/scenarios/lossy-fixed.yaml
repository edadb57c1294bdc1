schema: arpflux.scenario/1
description: The healed host of fixed, probed over a cable that loses 30% of frames each way
hosts:
  - name: client
    ports:
      - {name: eth0, addresses: [192.0.2.1/24], loss: 30%}
  - name: server
    ports:
      - {name: eth0, addresses: [192.0.2.10/24], sysctls: {arp_ignore: 1, arp_announce: 2}}
      - {name: eth1, addresses: [192.0.2.11/24], sysctls: {arp_ignore: 1, arp_announce: 2}}
expect:
  verdict: ok
  findings: []
