package cluster

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/prose"
	"github.com/shardarium/shardarium/shardkey"
)

// An EventKind says what happened. Its comment names the fields of [Event] that it fills in.
type EventKind string

// The kinds of event.
const (
	DatabaseCreated   = EventKind(configserver.DatabaseCreated)   // Namespace is the database; Shard, its primary
	DatabaseDropped   = EventKind(configserver.DatabaseDropped)   // Namespace
	PrimaryMoved      = EventKind(configserver.PrimaryMoved)      // Namespace, Shard, To, Size
	CollectionSharded = EventKind(configserver.CollectionSharded) // Namespace, Key, Chunks
	CollectionDropped = EventKind(configserver.CollectionDropped) // Namespace
	KeyRefined        = EventKind(configserver.KeyRefined)        // Namespace, Key, Chunks
	Resharded         = EventKind(configserver.Resharded)         // Namespace, Key, Chunks, Size
	CollectionMoved   = EventKind(configserver.CollectionMoved)   // Namespace, Shard: empty if it was sharded; To, Size
	ChunkSplit        = EventKind(configserver.ChunkSplit)        // Namespace, Range, Shard, Chunks: the pieces
	ChunksMerged      = EventKind(configserver.ChunksMerged)      // Namespace, Range, Shard, Chunks: the one that results
	JumboFlagged      = EventKind(configserver.JumboFlagged)      // Namespace, Range, Shard, Size
	JumboCleared      = EventKind(configserver.JumboCleared)      // Namespace, Range, Shard

	MigrationStarted   = EventKind(configserver.MigrationStarted)   // Namespace, Range, Shard: the donor; To, Size
	MigrationCommitted = EventKind(configserver.MigrationCommitted) // the same, and Chunks: the one that moved
	MigrationAborted   = EventKind(configserver.MigrationAborted)   // the same, and Err
	RangeDeleted       = EventKind(configserver.RangeDeleted)       // Namespace, Range, Shard, Size

	ShardAdded     = EventKind(configserver.ShardAdded)     // Shard
	ShardDraining  = EventKind(configserver.ShardDraining)  // Shard
	ShardRemoved   = EventKind(configserver.ShardRemoved)   // Shard
	ZoneChanged    = EventKind(configserver.ZoneChanged)    // Zone, and Shard or Namespace and Range
	SettingChanged = EventKind(configserver.SettingChanged) // Namespace, if it is one collection's

	MemberStopped  = EventKind(configserver.MemberStopped)  // Shard: the replica set; Member
	MemberStarted  = EventKind(configserver.MemberStarted)  // Shard, Member
	PrimaryElected = EventKind(configserver.PrimaryElected) // Shard, Member
	PrimaryLost    = EventKind(configserver.PrimaryLost)    // Shard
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
	say(e.Size.Documents > 0, "with %s", prose.Count(e.Size.Documents, "document"))
	say(true, "(%s)", e.Reason)
	say(e.Err != nil, "because %v", e.Err)
	return strings.Join(words, " ")
}

// Events returns the latest events, oldest first. Options.EventLimit says how many are kept.
func (c *Cluster) Events() []Event { return c.EventsAfter(0) }

// EventsAfter returns the kept events whose Serial is above the one given.
func (c *Cluster) EventsAfter(serial int64) []Event {
	defer c.lockToRead()()
	return convertEach(c.d.Config.EventsAfter(serial), func(e configserver.Event) Event {
		return Event{
			Serial: e.Serial, At: e.At, Kind: EventKind(e.Kind), Reason: e.Reason, Namespace: e.Namespace,
			Key: e.Key, Range: e.Range, Chunks: slices.Clone(e.Chunks), Shard: e.Shard, To: e.To,
			Zone: e.Zone, Member: e.Member, Size: e.Size, Err: e.Err,
		}
	})
}
