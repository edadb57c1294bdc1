schema: arpflux.scenario/1
description: Half of the fix, arp_announce=2, changes no reply
hosts:
  - name: client
    ports:
      - {name: eth0, addresses: [192.0.2.1/24]}
  - name: server
    sysctls: {arp_announce: 2}
    ports:
      - {name: eth0, addresses: [192.0.2.10/24]}
      - {name: eth1, addresses: [192.0.2.11/24]}
expect:
  verdict: fault
  findings:
    - arp-flux@192.0.2.10
    - arp-flux@192.0.2.11
    - wrong-egress@192.0.2.11
