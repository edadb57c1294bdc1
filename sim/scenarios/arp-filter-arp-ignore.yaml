schema: arpflux.scenario/1
description: arp_filter=1 with arp_ignore=1 silences the second port
hosts:
  - name: client
    ports:
      - {name: eth0, addresses: [192.0.2.1/24]}
  - name: server
    ports:
      - {name: eth0, addresses: [192.0.2.10/24], sysctls: {arp_filter: 1, arp_ignore: 1}}
      - {name: eth1, addresses: [192.0.2.11/24], sysctls: {arp_filter: 1, arp_ignore: 1}}
# eth0 does not hold 192.0.2.11, and eth1 is not the route back.
expect:
  verdict: fault
  findings:
    - no-answer@192.0.2.11
