schema: arpflux.scenario/1
description: A router with a stale route answers beside the true owner
segments: [front, back]
hosts:
  - name: client
    ports:
      - {name: eth0, segment: front, addresses: [192.0.2.1/24]}
  - name: server
    ports:
      - {name: eth0, segment: front, addresses: [192.0.2.10/24]}
  - name: router
    rdma: false
    sysctls: {forwarding: 1}
    ports:
      - {name: eth0, segment: front, addresses: [192.0.2.254/24], sysctls: {proxy_arp: 1}}
      - {name: eth1, segment: back, addresses: [198.51.100.254/24]}
    routes:
      - {to: 192.0.2.10, port: eth1}
targets: [192.0.2.10]
expect:
  verdict: fault
  findings:
    - proxy-arp@192.0.2.10
