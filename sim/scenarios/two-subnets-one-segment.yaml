schema: arpflux.scenario/1
description: Ports in different subnets flux too when they share a segment
hosts:
  - name: client
    ports:
      - {name: eth0, addresses: [192.0.2.1/24, 198.51.100.1/24]}
  - name: server
    ports:
      - {name: eth0, addresses: [192.0.2.10/24]}
      - {name: eth1, addresses: [198.51.100.10/24]}
# Each subnet has its own route, so egress is right.
expect:
  verdict: fault
  findings:
    - arp-flux@192.0.2.10
    - arp-flux@198.51.100.10
