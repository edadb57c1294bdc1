schema: arpflux.scenario/1
description: ARP is clean, and the server drops RoCEv2 as a firewall would
hosts:
  - name: client
    ports:
      - {name: eth0, addresses: [192.0.2.1/24]}
  - name: server
    sysctls: {arp_ignore: 1, arp_announce: 2}
    ports:
      - {name: eth0, addresses: [192.0.2.10/24]}
      - {name: eth1, addresses: [192.0.2.11/24]}
    local_priority: 100
    rules:
      - {dport: 4791, action: blackhole, priority: 10}
expect:
  verdict: ok
  findings: []
