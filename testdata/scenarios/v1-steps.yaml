# Frozen: every later version must read it. It uses the keys that v1.yaml lacks.
schema: arpflux.scenario/1
description: A stale entry, a server in the background, and a port that goes and comes back
inventory: true
hosts:
  - name: client
    ports:
      - {name: eth0, addresses: [192.0.2.1/24]}
    neighbors:
      - {address: 192.0.2.10, hwaddr: server/eth0, state: permanent}
      - {address: 192.0.2.99, hwaddr: "02:00:00:00:09:09", port: eth0}
  - name: server
    sysctls: {arp_ignore: 1, arp_announce: 2}
    ports:
      - {name: eth0, addresses: [192.0.2.10/24], hwaddr: "02:aa:00:00:00:01", wins_arp: true}
      - {name: eth1, addresses: [192.0.2.11/24]}
expect: {verdict: ok, findings: []}
steps:
  - {run: cat /proc/net/arp, output: "02:aa:00:00:00:01"}
  - {name: serve, hosts: [server], run: echo listening; exec sleep 600, background: true, output: listening}
  - {hosts: all, run: exit 3, status: 3, timeout: 30}
  - {hosts: server, run: "false", status: nonzero}
  - {port: server/eth1, state: no-carrier, targets: [192.0.2.11], expect: {verdict: fault}}
  - {port: server/eth1, state: down}
  - {port: server/eth1, state: up, expect: {verdict: ok, findings: []}}
