schema: arpflux.scenario/1
description: Two IPv6 ports in one subnet are healthy with default settings
hosts:
  - name: client
    ports:
      - {name: eth0, addresses: ["2001:db8::1/64"]}
  - name: server
    ports:
      - {name: eth0, addresses: ["2001:db8::10/64"]}
      - {name: eth1, addresses: ["2001:db8::11/64"]}
# Unlike ARP, neighbour discovery is answered only by the port that holds the address.
expect:
  verdict: ok
  findings: []
