schema: arpflux.scenario/1
description: Two RDMA hosts hold one IPv6 address
hosts:
  - name: client
    ports:
      - {name: eth0, addresses: ["2001:db8::1/64"]}
  - name: server
    ports:
      - {name: eth0, addresses: ["2001:db8::10/64"]}
  - name: intruder
    ports:
      - {name: eth0, addresses: ["2001:db8::10/64"]}
# A lab has no duplicate address detection, which would disable the second holder.
expect:
  verdict: fault
  findings:
    - duplicate-ip@2001:db8::10
