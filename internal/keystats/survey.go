package keystats

import (
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/deployment"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/shard"
	"github.com/shardarium/shardarium/internal/store"
	"github.com/shardarium/shardarium/shardkey"
)

// A Survey is what the shards store of a collection, orphans included.
type Survey struct {
	parts   []*shard.Collection
	indexes []store.IndexSpec
	sharded bool
	Docs    []bson.Raw
	fullest []bson.Raw // the documents of the shard that has most
}

// TakeSurvey gathers the documents of a collection. The caller holds the lock.
func TakeSurvey(d *deployment.Deployment, ns chunk.Namespace) (*Survey, error) {
	col, err := d.Config.Existing(ns)
	if err != nil {
		return nil, err
	}
	if err := d.OwnersWritable(col); err != nil {
		return nil, err
	}
	s := &Survey{parts: d.Shards.Holders(col.Namespace), sharded: col.IsSharded()}
	s.indexes = d.Shards.On(col.FirstOwner(), col.Namespace).Data().Indexes()
	for _, part := range s.parts {
		stored, err := part.Documents()
		if err != nil {
			return nil, err
		}
		from := len(s.Docs)
		s.Docs = slices.Grow(s.Docs, int(part.Held().Documents))
		for _, doc := range stored.All() {
			s.Docs = append(s.Docs, doc)
		}
		if len(s.Docs)-from > len(s.fullest) {
			s.fullest = s.Docs[from:]
		}
	}
	if len(s.Docs) == 0 {
		return nil, mongoerr.New(mongoerr.IllegalOperation, "%s is empty; insert documents before analyzing a key",
			col.Namespace)
	}
	return s, nil
}

// IndexFor picks the index that MongoDB would read: one that makes the key unique, or else the first that fits.
func (s *Survey) IndexFor(key shardkey.Pattern) (best store.IndexSpec, found bool) {
	for _, index := range s.indexes {
		hasArrays := func(part *shard.Collection) bool { return part.Data().Multikey(index.Name) }
		if !Covers(index, key) || slices.ContainsFunc(s.parts, hasArrays) {
			continue
		}
		if !found || MakesUnique(index, key) {
			best, found = index, true
		}
	}
	return best, found
}

// Characteristics describes the values as the index holds them, hashed or not. It has no arrays, so no census fails.
func (s *Survey) Characteristics(key shardkey.Pattern, index store.IndexSpec, sample []bson.Raw) *shardkey.Characteristics {
	var stored, orphans chunk.Size
	for _, part := range s.parts {
		stored = stored.Add(part.Held())
		orphans = orphans.Add(part.Orphans())
	}
	indexed := AsIndexed(key, index.Key)
	census, _ := Take(indexed, sample)
	figures := census.Characteristics()
	figures.NumDocsTotal = stored.Documents
	figures.AvgDocSizeBytes = stored.Bytes / stored.Documents
	figures.IsUnique = MakesUnique(index, key)
	if s.sharded {
		figures.NumOrphanDocs = &orphans.Documents
	}
	switch {
	case key.HashedField() >= 0:
		figures.Monotonicity = MonotonicityOfHashed(key)
	case indexed.HashedField() >= 0:
		figures.Monotonicity = shardkey.Monotonicity{Type: shardkey.UnknownTrend}
	case int64(len(s.fullest)) < stored.Documents:
		// The order of insertion is known only within a shard, so MongoDB asks one.
		census, _ = Take(key, s.fullest)
		figures.Monotonicity = census.Monotonicity()
	}
	return &figures
}
