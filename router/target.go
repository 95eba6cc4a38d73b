package router

import (
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/match"
	"github.com/shardarium/shardarium/shardkey"
)

// Target returns the route that a read with this filter takes through a routing table.
func Target(table *chunk.Table, filter any) (Route, error) {
	if table == nil {
		return Route{}, mongoerr.New(mongoerr.NamespaceNotSharded, "there is no routing table; only a sharded collection has one")
	}
	f, err := match.FilterOf(filter, nil)
	if err != nil {
		return Route{}, err
	}
	var route Route
	_, err = route.target(table, f, nil)
	return route, err
}

// target adds the shards that own a key which the filter allows. If that is one key, it is returned, in scratch.
func (r *Route) target(table *chunk.Table, f *match.Filter, scratch []byte) (exact []byte, err error) {
	pattern := table.Pattern()
	if key, ok := pattern.AppendExactKey(scratch[:0], f); ok {
		r.add(table.Owner(key))
		return key, nil
	}
	spans, err := pattern.Ranges(f)
	if err != nil {
		return nil, err
	}
	if len(spans) == 0 {
		// Nothing can match, but MongoDB still asks one shard, for the shape of an empty answer.
		r.add(table.Find(pattern.Min()).Shard)
		return nil, nil
	}
	shards := table.ShardsFor(spans)
	r.Untargeted = leadingType(spans[0].Min) == bson.TypeMinKey && leadingType(spans[len(spans)-1].Max) == bson.TypeMaxKey &&
		len(shards) == len(table.Shards())
	for _, shard := range shards {
		r.add(shard)
	}
	return nil, nil
}

func leadingType(k shardkey.Key) bson.Type { return k.Document().Index(0).Value().Type }

func fixesField(f *match.Filter, path string) bool {
	v, ok := f.Equality(path)
	return ok && v.Type != bson.TypeArray
}

// fixesKey reports whether the filter has an equality on every field of the key.
func fixesKey(pattern shardkey.Pattern, f *match.Filter) bool {
	for path := range pattern.Paths() {
		if !fixesField(f, path) {
			return false
		}
	}
	return true
}

func fixesID(f *match.Filter) bool {
	_, ok := f.Equality("_id")
	return ok
}
