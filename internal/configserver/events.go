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

// An eventLog keeps the latest events in a ring.
type eventLog struct {
	limit  int
	serial int64
	kept   []Event
	oldest int  // in kept; 0 until that is full
	shared bool // with a clone, so that kept must be copied before an event is overwritten
}

func (log *eventLog) add(e *Event) *Event {
	if len(log.kept) < log.limit {
		log.kept = append(log.kept, *e)
		return &log.kept[len(log.kept)-1]
	}
	if log.shared {
		log.kept, log.shared = slices.Clone(log.kept), false
	}
	slot := &log.kept[log.oldest]
	*slot = *e
	log.oldest = (log.oldest + 1) % len(log.kept)
	return slot
}

func (log *eventLog) clone() eventLog {
	log.shared = true
	clone := *log
	clone.kept = slices.Clip(log.kept)
	return clone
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
	kept := log.add(&e)
	if s.OnEvent != nil {
		s.OnEvent(kept)
	}
}

// EventsAfter returns the kept events whose Serial is above the one given. They are valid until the next is logged.
func (s *Server) EventsAfter(serial int64) []Event {
	log := &s.events
	wanted := int(min(max(log.serial-max(serial, 0), 0), int64(len(log.kept))))
	older, newer := log.kept[log.oldest:], log.kept[:log.oldest]
	switch {
	case wanted <= len(newer):
		return newer[len(newer)-wanted:]
	case len(newer) == 0:
		return older[len(older)-wanted:]
	}
	return slices.Concat(older[len(log.kept)-wanted:], newer)
}
