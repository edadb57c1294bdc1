package paste

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/arpflux/arpflux/evidence"
)

const (
	formDevice = "ibstat" // or ibstatus, or ibv_devinfo
	formGIDs   = "show_gids"
	formNetdev = "ibdev2netdev"
	formRDMA   = "rdma link"
)

func rdmaShapes() []*shape {
	return []*shape{
		{kind: kindRDMA, form: formDevice, starts: func(w []string) bool {
			return len(w) == 2 && (w[0] == "hca_id:" || w[0] == "CA" && w[1][0] == '\'')
		}, read: func(s *session, w []string) bool {
			if s.listing.seen[w[1]] {
				s.again()
			}
			s.listing.seen[w[1]], s.device = true, &device{name: strings.Trim(w[1], "'")}
			return true
		}},
		{kind: kindRDMA, form: formDevice, starts: func(w []string) bool { // ibstatus
			return len(w) == 6 && begins(w, "Infiniband", "device") && w[3] == "port"
		}, read: func(s *session, w []string) bool {
			name := strings.Trim(w[2], "'")
			ok := s.addRDMA(evidence.RDMAPort{Device: name}, w[4])
			s.device = &device{name: name, ported: ok}
			return ok
		}},
		{kind: kindRDMA, form: formNetdev, read: readNetdev, starts: func(w []string) bool {
			return len(w) > 3 && (w[1] == "port" && w[3] == "==>" || len(w) > 8 && w[len(w)-3] == "==>" && slices.Contains(w, "port"))
		}, goesOn: columns(6)},
		{kind: kindRDMA, form: formRDMA, read: readRDMALink, starts: func(w []string) bool {
			return len(w) > 2 && w[2] != "" && (w[0] == "link" || isIndex(strings.Replace(w[0], "/", "", 1))) && strings.Contains(w[1], "/") &&
				(w[2] == "state" || w[2] == "subnet_prefix")
		}, goesOn: func(w, next []string) bool { return rdmaGrammar.goesOn(w[2:], next) }},
		{kind: kindRDMA, form: formGIDs, goesOn: columns(7), read: func(s *session, _ []string) bool {
			if len(s.listing.rdma) > 0 {
				s.again()
			}
			return true
		}, starts: func(w []string) bool { return begins(w, "DEV", "PORT", "INDEX") }},
		{kind: kindRDMA, form: formGIDs, read: readGID, starts: func(w []string) bool {
			return len(w) > 3 && len(w[3]) == 39 && isNumber(w[1]) && isNumber(w[2]) && strings.Count(w[3], ":") == 7
		}, goesOn: func(w, next []string) bool {
			return !isGIDVersion(w[len(w)-2]) && columns(7)(w, next) && (isGIDVersion(w[len(w)-1]) && len(next) == 1 && hasDigit(next[0]) &&
				!strings.Contains(next[0], "=") || slices.ContainsFunc(next, isGIDVersion))
		}},
		{kind: kindRDMA, form: formGIDs, starts: func(w []string) bool { return strings.HasPrefix(w[0], "n_gids_found=") }, read: readGIDCount},
		{kind: kindProviders, read: readProvider, starts: func(w []string) bool {
			return len(w) > 3 && (w[2] == "nonthreadsafe" || w[2] == "threadsafe") && w[0][0] != '#'
		}, goesOn: func(w, next []string) bool {
			return strings.Count(strings.Join(w, ""), `"`) < 4 && columns(10)(w, next) && strings.ContainsAny(strings.Join(next, ""), `".`)
		}},
		{kind: kindEndpoints, read: func(s *session, w []string) bool {
			port, _ := strconv.Atoi(w[2])
			if a := s.names.address(w[0]); a.IsValid() {
				w[0] = a.String()
			}
			s.listing.endpoints = append(s.listing.endpoints, evidence.Endpoint{Name: w[0], Device: w[1], Port: port, Line: s.line})
			return true
		}, starts: func(w []string) bool {
			return len(w) == 4 && len(w[2]) == 1 && isNumber(w[2]) && w[0][0] != '#' && w[1][0] >= 'a' && hasDigit(w[1]) &&
				(w[3] == "default" || len(w[3]) > 3 && len(w[3]) < 7 && w[3][0] != '-' && strings.Trim(w[3], "0123456789abcdefABCDEFx") == "" && !isNumber(w[3]))
		}},
	}
}

var rdmaGrammar = newGrammar(`state physical_state netdev subnet_prefix lid sm_lid lmc netdev_index`, ``)

func isGIDVersion(s string) bool { return s == "v1" || s == "v2" }

func rdmaState(s string) evidence.State {
	switch strings.TrimPrefix(strings.ToUpper(strings.Trim(s, "()")), "PORT_") {
	case "ACTIVE", "UP":
		return evidence.StateUp
	case "DOWN":
		return evidence.StateDown
	case "INIT", "INITIALIZING", "ARMED":
		return evidence.StateNoCarrier
	}
	return ""
}

func (s *session) addRDMA(r evidence.RDMAPort, port string) bool {
	var err error
	if r.Number, err = strconv.Atoi(port); err != nil {
		return false
	}
	key := r.Device + "/" + port + " " + r.Netdev
	if s.listing.seen[key] {
		s.again()
	}
	r.Line = s.line
	s.listing.seen[key], s.listing.rdma = true, append(s.listing.rdma, r)
	return true
}

func readNetdev(s *session, w []string) bool {
	r := evidence.RDMAPort{Device: w[0], Netdev: after(w, "==>"), State: rdmaState(w[len(w)-1])}
	if w[1] != "port" { // -v starts with the PCI address
		r.Device = w[1]
	}
	return r.State != "" && s.addRDMA(r, after(w, "port"))
}

func readRDMALink(s *session, w []string) bool {
	name, port, _ := strings.Cut(strings.TrimSuffix(w[1], ":"), "/")
	r := evidence.RDMAPort{Device: name, Netdev: after(w, "netdev"), State: rdmaState(after(w, "state"))}
	if slices.Contains(w, "sm_lid") {
		r.Link = evidence.LinkInfiniBand
	}
	return s.addRDMA(r, port)
}

func readGID(s *session, w []string) bool {
	address, err := netip.ParseAddr(w[3])
	version := slices.IndexFunc(w, isGIDVersion)
	if err != nil || version < 0 {
		return false
	}
	g := evidence.GID{Address: address.Unmap(), RoCEv2: w[version] == "v2", Netdev: after(w, w[version])}
	g.Index, _ = strconv.Atoi(w[2])
	all := s.listing.rdma
	if n := len(all); n == 0 || all[n-1].Device != w[0] || strconv.Itoa(all[n-1].Number) != w[1] || all[n-1].GIDs[len(all[n-1].GIDs)-1].Index >= g.Index {
		if !s.addRDMA(evidence.RDMAPort{Device: w[0], Netdev: g.Netdev}, w[1]) {
			return false
		}
	}
	r := &s.listing.rdma[len(s.listing.rdma)-1]
	if r.GIDs = append(r.GIDs, g); g.RoCEv2 {
		r.Link = evidence.LinkEthernet
	}
	return true
}

// readGIDCount trusts the tables only if the count shows that no row was left out.
func readGIDCount(s *session, w []string) bool {
	rows := 0
	for _, r := range s.listing.rdma {
		rows += len(r.GIDs)
	}
	whole := w[0] == "n_gids_found="+strconv.Itoa(rows)
	for i := range s.listing.rdma {
		s.listing.rdma[i].GIDsRead = whole
	}
	s.listing.cut = s.listing.cut || !whole
	s.endListing()
	return true
}

// readProvider reads dat.conf. Distributions ship one that lists adapters which the host may not
// have, so its lines only tell which names stand for which ports.
func readProvider(s *session, w []string) bool {
	_, rest, _ := strings.Cut(strings.Join(w, " "), `"`)
	parameters, _, ok := strings.Cut(rest, `"`)
	if fields := strings.Fields(parameters); ok && len(fields) == 2 {
		port, _ := strconv.Atoi(fields[1])
		s.listing.endpoints = append(s.listing.endpoints, evidence.Endpoint{Name: w[0], Device: fields[0], Port: port, Line: s.line})
	}
	return ok
}

// device is the adapter that ibstat or ibv_devinfo is describing.
type device struct {
	name   string
	iwarp  bool
	ported bool
}

var deviceKeys = set(`ca number firmware hardware node system port state physical rate base lmc sm capability link transport default phys`)

// deviceDetail reads a line under an adapter's heading.
func (s *session) deviceDetail(r row, w []string) bool {
	key, value, ok := strings.Cut(strings.ToLower(r.text), ":")
	value, _, _ = strings.Cut(strings.TrimSpace(value), " ")
	if isIndex(value) { // ibstatus numbers its states
		value = w[len(w)-1]
	}
	if !ok || !deviceKeys[strings.ToLower(strings.TrimSuffix(w[0], ":"))] && (!strings.Contains(key, "_") || strings.Contains(key, " ") || len(w) > 4) &&
		!strings.HasPrefix(key, "gid[") {
		return len(w) == 1 && (strings.Contains(w[0], "_") && w[0] == strings.ToUpper(w[0]) || w[0][0] == '(')
	}
	switch d, all := s.device, s.listing.rdma; {
	case key == "transport":
		d.iwarp = value == "iwarp"
	case key == "port":
		d.ported = s.addRDMA(evidence.RDMAPort{Device: d.name, IWARP: d.iwarp}, value)
	case strings.HasPrefix(key, "port ") && isNumber(key[len("port "):]):
		d.ported = s.addRDMA(evidence.RDMAPort{Device: d.name}, key[len("port "):])
	case !d.ported || len(all) == 0:
	case key == "state":
		all[len(all)-1].State = rdmaState(value)
	case key == "link_layer", key == "link layer":
		all[len(all)-1].Link = linkOf(value)
	}
	return true
}
