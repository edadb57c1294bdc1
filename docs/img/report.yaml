# The lab in report.png; ../html.md says how to remake the picture.
schema: arpflux.scenario/1
description: Four hosts with four rails, one of which has lost its ARP settings
hosts:
  - name: login
    ports:
      - {name: eth0, addresses: [192.0.2.1/24]}
  - name: gpu01
    sysctls: {arp_ignore: 1, arp_announce: 2}
    ports:
      - {name: eth0, addresses: [192.0.2.10/24]}
      - {name: eth1, addresses: [192.0.2.11/24]}
      - {name: eth2, addresses: [192.0.2.12/24]}
      - {name: eth3, addresses: [192.0.2.13/24]}
  - name: gpu02
    sysctls: {arp_ignore: 1, arp_announce: 2}
    ports:
      - {name: eth0, addresses: [192.0.2.20/24]}
      - {name: eth1, addresses: [192.0.2.21/24]}
      - {name: eth2, addresses: [192.0.2.22/24]}
      - {name: eth3, addresses: [192.0.2.23/24]}
  - name: gpu03
    ports:
      - {name: eth0, addresses: [192.0.2.30/24]}
      - {name: eth1, addresses: [192.0.2.31/24]}
      - {name: eth2, addresses: [192.0.2.32/24]}
      - {name: eth3, addresses: [192.0.2.33/24]}
  - name: gpu04
    sysctls: {arp_ignore: 1, arp_announce: 2}
    ports:
      - {name: eth0, addresses: [192.0.2.40/24]}
      - {name: eth1, addresses: [192.0.2.41/24]}
      - {name: eth2, addresses: [192.0.2.42/24]}
      - {name: eth3, addresses: [192.0.2.43/24]}
expect:
  verdict: fault
