// Package target turns the TARGET words of a command line into addresses.
package target

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/arpflux/arpflux/evidence"
)

const (
	maxRange      = 4096
	maxTotal      = 65536
	lookupTimeout = 5 * time.Second
)

// Resolver is the part of *net.Resolver that looks up host names.
type Resolver interface {
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// Parser holds what parsing needs from outside.
type Parser struct {
	Resolver Resolver
	Stdin    io.Reader // for @-
}

// word is one target and, if it came from a file, "FILE:LINE: ".
type word struct{ text, origin string }

// Parse returns the addresses in the order given, without repeats, and a label for each one that
// was given by name. Every word is checked before any name is looked up.
func (p Parser) Parse(ctx context.Context, args []string) ([]netip.Addr, []evidence.Label, error) {
	words, err := p.words(ctx, args)
	if err != nil {
		return nil, nil, err
	}
	spans := make([]span, len(words)) // left zero for names
	for i, w := range words {
		if isName(w.text) {
			continue
		}
		if spans[i], err = parseSpan(w.text); err != nil {
			return nil, nil, fmt.Errorf("%s%w", w.origin, err)
		}
	}
	s := set{labelled: map[netip.Addr]bool{}}
	for i, w := range words {
		if spans[i].first.IsValid() {
			err = s.addSpan(spans[i])
		} else {
			err = p.addHost(ctx, &s, w.text)
		}
		if err != nil {
			return nil, nil, fmt.Errorf("%s%w", w.origin, err)
		}
	}
	return s.addrs, s.labels, nil
}

func (p Parser) words(ctx context.Context, args []string) ([]word, error) {
	var words []word
	for _, arg := range args {
		path, isFile := strings.CutPrefix(arg, "@")
		if !isFile {
			words = append(words, word{text: strings.TrimSpace(arg)})
			continue
		}
		more, err := p.readFile(ctx, path)
		if err != nil {
			return nil, err
		}
		words = append(words, more...)
	}
	return words, nil
}

func (p Parser) addHost(ctx context.Context, s *set, name string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, lookupTimeout, fmt.Errorf("no reply in %s", lookupTimeout))
	defer cancel()
	found, err := p.Resolver.LookupNetIP(ctx, "ip", name)
	switch {
	case err != nil && ctx.Err() != nil:
		err = context.Cause(ctx)
	case err == nil && len(found) == 0:
		err = errors.New("it has no address")
	}
	if err != nil {
		return fmt.Errorf("cannot resolve %q: %w; check the name, or give the host's addresses", name, err)
	}
	hasIPv4 := slices.ContainsFunc(found, func(a netip.Addr) bool { return a.Unmap().Is4() })
	for _, a := range found {
		if a = a.Unmap(); a.Is4() != hasIPv4 {
			continue
		}
		if err := checkUnicast(a); err != nil {
			return fmt.Errorf("resolving %q: %w", name, err)
		}
		if err := s.addSpan(span{a, a}); err != nil {
			return err
		}
		if !s.labelled[a] {
			s.labelled[a] = true
			s.labels = append(s.labels, evidence.Label{Address: a, Host: name})
		}
	}
	return nil
}

type set struct {
	addrs    []netip.Addr
	labels   []evidence.Label
	labelled map[netip.Addr]bool // has a key for each of addrs
}

func (s *set) addSpan(r span) error {
	for a := r.first; a.IsValid() && a.Compare(r.last) <= 0; a = a.Next() {
		if _, seen := s.labelled[a]; seen {
			continue
		}
		if len(s.addrs) == maxTotal {
			return fmt.Errorf("the targets come to more than the limit of %d addresses: split them over several runs", maxTotal)
		}
		s.labelled[a] = false
		s.addrs = append(s.addrs, a)
	}
	return nil
}
