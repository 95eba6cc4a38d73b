// Package configserver is the config server: the catalog of shards, databases, collections, chunks and zones.
//
// It is the only writer of that metadata, and each change is an [Event] with its time and reason. It holds
// no documents and knows no shard's state: callers first check what a change needs of the shards.
// What its methods return must not be changed.
package configserver

import (
	"maps"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/definition"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/release"
	"github.com/shardarium/shardarium/internal/replicaset"
	"github.com/shardarium/shardarium/internal/timeline"
)

// Name is the config server's replica set, where a shard's name may stand.
const Name chunk.ShardID = "config"

// ByHand is the reason for what a caller asked for.
const ByHand = "asked for"

// A Server holds the catalog.
type Server struct {
	ReplicaSet replicaset.Set
	// OnEvent, if set, is told of each event as it is logged.
	OnEvent func(*Event)

	release *release.Release
	clock   *timeline.Timeline
	events  eventLog

	shards        []Shard              // in name order; replaced and never changed in place, so that clones share it
	shardsAdded   int                  // numbers the next shard
	databases     map[string]*database // by their names in lower case, since two cannot differ only in case
	collections   map[chunk.Namespace]*Collection
	views         map[chunk.Namespace]*definition.View
	zones         map[string]map[chunk.Namespace]*chunk.Zones // by database; a collection need not exist
	databasesMade Epoch
	started       time.Time
	lastEpoch     Epoch

	settings         Settings
	settingDocuments map[string]bson.Raw // config.settings by _id; replaced and never changed in place
}

// Options describe a new config server.
type Options struct {
	Release    *release.Release
	Members    int
	Shards     int // named shard0, shard1 and so on
	ChunkSize  int64
	EventLimit int
}

// New returns a catalog with no databases.
func New(o Options, clock *timeline.Timeline) *Server {
	s := &Server{
		ReplicaSet:  replicaset.New(Name, o.Members),
		release:     o.Release,
		clock:       clock,
		started:     clock.Now(),
		events:      eventLog{limit: o.EventLimit},
		shards:      make([]Shard, o.Shards),
		shardsAdded: o.Shards,
		databases:   map[string]*database{},
		collections: map[chunk.Namespace]*Collection{},
		zones:       map[string]map[chunk.Namespace]*chunk.Zones{},
		settings:    DefaultSettings(o.Release),
	}
	for i := range s.shards {
		s.shards[i].Name = numberedShard(i)
	}
	wanted := s.settings
	wanted.ChunkSize = o.ChunkSize
	s.storeSettings(wanted)
	return s
}

// Clone returns an independent catalog on another clock, with no OnEvent.
func (s *Server) Clone(clock *timeline.Timeline) *Server {
	clone := *s
	clone.clock = clock
	clone.OnEvent = nil
	clone.events = s.events.clone()
	clone.databases = make(map[string]*database, len(s.databases))
	for name, db := range s.databases {
		copied := *db
		copied.collections = maps.Clone(db.collections)
		clone.databases[name] = &copied
	}
	clone.collections = make(map[chunk.Namespace]*Collection, len(s.collections))
	for ns, col := range s.collections {
		clone.collections[ns] = col.clone()
	}
	clone.views = maps.Clone(s.views)
	clone.zones = make(map[string]map[chunk.Namespace]*chunk.Zones, len(s.zones))
	for _, ofDatabase := range s.zones {
		for ns, zones := range ofDatabase {
			clone.setZones(ns, zones.Clone())
		}
	}
	return &clone
}

// Writable refuses a change of metadata while there is no primary.
func (s *Server) Writable() error { return s.ReplicaSet.Reach(replicaset.Primary) }

// Readable refuses to read metadata while no member is up.
func (s *Server) Readable() error { return s.ReplicaSet.Reach(replicaset.AnyMember) }

func invalid(format string, args ...any) error {
	return mongoerr.New(mongoerr.InvalidOptions, format, args...)
}

// Release returns the version that the cluster behaves as.
func (s *Server) Release() *release.Release { return s.release }
