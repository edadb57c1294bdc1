schema: arpflux.scenario/1
description: With rp_filter=1 alone the first port answers for both addresses
hosts:
  - name: client
    ports:
      - {name: eth0, addresses: [192.0.2.1/24]}
  - name: server
    ports:
      - {name: eth0, addresses: [192.0.2.10/24], sysctls: {rp_filter: 1}}
      - {name: eth1, addresses: [192.0.2.11/24], sysctls: {rp_filter: 1}}
# The route back to the client is by eth0, whichever address is asked for.
expect:
  verdict: fault
  findings:
    - wrong-port@192.0.2.11
