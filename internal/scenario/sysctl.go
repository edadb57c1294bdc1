package scenario

import "slices"

// Sysctl is a setting that a scenario may choose, from 0 to Max.
type Sysctl struct {
	Name    string
	Max     int
	Default int // The kernel's own default, which a lab has whatever the outer machine says.
}

// ConfSysctls live in net/ipv4/conf. forwarding is first because writing it resets others.
var ConfSysctls = []Sysctl{
	{"forwarding", 1, 0},
	{"arp_ignore", 8, 0},
	{"arp_announce", 2, 0},
	{"arp_filter", 1, 0},
	{"arp_accept", 2, 0},
	{"arp_notify", 1, 0},
	{"arp_evict_nocarrier", 1, 1},
	{"drop_gratuitous_arp", 1, 0},
	{"rp_filter", 2, 0},
	{"accept_local", 1, 0},
	{"src_valid_mark", 1, 0},
	{"proxy_arp", 1, 0},
	{"proxy_arp_pvlan", 1, 0},
	{"medium_id", 255, 0},
	{"route_localnet", 1, 0},
	{"ignore_routes_with_linkdown", 1, 0},
	{"drop_unicast_in_l2_multicast", 1, 0},
	{"promote_secondaries", 1, 0},
	{"accept_redirects", 1, 1},
	{"secure_redirects", 1, 1},
	{"send_redirects", 1, 1},
	{"shared_media", 1, 1},
	{"log_martians", 1, 0},
}

// NeighSysctls live in net/ipv4/neigh. A new port copies them from the outer machine, whatever
// its namespace, and they have no "all".
var NeighSysctls = []Sysctl{
	{"locktime", 6000, 100},   // hundredths of a second
	{"proxy_delay", 6000, 80}, // likewise
	{"proxy_qlen", 65535, 64},
	{"base_reachable_time_ms", 3600000, 30000},
	{"retrans_time_ms", 3600000, 1000},
	{"delay_first_probe_time", 3600, 5},
	{"gc_stale_time", 3600, 60},
	{"mcast_solicit", 255, 3},
	{"mcast_resolicit", 255, 0},
	{"ucast_solicit", 255, 3},
	{"app_solicit", 255, 0},
	{"unres_qlen_bytes", 1 << 24, 212992},
}

// ICMPSysctls live in net/ipv4.
var ICMPSysctls = []Sysctl{
	{"icmp_echo_ignore_all", 1, 0},
	{"icmp_errors_use_inbound_ifaddr", 1, 0},
	{"icmp_ratelimit", 3600000, 1000},
	{"icmp_ratemask", 1<<19 - 1, 6168},
}

// These are the settings that a host and a port may have.
var (
	hostSysctls = slices.Concat(ConfSysctls, ICMPSysctls)
	portSysctls = slices.Concat(ConfSysctls, NeighSysctls)
)
