package facts

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/list"
)

// Vantage is where a view was captured, held against the known hosts.
type Vantage struct {
	evidence.Vantage
	// On is the capturing host and port. Its Host is nil if that is no known one, and its Port is nil if that
	// is unknown.
	On Place
	// Assumed means that nothing shows On, but that it is the only host given and nothing speaks against it.
	Assumed bool
}

// Vantage tells where a view was captured. Of a probe's view, it has only the port.
func (f *Facts) Vantage(view evidence.View) *Vantage {
	if v := f.vantages[view]; v != nil {
		return v
	}
	return &Vantage{Vantage: evidence.Vantage{View: view, Port: view.Port}}
}

// Located reports whether the source shows which host took the capture, be that a known one or not.
func (v *Vantage) Located() bool {
	return v.Host != "" || len(v.Sent) > 0 || len(v.Ends) == 1 || v.Mirrored
}

// SameHost reports whether two views are known to be from one host.
func (v *Vantage) SameHost(other *Vantage) bool {
	return v.Host == other.Host && (v.Host != "" || v.View.Source == other.View.Source)
}

// OtherPort reports whether two views are known to be from different ports, by their names or by the
// numbers that one capture has for them.
func (v *Vantage) OtherPort(other *Vantage) bool {
	if v.AllPorts && other.AllPorts && v.SameHost(other) && v.View.Source == other.View.Source {
		return v.View.Port != other.View.Port
	}
	return v.Port != "" && other.Port != "" && v.Port != other.Port
}

// VLANs is the path of tags and tunnels around the frames. A tool's run has a path only to keep it apart.
func (v *Vantage) VLANs() string {
	if v.Asks {
		return ""
	}
	return v.View.Path
}

func (f *Facts) indexVantages() {
	f.vantages = map[evidence.View]*Vantage{}
	// What a host sent on one of its ports tells whose the others in that capture are.
	type capture struct{ source, host string }
	sent := map[capture][]netip.Addr{}
	for _, v := range f.Evidence.Vantages {
		key := capture{v.View.Source, v.Host}
		if v.AllPorts && len(sent[key]) < maxCompared {
			sent[key] = append(sent[key], v.Sent[:min(len(v.Sent), maxCompared)]...)
		}
	}
	for _, told := range f.Evidence.Vantages {
		v := &Vantage{Vantage: told}
		if v.AllPorts {
			v.Sent = sent[capture{v.View.Source, v.Host}]
		}
		f.locate(v)
		f.vantages[v.View] = v
	}
}

func (f *Facts) locate(v *Vantage) {
	ends := list.Filter(list.Map(v.Ends, f.placeOf), func(p Place) bool { return p.Host != nil })
	switch {
	case v.Host != "":
		v.On.Host = f.hostCalled(v.Host)
	case len(v.Sent) > 0:
		for _, address := range v.Sent[:min(len(v.Sent), maxCompared)] {
			if holder, ok := f.Hosts.Holder(address); ok {
				v.On.Host = holder.Host
			}
		}
	case len(v.Ends) == 1 && len(ends) == 1:
		v.On.Host = ends[0].Host
	case len(f.Hosts.All) == 1 && !v.Mirrored && (len(v.Ends) == 0 || len(ends) > 0):
		v.On.Host = f.Hosts.All[0]
		v.Assumed = true
	}
	h := v.On.Host
	switch {
	case h == nil:
	case v.Port != "":
		v.On.Port = h.Port(v.Port)
	case len(ends) == 1 && ends[0].Host == h:
		v.On.Port = ends[0].Port
	default:
		v.On.Port = onlyLivePort(h)
	}
}

// placeOf finds the port of a party to a reply. It is zero if no known host has it.
func (f *Facts) placeOf(party evidence.Party) Place {
	if place, ok := f.Hosts.PortOf(party.HWAddr); ok {
		return place
	}
	holder, _ := f.Hosts.Holder(party.Address)
	return holder
}

// hostCalled finds a host by the name in its prompt, which has no domain. It is nil if there is none.
func (f *Facts) hostCalled(name string) *Host {
	if h := f.Hosts.Named(name); h != nil || len(f.Hosts.All) > maxCompared {
		return h
	}
	for _, h := range f.Hosts.All {
		if strings.HasPrefix(h.Name, name+".") {
			return h
		}
	}
	return nil
}

// onlyLivePort is nil unless the host is known to have just one port that peers can ask.
func onlyLivePort(h *Host) *evidence.Port {
	live := list.Filter(list.Pointers(h.Ports), func(p *evidence.Port) bool {
		return SpeaksARP(p) && p.State != evidence.StateDown
	})
	if !h.Read.Ports || len(live) != 1 {
		return nil
	}
	return live[0]
}

// SpeaksARP is false for a loopback or a dummy, whose addresses other ports may answer for or not.
func SpeaksARP(port *evidence.Port) bool {
	return !port.NoARP && port.Link != evidence.LinkLoopback && port.Name != "lo"
}

// isEnd reports whether the address may be that of the capturing port.
func (v *Vantage) isEnd(address netip.Addr) bool {
	return slices.ContainsFunc(v.Ends, func(end evidence.Party) bool { return end.Address == address })
}
