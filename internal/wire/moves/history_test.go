package moves_test

import (
	"math/rand/v2"
	"net/netip"
	"testing"
	"time"

	"github.com/arpflux/arpflux/evidence"
	"github.com/arpflux/arpflux/internal/wire/moves"
)

const seeds = 500

// segment is some peers that keep asking for one address.
type segment struct {
	random       *rand.Rand
	peers, ports int
	inOrder      bool // the peers ask at even intervals, and always in one order

	history moves.History
	now     time.Time
}

func newSegment(seed uint64, fewestPeers int) *segment {
	random := rand.New(rand.NewPCG(seed, 0))
	return &segment{
		random:  random,
		peers:   fewestPeers + random.IntN(60)/(1+random.IntN(15)),
		ports:   2 + random.IntN(3),
		inOrder: random.IntN(2) == 0,
		now:     time.Unix(1e9, 0),
	}
}

// askAll has each peer ask once, and be answered by the port that portFor gives.
func (s *segment) askAll(portFor func(peer int) int) {
	for i, peer := range s.random.Perm(s.peers) {
		wait := time.Duration(1+s.random.IntN(60_000)) * time.Millisecond
		if s.inOrder {
			peer = i
			wait = 10 * time.Second
		}
		s.now = s.now.Add(wait)
		s.tell(moves.Answer, peer, portFor(peer))
	}
}

func (s *segment) tell(kind moves.Kind, peer, port int) {
	s.history.Add(&moves.Claim{Kind: kind, Claim: evidence.Claim{
		HWAddr: evidence.HWAddrFrom([]byte{2, 0, 0, 0, 0, byte(port % s.ports)}),
		Peer:   netip.AddrFrom4([4]byte{10, 0, 0, byte(peer)}),
		At:     s.now,
	}})
}

func TestMovesAreSeenByPeersThatMissSomeOfThem(t *testing.T) {
	for peers := 2; peers <= 7; peers++ {
		for _, answersPerStay := range []int{2, 3} {
			s := &segment{ports: 2, now: time.Unix(1e9, 0)}
			for i := range 20 * answersPerStay {
				s.now = s.now.Add(time.Minute)
				s.tell(moves.Answer, i%peers, i/answersPerStay)
			}
			inStep := peers%(2*answersPerStay) == 0 // Each peer always gets one port, as from a bond.
			if got := s.moves(); got < 3 && !inStep {
				t.Errorf("%d peers, %d answers in each stay: %d moves", peers, answersPerStay, got)
			}
		}
	}
}

func (s *segment) moves() int {
	row, _ := s.history.Row(s.now)
	return row.Count
}

func TestEveryMoveIsCountedWhoeverAsks(t *testing.T) {
	for seed := range uint64(seeds) {
		s := newSegment(seed, 1)
		want := s.random.IntN(12)
		for stay := range want + 1 {
			for range 1 + s.random.IntN(3) {
				s.askAll(func(int) int { return stay })
			}
			s.now = s.now.Add(time.Minute)
		}
		if got := s.moves(); got != want {
			t.Errorf("seed %d, %d peers: got %d moves, want %d", seed, s.peers, got, want)
		}
	}
}

func TestARebalancingBondDoesNotKeepMoving(t *testing.T) {
	for seed := range uint64(seeds) {
		s := newSegment(seed, 2)
		for rebalanced := range 1 + s.random.IntN(5) {
			for peer := range s.peers * min(rebalanced, 1) { // The bond updates its peers.
				s.tell(moves.Unasked, peer, peer+rebalanced)
			}
			for range 2 + s.random.IntN(3) {
				s.askAll(func(peer int) int { return peer + rebalanced })
			}
		}
		if got := s.moves(); got > 2 {
			t.Errorf("seed %d, %d peers: %d moves", seed, s.peers, got)
		}
	}
}

func TestPeersThatSwapPortsOnceMakeNoFlapping(t *testing.T) {
	for seed := range uint64(seeds) {
		s := newSegment(seed, 2)
		s.askAll(func(peer int) int { return peer })
		s.askAll(func(peer int) int { return peer + 1 })
		if got := s.moves(); got > 2 {
			t.Errorf("seed %d, %d peers: %d moves", seed, s.peers, got)
		}
	}
}
