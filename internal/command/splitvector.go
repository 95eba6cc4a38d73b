package command

import (
	"cmp"
	"slices"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/configserver"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/internal/store"
	"github.com/shardarium/shardarium/shardkey"
)

// splitVector proposes points that cut a collection into pieces of half a given size, as readers that scan in parallel ask.
func splitVector(r *request) action {
	ns, key := cluster.Namespace(r.subject()), readKey(&r.Reader, "keyPattern")
	bounds := configserver.Bounds{Min: r.Optional("min"), Max: r.Optional("max")}
	size := cmp.Or(int64(r.Size("maxChunkSize"))<<20, r.Integer("maxChunkSizeBytes"))
	mostPoints, mostDocuments, halve := r.Size("maxSplitPoints"), int64(r.Size("maxChunkObjects")), r.Flag("force")
	if (bounds.Min == nil) != (bounds.Max == nil) {
		r.Failf(mongoerr.UnknownError, "splitVector takes both of min and max, or neither")
	}
	if !halve && (size <= 0 || !r.release.OldForms && (size < 1<<20 || size > cluster.MaxChunkSize)) {
		r.Failf(mongoerr.InvalidOptions, "splitVector needs a maxChunkSize from 1 to 1024 MB, or force")
	}
	if bounds.Min == nil {
		bounds = configserver.Bounds{Min: key.Min(), Max: key.Max()}
	}
	return r.locked(func() (object, error) {
		within, err := bounds.Range(key)
		if err != nil {
			return nil, err
		}
		contents, held, err := r.inKeyOrder(ns, key, within)
		if err != nil {
			return nil, err
		}
		var points []shardkey.Key
		if median, found := chunk.Median(contents, within); halve && found {
			points = []shardkey.Key{median}
		} else if !halve && held.Bytes >= size {
			if mostDocuments > 0 {
				size = min(size, 2*mostDocuments*(held.Bytes/held.Documents))
			}
			points = chunk.SplitPoints(contents, within, held, size)
		}
		if mostPoints > 0 {
			points = points[:min(len(points), mostPoints)]
		}
		return rawbson.AppendArray(nil, "splitKeys", points, func(o object, name string, point shardkey.Key) object {
			return o.Document(name, point.Position())
		}), nil
	})
}

// inKeyOrder returns the documents of the one shard that has a range, in the order of an index, and the size of all that it holds.
func (r *request) inKeyOrder(ns cluster.Namespace, key shardkey.Pattern, within chunk.Range) (chunk.Contents, chunk.Size, error) {
	col, err := r.deployment.Config.Existing(ns)
	if err != nil {
		return nil, chunk.Size{}, err
	}
	owner, err := r.soleOwner(col, key, within)
	if err != nil {
		return nil, chunk.Size{}, err
	}
	part := r.deployment.Shards.On(owner, ns)
	if key.Equal(col.Key()) {
		return part.Data(), part.Held(), nil
	}
	if !slices.ContainsFunc(part.Data().Indexes(), func(index store.IndexSpec) bool { return index.Supports(key) }) {
		return nil, chunk.Size{}, mongoerr.New(mongoerr.IndexNotFound, "%s has no index that begins with %s", ns, key)
	}
	docs, err := part.Documents()
	if err != nil {
		return nil, chunk.Size{}, err
	}
	sorted := docs.Clone()
	return sorted, part.Held(), sorted.SetShardKey(key)
}

func (r *request) soleOwner(col *configserver.Collection, key shardkey.Pattern, within chunk.Range) (cluster.ShardID, error) {
	owners := col.Owners()
	if col.IsSharded() && !r.release.SplitsShardedVectors {
		return "", mongoerr.New(mongoerr.IllegalOperation,
			"on MongoDB %s, a router takes splitVector only for an unsharded collection", r.release.Name)
	}
	if key.Equal(col.Key()) && !within.IsEmpty() {
		owners = nil
		for ch := range col.Table.Overlapping(within) {
			owners = slices.Compact(append(owners, ch.Shard))
		}
	}
	if len(owners) > 1 {
		return "", mongoerr.New(mongoerr.InvalidOptions,
			"splitVector needs a range that one shard owns, and %s lies on several", within)
	}
	return owners[0], r.deployment.Shards.Writable(owners[0])
}
