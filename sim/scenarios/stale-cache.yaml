schema: arpflux.scenario/1
description: The server is fixed, and the client's neighbour table still holds the wrong port
hosts:
  - name: client
    ports:
      - {name: eth0, addresses: [192.0.2.1/24]}
    neighbors:
      - {address: 192.0.2.11, hwaddr: server/eth0, state: reachable}
  - name: server
    sysctls: {arp_ignore: 1, arp_announce: 2}
    ports:
      - {name: eth0, addresses: [192.0.2.10/24]}
      - {name: eth1, addresses: [192.0.2.11/24]}
expect:
  verdict: fault
  findings:
    - wrong-neighbor@192.0.2.11
