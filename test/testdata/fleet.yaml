# The cluster of the recipes' tests. Written for them; the lab's kernel gives the answers.
schema: arpflux.scenario/1
hosts:
  - name: gpu01
    sysctls: &fixed {arp_ignore: 1, arp_announce: 2}
    ports: [{name: eth0, addresses: [192.0.2.10/24]}, {name: eth1, addresses: [192.0.2.11/24]}]
  - name: gpu02
    sysctls: *fixed
    ports: [{name: eth0, addresses: [192.0.2.20/24]}, {name: eth1, addresses: [192.0.2.21/24]}]
  - name: gpu03 # has flux
    ports: [{name: eth0, addresses: [192.0.2.30/24]}, {name: eth1, addresses: [192.0.2.31/24]}]
  - name: gpu04
    sysctls: *fixed
    ports: [{name: eth0, addresses: [192.0.2.40/24]}, {name: eth1, addresses: [192.0.2.41/24]}]
