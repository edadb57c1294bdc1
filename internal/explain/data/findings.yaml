# One entry for each finding ID. A report takes title, state and impact from here.
# state completes "2 addresses are ..."; tells says where to run next, and how to read it.
- id: arp-flux
  title: ARP flux
  state: answered by more than one port of the same host
  impact: Ping can work through any of these ports. RDMA connections fail whenever a peer caches the wrong one.
  meaning: Several ports of one host answer ARP for one address. It was seen on the wire, or predicted from the host's settings on the assumption that one subnet is one segment.
  causes:
    - The ports share a broadcast domain and have Linux's default, arp_ignore=0. Different subnets on one VLAN are enough.
    - The fix was lost to a reboot or a re-created port, or never reached a pod, whose ports start from that namespace's defaults.
  next: arpflux check
  tells: On the host, or in the pod, it names the setting that lets each port answer. 'arpflux fix' prints the cure. Afterwards, flush the neighbour entries on the peers.
- id: wrong-port
  title: Wrong port
  state: answered only by the wrong port
  impact: There is one reply, so duplicate detectors see nothing. Peers send RDMA to a port that does not hold the address, and connections fail.
  meaning: One port answers ARP for the address, and it is not the port that holds it.
  causes:
    - arp_filter=1 or a strict rp_filter without source rules. Only the port with the first route answers, for every address.
    - The owner is on another segment, or its link is down, and arp_ignore=0 lets another port answer.
  next: arpflux check
  tells: On the host, it names the filter that mutes the owner. If there is none, look at the owner's link and VLAN first, or arp_ignore=1 will leave the address with no answer.
- id: duplicate-ip
  title: Duplicate address
  state: claimed by different hosts
  impact: Each peer reaches whichever host it cached, so connections fail or go to the wrong machine.
  meaning: Ports of different hosts claim one address, as their echo replies or configurations show, or a stranger answers a host's test of its own address. No ARP setting cures it.
  causes:
    - The address was given out twice, by a copied configuration or overlapping pools.
    - A failover left the address on both machines.
  next: ip -br link; ip -br address
  tells: Run it on the hosts with the hardware addresses in the report, and take the address off all but one.
- id: multiple-responders
  title: Several responders
  state: answered by more than one port, of one host or of several
  impact: This may be ARP flux or a duplicate address. Either way, a peer may cache a port that cannot take its RDMA connections.
  meaning: Several hardware addresses answer for one address, and the evidence does not show whether they belong to one host.
  causes:
    - ARP flux, if they are ports of one host.
    - A duplicate address, if they are not.
    - A proxy, or a second VRRP or HSRP master.
  next: ip -br link
  tells: Run it on the host that should have the address. If it lists all the responders, this is flux. A probe from a peer tells too, if the target lets ICMP echo in.
- id: proxy-arp
  title: Proxy ARP
  state: answered by a proxy
  impact: A peer that caches the proxy sends its RDMA traffic there, and depends on the proxy to forward it.
  meaning: A router answers for an address that it does not hold. This is a warning, or a fault when the owner answers as well.
  causes:
    - Proxy ARP is on by design, as in some container and cloud networks.
    - A router with proxy ARP has a wrong mask or route, and looks for the address elsewhere.
  next: ip route get ADDRESS; sysctl -a -r proxy_arp; ip neigh show proxy
  tells: Run it on the proxy. If the address is really on the asker's segment, the route or the proxy setting is wrong.
- id: silent-port
  title: Silent port
  state: on a live port but not answered
  impact: Peers cannot resolve the address, so RDMA connections to it cannot start.
  meaning: The address is on a port that is up, on a known host, and no port answers for it.
  causes:
    - arp_ignore stops the other ports, while arp_filter=1 or a strict rp_filter mutes the owner, because the route back leaves by another port.
    - arp_ignore=2 and the asker is in another subnet, or arp_ignore=8.
    - The port is on another VLAN than the asker, or a filter in nftables, arptables or tc drops ARP.
  next: arpflux check
  tells: On the host, it names the setting and the route that mute the port. If it finds nothing, look at the wiring and the packet filters.
- id: wrong-announce
  title: Wrong announcement
  state: announced from the wrong port
  impact: Peers learn from requests as well as replies, so they can cache the wrong port without ever asking.
  meaning: The host's own ARP requests pair one port's address with another port's hardware address. This is a warning when it is only predicted.
  causes:
    - arp_announce is below 2, and traffic from the address leaves by another port. arp_ignore alone does not stop it.
    - A script or failover agent announces the address on the wrong port.
  next: arpflux check
  tells: On the host, it reports wrong-announce if the settings are to blame, and 'arpflux fix' prints the cure.
- id: non-rdma-route
  title: Route without RDMA
  state: routed through a port with no RDMA device
  impact: Ping follows the route and works. RDMA CM finds no device on it, and fails to resolve the address.
  meaning: The local route to an RDMA peer leaves by a port with no RDMA device. Applications see ADDR_ERROR -19. No ARP setting cures it. It is a warning if the host has no RDMA port in that subnet, or if the route shown after the error is right.
  causes:
    - An Ethernet port and an RDMA port share a subnet, and the Ethernet route comes first.
    - The RDMA port has no address or route for that subnet.
    - The port's RDMA driver is not loaded.
  next: ip route get ADDRESS; rdma link
  tells: Run it on the client. The route must name an RDMA port. Add a route, give the RDMA ports their own subnet, or have the application bind an RDMA port's address.
- id: wrong-neighbor
  title: Wrong neighbour entry
  state: cached with the wrong port
  impact: RDMA connections that use the entry go to the wrong port until it is replaced.
  meaning: A neighbour table maps an address to a port that does not hold it. This is a warning if all that is known is that the cached port no longer answers, or that the addresses of two ports are cached alike.
  causes:
    - The address's host answers or announces from the wrong port.
    - That host was fixed, or the address moved, and the entry is older than the change.
    - A permanent entry is out of date.
  next: arpflux probe ADDRESS
  tells: Run it on the host with the entry. If only the owner answers, 'ip neigh flush to ADDRESS' is enough; a permanent entry needs 'ip neigh del'. Otherwise the entry comes back until the other host is fixed.
- id: gid-missing
  title: Missing GID
  state: without a RoCEv2 GID
  impact: RoCEv2 cannot use an address that is not in its port's GID table.
  meaning: The address is on a RoCE port whose GID table was read and has no RoCEv2 entry for it. A table that cannot be read is reported as untested.
  causes:
    - The table is full, as with many VLANs or addresses on one port.
    - RoCE is turned off on the adapter, or it has only RoCEv1.
    - The entry was not restored after a bond change or a move between namespaces.
  next: grep -s . /sys/class/infiniband/*/ports/*/gid_attrs/types/*
  tells: On the host, it lists the entries in use and their RoCE versions. If there is room, remove the address and add it again.
- id: cm-misdirected
  title: Misdirected CM request
  state: sent CM requests at the wrong port
  impact: A port that does not hold the address cannot accept the connection.
  meaning: A captured connection request went to a port that does not hold its address, and got no reply. A RoCE port drops such a request in silence.
  causes:
    - The server answered or announced ARP from the wrong port. The report cites that frame if it was captured.
    - The client's neighbour entry is stale or permanent.
  next: arpflux probe ADDRESS
  tells: Run it on the client. If the wrong port still answers, fix the server. If not, drop the client's entry.
- id: cm-port-mismatch
  title: CM port mismatch
  state: reached on one port and accepted on another
  impact: The two ends disagree about the path, so the accept fails, or the connection comes up and carries no data.
  meaning: A connection request arrived on one port of an adapter, and the listener accepted it through another. On InfiniBand a request to the wrong port is delivered, so this fits ARP flux but does not prove it.
  causes:
    - Both IPoIB ports are on one fabric and answer ARP for each other, so the client resolved the wrong port.
    - The application or dat.conf pairs an address with the wrong port.
  next: ip neigh
  tells: Run it on the client, and compare the last 8 bytes of the server's entries with 'ip link' on the server. Two addresses with one port GUID are flux. Old arp and ifconfig cut those bytes off.
- id: cm-rejected
  title: CM request rejected
  state: rejecting connections
  impact: The request reached an RDMA stack, which refused it for the reason given.
  meaning: A connection request was rejected. Reason 8 means that nothing listens on that port of that RDMA device; 28, that the application or the kernel refused it.
  causes:
    - The service is not running, or listens on another port or address.
    - On InfiniBand, ARP flux sent the request to another adapter of the server. On RoCE a wrong port is silent instead.
    - The application refused the client's parameters.
  next: rdma resource show cm_id
  tells: Run it on the server. If the service is in state LISTEN at that address and port, compare 'ip neigh' on the client with 'ip link' on the server.
- id: cm-unanswered
  title: CM request unanswered
  state: not answering connection requests
  impact: The client times out. A wrong port, a firewall on UDP 4791 and a missing GID all look like this.
  meaning: A CM request got no reply, and it is not shown to have gone to the wrong port. A RoCE port with no listener would have rejected it.
  causes:
    - The client or the server has cached the wrong port of the other.
    - A firewall drops UDP 4791.
    - The server has no GID for the address, uses another RoCE version, or has not loaded ib_cm.
  next: arpflux probe ADDRESS
  tells: Run it on the client, with all of the server's addresses. It shows which ports answer ARP, and which of those answer CM.
- id: local-protection-error
  title: Local protection error
  state: affected
  impact: The memory was probably registered on another device than the one that the connection uses.
  meaning: A work request named local memory that its key does not cover for that queue pair. The adapter found this by itself, and no ARP setting cures it.
  causes:
    - The memory is registered on one device and the connection uses another. Between two ports of one host, a connection with no source address takes the destination's device.
    - The buffer is outside its region, was deregistered, or lacks local write access.
    - GPU memory is not reachable by the adapter, because of the peer-memory driver, ACS or the IOMMU.
  next: rdma resource show qp; rdma resource show mr
  tells: Run it while the process lives. If its queue pair and its memory are on different devices, bind the source address or register the memory on each device.
- id: ibacm-unknown-source
  title: Source unknown to ibacm
  state: without an ibacm endpoint
  impact: ibacm cannot resolve paths from an address for which it has no endpoint.
  meaning: The local ibacm does not have the source address among its endpoints (status 7). Peers that ask for that address time out (status 6). This is not ARP flux.
  causes:
    - An old ibacm reads addresses only from ibacm_addr.cfg, at its start, and this one is not there.
    - A newer one learns them from IPoIB ports, and this port was down or is not IPoIB. It skips addresses in the file unless ibacm_opts.cfg has 'support_ips_in_addr_cfg 1'.
    - The source address belongs to another host.
  next: ib_acme -e; ip -br address
  tells: Run it on the host that logged the error. If the address is local and no endpoint has it, add the line 'ADDRESS DEVICE PORT default' to /etc/rdma/ibacm_addr.cfg there, and restart ibacm.
- id: no-answer
  title: No answer
  state: not answered by any port
  impact: Nothing can connect to an address that does not resolve. It may be unused, down or on another segment.
  meaning: Nothing answered for the address, and it is not known to be on a live port. Silence on only some local ports is information, as rails may be isolated by design.
  causes:
    - The address is unused, or its host or port is down.
    - The port is on another VLAN or partition.
    - arp_filter, rp_filter or arp_ignore mutes the port.
  next: ip -br address; arpflux check
  tells: Run it on the host that should have the address. If the port is up and nothing mutes it, look at the wiring.
- id: shared-subnet
  title: Shared subnet
  state: in a subnet that several ports of one host share
  impact: With Linux's default settings, such ports answer for each other's addresses if they share a segment.
  meaning: Ports of one host share a subnet, and the settings that decide who answers are not all known; or one of several ports answered and is not proven to be the owner. This is a warning, and makes the verdict inconclusive unless there is a fault.
  causes:
    - The host has the default settings, and so has ARP flux.
    - A filter lets only one port answer.
    - Nothing is wrong, because the settings are right or the ports are on separate segments.
  next: arpflux check
  tells: On the host, it reads the settings. Without arpflux there, paste the output of "sysctl -a -r 'arp_|rp_filter'", 'ip rule' and 'ip route show table all'.
- id: wrong-egress
  title: Wrong egress
  state: sending through another port
  impact: RDMA can still work, but ordinary IP traffic from the address leaves by a port that does not hold it.
  meaning: Traffic from one port's address leaves by another port. This is a warning, as hosts with only arp_ignore=1 and arp_announce=2 do it, and their RDMA works.
  causes:
    - The ports share a subnet and have no source rules, so the first route takes everything.
    - A source rule is missing or names an empty table, as after a network manager has removed it.
  next: ip rule; ip route show table all
  tells: On the host, each address needs a rule to a table that routes by its own port. 'arpflux fix --egress' prints them.
- id: mtu-mismatch
  title: MTU mismatch
  state: on ports that disagree about the MTU
  impact: Connections can come up and then stall on the first large message.
  meaning: A port's configured MTU is not that of most ports in its subnet. This is a warning. Switches are not seen, and no large packet is sent.
  causes:
    - Jumbo frames were not set on this port, or were lost when it was re-created.
    - IPoIB ports mix connected and datagram mode.
  next: ip link; ibv_devinfo
  tells: Compare mtu and active_mtu on both ends, and with the switch.
- id: boot-change
  title: Change at the next boot
  state: affected
  impact: A file in sysctl.d differs from the running value. It is applied again whenever a port reappears.
  meaning: A boot file will change an ARP setting of ports that share a subnet. This is a warning if an address would no longer be answered and announced by its own port alone, and otherwise information.
  causes:
    - A fix was applied with 'sysctl -w' and never saved.
    - A later file, or a distribution's wildcard, overrides the saved fix.
    - A file was edited and has not been applied.
  next: systemd-analyze cat-config sysctl.d
  tells: It prints the files in the order in which they apply. The report names the file and line that win.
