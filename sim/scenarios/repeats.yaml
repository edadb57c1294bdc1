schema: arpflux.scenario/1
description: One MAC answers each request twice, as the two legs of a bond can
hosts:
  - name: client
    ports:
      - {name: eth0, addresses: [192.0.2.1/24]}
  - name: server
    ports:
      - {name: eth0, addresses: [192.0.2.10/24], hwaddr: "02:00:00:00:01:00"}
      - {name: eth1, addresses: [192.0.2.10/24], hwaddr: "02:00:00:00:01:00"}
expect:
  verdict: ok
  findings: []
