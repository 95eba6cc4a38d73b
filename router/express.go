package router

import (
	"context"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/query/match"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/internal/replicaset"
	"github.com/shardarium/shardarium/shardkey"
)

// The commonest read has one shape: its filter is the shard key's fields with a value for each. The plan for that
// shape never changes, so it needs no compiled filter, no choice of index and no cursor. MongoDB 8.0 has such a
// path too. It gives the result and the route that the general one does, or else declines before it has any effect.
// BenchmarkTargeted in package cluster shows its worth.

// expressRoom holds the slices of a result of one document in one allocation.
type expressRoom struct {
	routeRoom
	docs [1]bson.Raw
}

// findExpress reports false if the general path must serve the read.
func (c *Collection) findExpress(filter bson.Raw, limit int) (FindResult, bool) {
	if c.call != (CallOptions{Context: context.Background()}) {
		return FindResult{}, false
	}
	d := c.router.deployment
	d.LockToRead()
	defer d.Unlock()
	placement := c.router.cache[c.ns]
	if placement.Table == nil || len(c.router.shared.observers) > 0 || !spellsKey(filter, placement.Table.Pattern()) {
		return FindResult{}, false
	}
	var keyRoom [64]byte
	key, _ := placement.Table.Pattern().AppendKey(keyRoom[:0], filter) // the filter holds no array
	owner := placement.Table.Owner(key)
	part, err := d.Connect(owner, c.ns, placement.VersionOf(owner), replicaset.Primary)
	if err != nil || part.Store() == nil {
		return FindResult{}, false
	}
	// The shard owns the key, so none of its documents with that key is an orphan.
	room := new(expressRoom)
	docs, index, ok := part.Store().AppendWithKey(room.docs[:0], filter, key, limit)
	if !ok {
		return FindResult{}, false
	}
	part.Activity.Reads++
	d.Shards.Oplog.SetWall(d.DocumentTime())
	room.shards = [1]chunk.ShardID{owner}
	room.work[0] = Work{Shard: owner, Index: index, Keys: len(docs), Documents: len(docs), Returned: len(docs)}
	detach(docs)
	if len(docs) == 0 {
		docs = nil
	}
	return FindResult{Docs: docs, Route: Route{Kind: SingleShard, Shards: room.shards[:], Work: room.work[:]}}, true
}

// spellsKey reports whether a filter is the key's fields, in their order, each with a value that stands only for itself.
func spellsKey(filter bson.Raw, pattern shardkey.Pattern) bool {
	rest := rawbson.Body(filter)
	for path := range pattern.Paths() {
		if len(rest) == 0 {
			return false
		}
		name, v, after := rawbson.Next(rest)
		if string(name) != path || strings.Contains(path, ".") || match.HasSpecialRules(v) {
			return false
		}
		rest = after
	}
	return len(rest) == 0
}
