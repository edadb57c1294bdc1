// Package snapshot writes, reads and redacts the saved form of a host. See docs/snapshot.md.
package snapshot

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/words/safe"
)

// Schema names the format and its version.
const Schema = "arpflux.snapshot/1"

type document struct {
	Schema string `json:"schema"`
	evidence.Host
}

// Write prints h as indented JSON, with no null for a list.
func Write(w io.Writer, h evidence.Host) error {
	// JSON would turn every stray byte into U+FFFD, and so two ports into one.
	valid := func(s string) string {
		if utf8.ValidString(s) {
			return s
		}
		return safe.Text(s)
	}
	h = clone(h)
	eachPortName(&h, func(name *string) { *name = valid(*name) })
	data, err := json.MarshalIndent(document{Schema, h}, "", "  ")
	if err != nil {
		return err
	}
	_, err = w.Write(append(escapeInvisible(data), '\n'))
	return err
}

// clone copies h deeply, making every list and map non-nil but those that JSON leaves out.
func clone(h evidence.Host) evidence.Host {
	h.Read.Tables, h.Unknown = slices.Clone(h.Read.Tables), filled(h.Unknown)
	h.All, h.Default = settings(h.All), settings(h.Default)
	h.Ports, h.Routes, h.Rules = filled(h.Ports), filled(h.Routes), filled(h.Rules)
	h.Neighbors, h.RDMA, h.Boot = filled(h.Neighbors), filled(h.RDMA), filled(h.Boot)
	for i, p := range h.Ports {
		h.Ports[i].Addresses, h.Ports[i].Settings = filled(p.Addresses), settings(p.Settings)
	}
	for i, r := range h.Routes {
		h.Routes[i].Hops = slices.Clone(r.Hops)
	}
	for i, r := range h.Rules {
		if r.Suppress != nil {
			h.Rules[i].Suppress = new(*r.Suppress)
		}
	}
	for i, p := range h.RDMA {
		h.RDMA[i].GIDs = filled(p.GIDs)
	}
	return h
}

func filled[T any](list []T) []T { return append([]T{}, list...) }

func settings(s evidence.Settings) evidence.Settings {
	c := make(evidence.Settings, len(s))
	maps.Copy(c, s)
	return c
}

// escapeInvisible escapes what JSON allows but a terminal acts on: DEL, C1 controls, bidi overrides.
func escapeInvisible(data []byte) []byte {
	out := make([]byte, 0, len(data)+1)
	for _, r := range string(data) {
		if r < 0x7f || strconv.IsPrint(r) {
			out = utf8.AppendRune(out, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return out
}

// eachPortName visits every field that names a port.
func eachPortName(h *evidence.Host, visit func(*string)) {
	for i := range h.Ports {
		visit(&h.Ports[i].Name)
		visit(&h.Ports[i].Master)
		visit(&h.Ports[i].Parent)
	}
	for _, r := range h.Routes {
		for i := range r.Hops {
			visit(&r.Hops[i].Port)
		}
	}
	for i := range h.Rules {
		visit(&h.Rules[i].In)
		visit(&h.Rules[i].Out)
	}
	for i := range h.Neighbors {
		visit(&h.Neighbors[i].Port)
	}
	for i, p := range h.RDMA {
		visit(&h.RDMA[i].Netdev)
		for j := range p.GIDs {
			visit(&p.GIDs[j].Netdev)
		}
	}
	for i := range h.Boot {
		visit(&h.Boot[i].Port)
	}
}
