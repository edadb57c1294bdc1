schema: arpflux.scenario/1
description: Flux, then a command that applies the fix, then a second probe
hosts:
  - name: client
    ports:
      - {name: eth0, addresses: [192.0.2.1/24]}
  - name: server
    ports:
      - {name: eth0, addresses: [192.0.2.10/24]}
      - {name: eth1, addresses: [192.0.2.11/24]}
expect:
  verdict: fault
  findings:
    - arp-flux@192.0.2.10
    - arp-flux@192.0.2.11
    - wrong-egress@192.0.2.11
steps:
  - name: apply the fix
    hosts: [server]
    run: |
      for port in eth0 eth1; do
        echo 1 > /proc/sys/net/ipv4/conf/$port/arp_ignore
        echo 2 > /proc/sys/net/ipv4/conf/$port/arp_announce
      done
    expect:
      verdict: ok
      findings: []
