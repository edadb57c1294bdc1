schema: arpflux.scenario/1
description: Every way to write loss, delay and duplication
seed: 7
hosts:
  - name: client
    ports:
      - {name: eth0, addresses: [192.0.2.1/24], delay: 200us}
  - name: server
    rdma: false
    sysctls: {arp_ignore: 1, arp_announce: 2}
    ports:
      - {name: eth0, addresses: [192.0.2.10/24], delay: 1.5ms, loss: 0}
      - {name: eth1, addresses: [192.0.2.11/24], loss: 30%, duplicate: 0.1}
      - {name: eth2, addresses: [192.0.2.12/24], loss: 0.3, duplicate: 2.5%}
      - {name: eth3, addresses: [192.0.2.13/24], loss: 100%, delay: 0}
targets: [192.0.2.10]
expect: {verdict: ok}
