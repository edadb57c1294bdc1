schema: arpflux.scenario/1
description: Each port has the fix, and the larger arp_ignore=3 of conf.all undoes it
hosts:
  - name: client
    ports:
      - {name: eth0, addresses: [192.0.2.1/24]}
  - name: server
    sysctls: {arp_ignore: 3}
    ports:
      - {name: eth0, addresses: [192.0.2.10/24], sysctls: {arp_ignore: 1, arp_announce: 2}}
      - {name: eth1, addresses: [192.0.2.11/24], sysctls: {arp_ignore: 1, arp_announce: 2}}
expect:
  verdict: fault
  findings:
    - arp-flux@192.0.2.10
    - arp-flux@192.0.2.11
    - wrong-egress@192.0.2.11
