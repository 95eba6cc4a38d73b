package cluster

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/shardkey"
)

// An EventKind says what happened. Its comment names the fields of [Event] that it fills in.
type EventKind string

// The kinds of event.
const (
	DatabaseCreated   EventKind = "database created"   // Namespace is the database; Shard, its primary
	DatabaseDropped   EventKind = "database dropped"   // Namespace
	PrimaryMoved      EventKind = "primary moved"      // Namespace, Shard, To, Size
	CollectionSharded EventKind = "collection sharded" // Namespace, Key, Chunks
	CollectionDropped EventKind = "collection dropped" // Namespace
	KeyRefined        EventKind = "key refined"        // Namespace, Key, Chunks
	Resharded         EventKind = "resharded"          // Namespace, Key, Chunks, Size
	ChunkSplit        EventKind = "split"              // Namespace, Range, Shard, Chunks: the pieces
	ChunksMerged      EventKind = "merged"             // Namespace, Range, Shard, Chunks: the one that results
	JumboFlagged      EventKind = "flagged jumbo"      // Namespace, Range, Shard, Size
	JumboCleared      EventKind = "jumbo flag cleared" // Namespace, Range, Shard

	MigrationStarted   EventKind = "migration started"   // Namespace, Range, Shard: the donor; To, Size
	MigrationCommitted EventKind = "migration committed" // the same, and Chunks: the one that moved
	MigrationAborted   EventKind = "migration aborted"   // the same, and Err
	RangeDeleted       EventKind = "range deleted"       // Namespace, Range, Shard, Size

	ShardAdded     EventKind = "shard added"     // Shard
	ShardDraining  EventKind = "shard draining"  // Shard
	ShardRemoved   EventKind = "shard removed"   // Shard
	ZoneChanged    EventKind = "zone changed"    // Zone, and Shard or Namespace and Range
	SettingChanged EventKind = "setting changed" // Namespace, if it is one collection's

	MemberStopped  EventKind = "member stopped"  // Shard: the replica set; Member
	MemberStarted  EventKind = "member started"  // Shard, Member
	PrimaryElected EventKind = "primary elected" // Shard, Member
	PrimaryLost    EventKind = "primary lost"    // Shard
)

// An Event is one change to the cluster, with its time and reason.
type Event struct {
	Serial    int64            `json:"serial"` // counts from 1
	At        time.Time        `json:"at"`
	Kind      EventKind        `json:"kind"`
	Reason    string           `json:"reason"`
	Namespace Namespace        `json:"namespace,omitempty"`
	Key       shardkey.Pattern `json:"key,omitzero"`
	Range     chunk.Range      `json:"range,omitzero"`
	Chunks    []chunk.Chunk    `json:"chunks,omitempty"`
	Shard     ShardID          `json:"shard,omitempty"`
	To        ShardID          `json:"to,omitempty"`
	Zone      string           `json:"zone,omitempty"`
	Member    int              `json:"member,omitempty"`
	Size      chunk.Size       `json:"size,omitzero"`
	Err       error            `json:"-"`
}

// byHand is the reason for what a caller asked for.
const byHand = "asked for"

// String prints the event as one line of a log.
func (e Event) String() string {
	words := []string{e.At.Format("2006-01-02 15:04:05.000"), string(e.Kind) + ":"}
	say := func(known bool, format string, args ...any) {
		if known {
			words = append(words, fmt.Sprintf(format, args...))
		}
	}
	say(e.Namespace != "", "%s", e.Namespace)
	say(!e.Key.IsZero(), "on %s", e.Key)
	say(!e.Range.Min.IsZero(), "%s", e.Range)
	say(e.Shard != "", "%s", e.Shard)
	say(e.To != "", "→ %s", e.To)
	say(e.Zone != "", "zone %s", e.Zone)
	say(e.Kind == MemberStopped || e.Kind == MemberStarted || e.Kind == PrimaryElected, "member %d", e.Member)
	say(len(e.Chunks) > 1, "in %d chunks", len(e.Chunks))
	say(e.Size.Documents > 0, "with %d documents", e.Size.Documents)
	say(true, "(%s)", e.Reason)
	say(e.Err != nil, "because %v", e.Err)
	return strings.Join(words, " ")
}

// An eventLog keeps the latest events. What it holds never changes, so a fork shares it.
type eventLog struct {
	limit  int
	serial int64
	kept   []Event
}

func (c *Cluster) emit(e Event) {
	log := &c.events
	log.serial++
	e.Serial, e.At = log.serial, c.clock.now
	if len(log.kept) == log.limit {
		if log.kept = log.kept[1:]; cap(log.kept) < log.limit {
			log.kept = slices.Grow(log.kept, log.limit) // append would leave little room, and so copy the log often
		}
	}
	log.kept = append(log.kept, e)
}

// Events returns the latest events, oldest first. Options.EventLimit says how many are kept.
func (c *Cluster) Events() []Event { return c.EventsAfter(0) }

// EventsAfter returns the kept events whose Serial is above the one given.
func (c *Cluster) EventsAfter(serial int64) []Event {
	defer c.lock()()
	log := c.events
	newer := min(log.serial-min(max(serial, 0), log.serial), int64(len(log.kept)))
	events := slices.Clone(log.kept[int64(len(log.kept))-newer:])
	for i := range events {
		events[i].Chunks = slices.Clone(events[i].Chunks)
	}
	return events
}
