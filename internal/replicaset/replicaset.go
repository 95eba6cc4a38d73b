// Package replicaset models whether a shard, or the config server, can answer.
//
// A set has a primary while a majority of its members are up, and needs an election to get one. Members
// hold no data of their own: there is no replication lag, and so no rollback.
package replicaset

import (
	"math/bits"
	"time"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/mongoerr"
)

// NoPrimary is a set's primary while it has none.
const NoPrimary = -1

// MaxMembers is MongoDB's limit on voting members.
const MaxMembers = 7

// ElectionTime is MongoDB's default election timeout.
const ElectionTime = 10 * time.Second

// A Set is a replica set. Members count from 0. A copy is independent.
type Set struct {
	name     chunk.ShardID
	members  int
	stopped  uint8 // a bit for each member
	primary  int
	electing bool
	term     int // counts the elections that were called, so that one which was called off does not end
}

// New returns a set whose members are all up, with the first as primary.
func New(name chunk.ShardID, members int) Set { return Set{name: name, members: members} }

// Name returns the name of the shard, or "config".
func (s *Set) Name() chunk.ShardID { return s.name }

// Members returns the size of the set.
func (s *Set) Members() int { return s.members }

// Primary returns the member that is primary, or NoPrimary.
func (s *Set) Primary() int { return s.primary }

// HasPrimary reports whether the set can take writes.
func (s *Set) HasPrimary() bool { return s.primary != NoPrimary }

// Electing reports whether an election is under way.
func (s *Set) Electing() bool { return s.electing }

// Up counts the members that are running.
func (s *Set) Up() int { return s.members - bits.OnesCount8(s.stopped) }

// IsUp reports whether a member is running.
func (s *Set) IsUp(member int) bool { return s.stopped&(1<<member) == 0 }

func (s *Set) hasMajority() bool { return 2*s.Up() > s.members }

// A Need says which members can serve an operation.
type Need int

// The needs that read preferences come to.
const (
	Primary Need = iota
	AnyMember
	Secondary
)

// Reach returns an [*Unavailable] error unless a member can serve the need.
func (s *Set) Reach(need Need) error {
	switch {
	case need == Primary && s.HasPrimary():
	case need == AnyMember && s.Up() > 0:
	case need == Secondary && s.secondaries() > 0:
	default:
		return s.unavailable(need)
	}
	return nil
}

func (s *Set) secondaries() int {
	if s.HasPrimary() {
		return s.Up() - 1
	}
	return s.Up()
}

func (s *Set) unavailable(need Need) error {
	missing := "primary"
	if need == Secondary {
		missing = "secondary"
	}
	err := mongoerr.New(mongoerr.FailedToSatisfyReadPreference,
		"replica set %s has no %s: %d of its %d members are up", s.name, missing, s.Up(), s.members)
	return &Unavailable{Set: s.name, Need: need, err: err}
}

// Unavailable is the error of a set that cannot serve now. It says what an operation could wait for.
type Unavailable struct {
	Set  chunk.ShardID
	Need Need
	err  error
}

func (e *Unavailable) Error() string { return e.err.Error() }
func (e *Unavailable) Unwrap() error { return e.err }

// SetUp starts or stops a member, and reports whether that changed anything. Call React afterwards.
func (s *Set) SetUp(member int, up bool) bool {
	if s.IsUp(member) == up {
		return false
	}
	s.stopped ^= 1 << member
	return true
}

// React lets the set respond to members that have stopped or started. It returns why the primary was
// lost, if it was, and the term of the election that it called, if it did.
func (s *Set) React() (lostBecause string, term int) {
	switch {
	case !s.HasPrimary():
	case !s.IsUp(s.primary):
		lostBecause = "it was stopped"
	case !s.hasMajority():
		lostBecause = "it cannot reach a majority"
	}
	if lostBecause != "" {
		s.primary = NoPrimary
	}
	if !s.hasMajority() {
		s.electing = false
	} else if !s.HasPrimary() && !s.electing {
		s.electing = true
		s.term++
		term = s.term
	}
	return lostBecause, term
}

// Elect ends the election of a term, and reports whether it was still under way. The lowest member that is up wins.
func (s *Set) Elect(term int) bool {
	if !s.electing || term != s.term {
		return false
	}
	s.electing = false
	s.primary = bits.TrailingZeros8(^s.stopped)
	return true
}
