package configserver

import (
	"slices"
	"time"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/shardkey"
)

// An EventKind says what happened. Package cluster says which fields of [Event] each fills in.
type EventKind string

// The kinds of event.
const (
	DatabaseCreated   EventKind = "database created"
	DatabaseDropped   EventKind = "database dropped"
	PrimaryMoved      EventKind = "primary moved"
	CollectionSharded EventKind = "collection sharded"
	CollectionDropped EventKind = "collection dropped"
	KeyRefined        EventKind = "key refined"
	Resharded         EventKind = "resharded"
	CollectionMoved   EventKind = "collection moved"

	ChunkSplit   EventKind = "split"
	ChunksMerged EventKind = "merged"
	JumboFlagged EventKind = "flagged jumbo"
	JumboCleared EventKind = "jumbo flag cleared"

	MigrationStarted   EventKind = "migration started"
	MigrationCommitted EventKind = "migration committed"
	MigrationAborted   EventKind = "migration aborted"
	RangeDeleted       EventKind = "range deleted"

	ShardAdded     EventKind = "shard added"
	ShardDraining  EventKind = "shard draining"
	ShardRemoved   EventKind = "shard removed"
	ZoneChanged    EventKind = "zone changed"
	SettingChanged EventKind = "setting changed"

	MemberStopped  EventKind = "member stopped"
	MemberStarted  EventKind = "member started"
	PrimaryElected EventKind = "primary elected"
	PrimaryLost    EventKind = "primary lost"
)

// An Event is one change to the cluster, with its time and reason.
type Event struct {
	Serial    int64
	At        time.Time
	Kind      EventKind
	Reason    string
	Namespace chunk.Namespace
	Key       shardkey.Pattern
	Range     chunk.Range
	Chunks    []chunk.Chunk
	Shard, To chunk.ShardID
	Zone      string
	Member    int
	Size      chunk.Size
	Err       error
	Took      time.Duration // by a migration that has ended

	// The changelog needs these too: the collection as the event left it, and some of what it was before.
	id, epoch Epoch
	created   time.Time
	primary   chunk.ShardID
	past      past
}

type past struct {
	id, epoch Epoch
	key       shardkey.Pattern
	version   chunk.Version // of the chunk that was split, or of the collection before a merge
	merged    int
	chunks    []chunk.Chunk // those that were merged, where the release logs them
	filled    bool
	permitted *bool // set if migrations were just barred or allowed
}

// An eventLog keeps the latest events. What it holds never changes, so a clone shares it.
type eventLog struct {
	limit  int
	serial int64
	kept   []Event
}

// Log gives an event its serial and time, and keeps it. Shards call it too, for what they do by themselves.
func (s *Server) Log(e Event) {
	log := &s.events
	log.serial++
	e.Serial = log.serial
	e.At = s.clock.Now()
	if col := s.collections[e.Namespace]; col != nil {
		e.id, e.epoch, e.created = col.ID, col.Epoch, col.Created
	}
	if db := s.database(e.Namespace.Database()); db != nil {
		e.primary = db.Primary
	}
	if len(log.kept) == log.limit {
		log.kept = log.kept[1:]
		if cap(log.kept) < log.limit {
			log.kept = slices.Grow(log.kept, log.limit) // append would leave little room, and so copy the log often
		}
	}
	log.kept = append(log.kept, e)
	if s.OnEvent != nil {
		s.OnEvent(&log.kept[len(log.kept)-1])
	}
}

// EventsAfter returns the kept events whose Serial is above the one given.
func (s *Server) EventsAfter(serial int64) []Event {
	kept := s.events.kept
	newer := min(max(s.events.serial-max(serial, 0), 0), int64(len(kept)))
	return kept[len(kept)-int(newer):]
}
