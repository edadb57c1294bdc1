schema: arpflux.scenario/1
description: On separate segments, each port answers alone for the other's address
segments: [rail0, rail1]
hosts:
  - name: client
    sysctls: {arp_ignore: 1, arp_announce: 2}
    ports:
      - {name: eth0, segment: rail0, addresses: [192.0.2.1/24]}
      - {name: eth1, segment: rail1, addresses: [192.0.2.2/24]}
  - name: server
    ports:
      - {name: eth0, segment: rail0, addresses: [192.0.2.10/24]}
      - {name: eth1, segment: rail1, addresses: [192.0.2.11/24]}
# No request gets two replies, so this is not flux.
expect:
  verdict: fault
  findings:
    - wrong-port@192.0.2.10
    - wrong-port@192.0.2.11
