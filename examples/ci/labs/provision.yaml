schema: arpflux.scenario/1
description: Our provisioning script cures flux, even in the unlucky order
hosts:
  - name: client
    ports:
      - {name: eth0, addresses: [192.0.2.1/24]}
  - name: server
    ports:
      - {name: eth0, addresses: [192.0.2.10/24], wins_arp: true}
      - {name: eth1, addresses: [192.0.2.11/24]}
# Seeing the fault first shows that the lab can fail.
expect: {verdict: fault}
steps:
  - name: provision
    hosts: [server]
    run: sh provision.sh eth0 eth1
    expect: {verdict: ok, findings: []}
