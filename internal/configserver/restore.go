package configserver

import (
	"slices"
	"time"

	"github.com/shardarium/shardarium/chunk"
)

// Restoring fills a new catalog with another cluster's. Its caller has checked that the parts fit together. Names are
// taken as they are, since that cluster may have ones that a user could not make, such as config.system.sessions.
// Nothing is logged: this is where the history begins.

// RestoreTopology replaces the shards, and adds databases.
func (s *Server) RestoreTopology(shards []Shard, databases []Database) {
	s.shards = slices.SortedFunc(slices.Values(shards), func(a, b Shard) int { return chunk.CompareShards(a.Name, b.Name) })
	for _, db := range databases {
		s.addDatabase(db)
	}
}

// RestoreCollection adds a collection, and returns its record. It gives the collection its epoch.
func (s *Server) RestoreCollection(col Collection, zones *chunk.Zones) *Collection {
	col.Epoch = s.nextEpoch()
	col.ID, col.Created = col.Epoch, s.clock.Now().Add(-time.Hour) // long enough ago that its chunks may be merged
	s.collections[col.Namespace] = &col
	s.setZones(col.Namespace, zones.Clone())
	if name := col.Namespace.Database(); !IsInternal(name) {
		if s.database(name) == nil {
			s.addDatabase(Database{Name: name, Primary: col.FirstOwner(), ShardingEnabled: true})
		}
		s.database(name).collections[col.Namespace] = struct{}{}
	}
	return &col
}
