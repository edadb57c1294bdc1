schema: arpflux.scenario/1
description: rp_filter=1 with arp_ignore=1 and source rules is healthy
hosts:
  - name: client
    ports:
      - {name: eth0, addresses: [192.0.2.1/24]}
  - name: server
    ports:
      - {name: eth0, addresses: [192.0.2.10/24], sysctls: {rp_filter: 1, arp_ignore: 1}}
      - {name: eth1, addresses: [192.0.2.11/24], sysctls: {rp_filter: 1, arp_ignore: 1}}
    routes:
      - {to: 192.0.2.0/24, port: eth0, table: 100}
      - {to: 192.0.2.0/24, port: eth1, table: 101}
    rules:
      - {from: 192.0.2.10, table: 100}
      - {from: 192.0.2.11, table: 101}
expect:
  verdict: ok
  findings: []
