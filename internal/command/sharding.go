package command

import (
	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/fields"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/shardkey"
)

// readKey reads a shard key pattern that must be there.
func readKey(f *fields.Reader, name string) shardkey.Pattern {
	f.Require(name)
	key, err := shardkey.FromDocument(f.Optional(name))
	f.Fail(err)
	return key
}

// readShard reads the name of a shard that must be there.
func readShard(f *fields.Reader, name string) cluster.ShardID {
	f.Require(name)
	return cluster.ShardID(f.Text(name))
}

// readBounds reads a range that is written as [min, max].
func readBounds(f *fields.Reader) cluster.Bounds {
	ends := f.Documents("bounds")
	if len(ends) != 2 {
		f.Failf(mongoerr.InvalidOptions, "%s needs bounds of two documents, the min and the max", f.Owner)
		return cluster.Bounds{}
	}
	return cluster.Bounds{Min: ends[0], Max: ends[1]}
}

// readChunk reads which chunk a command is about.
func readChunk(f *fields.Reader) any {
	if f.Has("find") == f.Has("bounds") {
		f.Failf(mongoerr.InvalidOptions, "%s names its chunk by exactly one of find and bounds", f.Owner)
	}
	if f.Has("find") {
		return f.Document("find")
	}
	return readBounds(f)
}

func enableSharding(r *request) action {
	database, primary := r.subject(), cluster.ShardID(r.Text("primaryShard"))
	return okOnly(func() error { return r.cluster.EnableSharding(database, primary) })
}

func movePrimary(r *request) action {
	database, to := r.subject(), readShard(&r.Reader, "to")
	return okOnly(func() error { return r.cluster.MovePrimary(database, to) })
}

func shardCollection(r *request) action {
	ns, key := r.subject(), readKey(&r.Reader, "key")
	o := cluster.ShardOptions{
		Unique: r.Flag("unique"), InitialChunks: r.Size("numInitialChunks"),
		PresplitHashedZones: r.Flag("presplitHashedZones"),
		SimpleCollation:     readSimpleCollation(&r.Reader),
	}
	return func() (object, error) {
		if err := r.deployment.ChangeMetadata(func() error { return r.deployment.CheckShardingEnabled(cluster.Namespace(ns)) }); err != nil {
			return nil, err
		}
		_, err := r.cluster.ShardCollection(ns, key, o)
		return object{}.Text("collectionsharded", ns), err
	}
}

func refineCollectionShardKey(r *request) action {
	ns, key := r.subject(), readKey(&r.Reader, "key")
	return okOnly(func() error { return r.cluster.RefineCollectionShardKey(ns, key) })
}

func reshardCollection(r *request) action {
	ns, key := r.subject(), readKey(&r.Reader, "key")
	o := cluster.ReshardOptions{InitialChunks: r.Size("numInitialChunks"), Force: r.Flag("forceRedistribution")}
	o.Force = o.Force && !r.release.Ignores(r.Owner, "forceRedistribution")
	r.RefuseIfSet("unique")
	readSimpleCollation(&r.Reader)
	if r.Has("zones") {
		o.Zones = []cluster.ZoneRange{} // an empty list removes the ranges
	}
	for _, zone := range r.Documents("zones") {
		r.Within("a zone", zone, func(f *fields.Reader) {
			f.Require("zone", "min", "max")
			o.Zones = append(o.Zones, cluster.ZoneRange{Zone: f.Text("zone"), Min: f.Document("min"), Max: f.Document("max")})
		})
	}
	return func() (object, error) {
		result, err := r.cluster.ReshardCollection(ns, key, o)
		return object{}.Number("documentsRewritten", result.Rewritten.Documents).Number("bytesRewritten", result.Rewritten.Bytes).
			Number("millis", result.Took.Milliseconds()), err
	}
}

func moveCollection(r *request) action {
	ns, to := r.subject(), readShard(&r.Reader, "toShard")
	return okOnly(func() error { return r.cluster.MoveCollection(ns, to) })
}

func unshardCollection(r *request) action {
	ns, to := r.subject(), cluster.ShardID(r.Text("toShard"))
	return okOnly(func() error { return r.cluster.UnshardCollection(ns, to) })
}

// endResharding is for aborting or committing one. None is ever under way between two commands.
func endResharding(r *request) action {
	ns := r.subject()
	return okOnly(func() error { return mongoerr.New(mongoerr.NoSuchReshardCollection, "%s is not being resharded", ns) })
}

func split(r *request) action {
	ns := r.subject()
	if middle := r.Document("middle"); middle != nil {
		if r.Has("find") || r.Has("bounds") {
			r.Failf(mongoerr.InvalidOptions, "split takes exactly one of middle, find and bounds")
		}
		return okOnly(func() error {
			return withoutCode(r.cluster.SplitAt(ns, middle), mongoerr.InvalidOptions, mongoerr.ShardKeyNotFound)
		})
	}
	which := readChunk(&r.Reader)
	return okOnly(func() error {
		return withoutCode(r.cluster.SplitFind(ns, which), configserver.SplitCodes.NoChunk)
	})
}

func mergeChunks(r *request) action {
	ns, bounds := r.subject(), readBounds(&r.Reader)
	return okOnly(func() error { return r.cluster.MergeChunks(ns, bounds.Min, bounds.Max) })
}

func mergeAllChunksOnShard(r *request) action {
	ns, shard := r.subject(), readShard(&r.Reader, "shard")
	r.Ignore("maxNumberOfChunksToMerge", "maxTimeProcessingChunksMS") // they only bound one transaction of the merge
	return okOnly(func() error { return r.cluster.MergeAllChunksOnShard(ns, shard) })
}

func clearJumboFlag(r *request) action {
	ns, which := r.subject(), readChunk(&r.Reader)
	return okOnly(func() error { return r.cluster.ClearJumboFlag(ns, which) })
}

func (r *request) moveOptions() cluster.MoveOptions {
	r.Ignore("_secondaryThrottle", "secondaryThrottle") // no secondary lags
	waits, alsoWaits := r.Flag("_waitForDelete"), r.Flag("waitForDelete")
	return cluster.MoveOptions{ForceJumbo: r.Flag("forceJumbo"), WaitForDelete: waits || alsoWaits}
}

func moveChunk(r *request) action {
	ns, which, to, o := r.subject(), readChunk(&r.Reader), readShard(&r.Reader, "to"), r.moveOptions()
	if r.release.MoveMistakesLackCodes {
		r.Err = withoutCode(r.Err, mongoerr.InvalidOptions)
	}
	return func() (object, error) {
		began := r.cluster.Now()
		err := r.cluster.MoveChunk(ns, which, to, o)
		if r.release.MoveMistakesLackCodes {
			err = withoutCode(err, configserver.MoveCodes.NoKey, configserver.MoveCodes.NoChunk)
		}
		return object{}.Number("millis", r.cluster.Now().Sub(began).Milliseconds()), err
	}
}

func moveRange(r *request) action {
	ns, to, o := r.subject(), readShard(&r.Reader, "toShard"), r.moveOptions()
	bounds := cluster.Bounds{Min: r.Optional("min"), Max: r.Optional("max")}
	return okOnly(func() error { return r.cluster.MoveRange(ns, bounds, to, o) })
}

func flushRouterConfig(r *request) action {
	v, _ := r.Take(r.Owner)
	scope, _ := v.StringValueOK()
	return func() (object, error) {
		r.cluster.Router().Flush(scope)
		return object{}.Flag("flushed", true), nil
	}
}
