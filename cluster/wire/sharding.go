package wire

import (
	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/shardkey"
)

// key reads a shard key pattern that must be there.
func (f *fields) key(name string) shardkey.Pattern {
	f.require(name)
	key, err := shardkey.FromDocument(f.optional(name))
	f.fail(err)
	return key
}

// shard reads the name of a shard that must be there.
func (f *fields) shard(name string) cluster.ShardID {
	f.require(name)
	return cluster.ShardID(f.text(name))
}

// bounds reads a range that is written as [min, max].
func (f *fields) bounds() cluster.Bounds {
	ends := f.documents("bounds")
	if len(ends) != 2 {
		f.failf(mongoerr.InvalidOptions, "%s needs bounds of two documents, the min and the max", f.owner)
		return cluster.Bounds{}
	}
	return cluster.Bounds{Min: ends[0], Max: ends[1]}
}

// chunk reads which chunk a command is about.
func (f *fields) chunk() any {
	if f.has("find") == f.has("bounds") {
		f.failf(mongoerr.InvalidOptions, "%s names its chunk by exactly one of find and bounds", f.owner)
	}
	if f.has("find") {
		return f.document("find")
	}
	return f.bounds()
}

func enableSharding(r *request) action {
	database, primary := r.subject(), cluster.ShardID(r.text("primaryShard"))
	return quietly(func() error { return r.cluster.EnableSharding(database, primary) })
}

func movePrimary(r *request) action {
	database, to := r.subject(), r.shard("to")
	return quietly(func() error { return r.cluster.MovePrimary(database, to) })
}

func shardCollection(r *request) action {
	ns, key := r.subject(), r.key("key")
	o := cluster.ShardOptions{
		Unique: r.flag("unique"), InitialChunks: r.size("numInitialChunks"),
		PresplitHashedZones: r.flag("presplitHashedZones"), RequireEnabled: true,
	}
	r.simpleCollation()
	return func() (object, error) {
		_, err := r.cluster.ShardCollection(ns, key, o)
		return object{}.text("collectionsharded", ns), err
	}
}

func refineCollectionShardKey(r *request) action {
	ns, key := r.subject(), r.key("key")
	return quietly(func() error { return r.cluster.RefineCollectionShardKey(ns, key) })
}

func reshardCollection(r *request) action {
	ns, key := r.subject(), r.key("key")
	o := cluster.ReshardOptions{InitialChunks: r.size("numInitialChunks"), Force: r.flag("forceRedistribution")}
	r.refuseIfSet("unique")
	r.simpleCollation()
	if r.has("zones") {
		o.Zones = []cluster.ZoneRange{} // an empty list removes the ranges
	}
	for _, zone := range r.documents("zones") {
		r.within("a zone", zone, func(f *fields) {
			f.require("zone", "min", "max")
			o.Zones = append(o.Zones, cluster.ZoneRange{Zone: f.text("zone"), Min: f.document("min"), Max: f.document("max")})
		})
	}
	return func() (object, error) {
		result, err := r.cluster.ReshardCollection(ns, key, o)
		return object{}.number("documentsRewritten", result.Rewritten.Documents).number("bytesRewritten", result.Rewritten.Bytes).
			number("millis", result.Took.Milliseconds()), err
	}
}

func split(r *request) action {
	ns := r.subject()
	if middle := r.document("middle"); middle != nil {
		if r.has("find") || r.has("bounds") {
			r.failf(mongoerr.InvalidOptions, "split takes exactly one of middle, find and bounds")
		}
		return quietly(func() error { return r.cluster.SplitAt(ns, middle) })
	}
	which := r.chunk()
	return quietly(func() error { return r.cluster.SplitFind(ns, which) })
}

func mergeChunks(r *request) action {
	ns, bounds := r.subject(), r.bounds()
	return quietly(func() error { return r.cluster.MergeChunks(ns, bounds.Min, bounds.Max) })
}

func clearJumboFlag(r *request) action {
	ns, which := r.subject(), r.chunk()
	return quietly(func() error { return r.cluster.ClearJumboFlag(ns, which) })
}

func (r *request) moveOptions() cluster.MoveOptions {
	r.ignore("_secondaryThrottle", "secondaryThrottle") // no secondary lags
	waits, alsoWaits := r.flag("_waitForDelete"), r.flag("waitForDelete")
	return cluster.MoveOptions{ForceJumbo: r.flag("forceJumbo"), WaitForDelete: waits || alsoWaits}
}

func moveChunk(r *request) action {
	ns, which, to, o := r.subject(), r.chunk(), r.shard("to"), r.moveOptions()
	return func() (object, error) {
		began := r.cluster.Now()
		err := r.cluster.MoveChunk(ns, which, to, o)
		return object{}.number("millis", r.cluster.Now().Sub(began).Milliseconds()), err
	}
}

func moveRange(r *request) action {
	ns, to, o := r.subject(), r.shard("toShard"), r.moveOptions()
	bounds := cluster.Bounds{Min: r.optional("min"), Max: r.optional("max")}
	return quietly(func() error { return r.cluster.MoveRange(ns, bounds, to, o) })
}

func flushRouterConfig(r *request) action {
	v, _ := r.take(r.owner)
	scope, _ := v.StringValueOK()
	return func() (object, error) {
		r.router.Flush(scope)
		return object{}.flag("flushed", true), nil
	}
}
