schema: arpflux.scenario/1
description: arp_ignore=3 leaves out only host-scope addresses, so flux remains
hosts:
  - name: client
    ports:
      - {name: eth0, addresses: [192.0.2.1/24]}
  - name: server
    ports:
      - {name: eth0, addresses: [192.0.2.10/24], sysctls: {arp_ignore: 3}}
      - {name: eth1, addresses: [192.0.2.11/24], sysctls: {arp_ignore: 3}}
# The first route is that of eth0, so echo replies from 192.0.2.11 leave by eth0.
expect:
  verdict: fault
  findings:
    - arp-flux@192.0.2.10
    - arp-flux@192.0.2.11
    - wrong-egress@192.0.2.11
