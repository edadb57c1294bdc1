schema: arpflux.scenario/1
description: arp_ignore=2 ignores a sender outside the subnet
hosts:
  - name: client
    ports:
      - {name: eth0, addresses: [192.0.2.200/24]}
  - name: server
    ports:
      - {name: eth0, addresses: [192.0.2.10/25], sysctls: {arp_ignore: 2}}
      - {name: eth1, addresses: [192.0.2.11/25], sysctls: {arp_ignore: 2}}
# The server's /25 does not include the client.
expect:
  verdict: fault
  findings:
    - no-answer@192.0.2.10
    - no-answer@192.0.2.11
