schema: arpflux.scenario/1
description: With arp_ignore=8 no port answers
hosts:
  - name: client
    ports:
      - {name: eth0, addresses: [192.0.2.1/24]}
  - name: server
    ports:
      - {name: eth0, addresses: [192.0.2.10/24], sysctls: {arp_ignore: 8}}
      - {name: eth1, addresses: [192.0.2.11/24], sysctls: {arp_ignore: 8}}
expect:
  verdict: fault
  findings:
    - no-answer@192.0.2.10
    - no-answer@192.0.2.11
