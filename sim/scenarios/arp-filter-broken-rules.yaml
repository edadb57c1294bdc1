schema: arpflux.scenario/1
description: The fix plus arp_filter=1, over a source rule whose table names the wrong port
hosts:
  - name: client
    ports:
      - {name: eth0, addresses: [192.0.2.1/24]}
  - name: server
    sysctls: {arp_ignore: 1, arp_announce: 2, arp_filter: 1}
    ports:
      - {name: eth0, addresses: [192.0.2.10/24]}
      - {name: eth1, addresses: [192.0.2.11/24]}
    routes:
      - {to: 192.0.2.0/24, port: eth0, table: 101}
    rules:
      - {from: 192.0.2.11, table: 101}
inventory: true
expect:
  verdict: fault
  findings:
    - silent-port@192.0.2.11
