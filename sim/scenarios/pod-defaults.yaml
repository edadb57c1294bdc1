schema: arpflux.scenario/1
description: A node has the fix, and a pod's namespace on it starts from the defaults again
hosts:
  - name: client
    ports:
      - {name: eth0, addresses: [192.0.2.1/24]}
  - name: node
    sysctls: {arp_ignore: 1, arp_announce: 2}
    ports:
      - {name: eth0, addresses: [192.0.2.20/24]}
      - {name: eth1, addresses: [192.0.2.21/24]}
  # The pod. Ports that are moved into a namespace leave their settings behind.
  - name: server
    ports:
      - {name: net1, addresses: [192.0.2.10/24]}
      - {name: net2, addresses: [192.0.2.11/24]}
expect:
  verdict: fault
  findings:
    - arp-flux@192.0.2.10
    - arp-flux@192.0.2.11
    - wrong-egress@192.0.2.11
