package paste

import "testing"

func TestALeaseIsRead(t *testing.T) {
	for style, text := range map[string]string{
		"text": `2: eth0: <BROADCAST,MULTICAST,UP,LOWER_UP> mtu 1500 qdisc noqueue state UP group default qlen 1000
    link/ether 02:00:00:00:01:00 brd ff:ff:ff:ff:ff:ff
    inet 192.0.2.10/24 metric 100 brd 192.0.2.255 scope global dynamic noprefixroute eth0
       valid_lft 8999sec preferred_lft 8999sec
    inet 198.51.100.10/24 scope global eth0
       valid_lft forever preferred_lft forever
`,
		"JSON": `[{"ifindex":2,"ifname":"eth0","flags":["BROADCAST","UP","LOWER_UP"],"mtu":1500,"link_type":"ether","address":"02:00:00:00:01:00",` +
			`"addr_info":[{"family":"inet","local":"192.0.2.10","prefixlen":24,"scope":"global","dynamic":true,"label":"eth0"},` +
			`{"family":"inet","local":"198.51.100.10","prefixlen":24,"scope":"global","label":"eth0"}]}]`,
	} {
		if got := mustRead(t, text).Hosts[0].Ports[0].Addresses; len(got) != 2 || !got[0].Dynamic || got[1].Dynamic {
			t.Errorf("%s: got %+v", style, got)
		}
	}
}
