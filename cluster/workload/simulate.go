package workload

import (
	"cmp"
	"context"
	"fmt"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/bytesize"
	"github.com/shardarium/shardarium/internal/keystats"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/shardkey"
)

// MaxRanges is the most chunk sizes that a simulation's Size or GrowTo may amount to: 128 TB at MongoDB's 128 MB.
const MaxRanges = 1 << 20

// Simulate shards a collection, loads it while the balancer runs, lets that come to rest, and reports.
// It refuses documents that a collection could not hold, naming the first by its number from 1, and
// a key with a field that no document has.
func Simulate(ctx context.Context, s Simulation) (*Outcome, error) {
	if min(s.Size, s.GrowTo, s.Retain) < 0 || !isAmount(s.Rate) {
		return nil, mongoerr.New(mongoerr.BadValue, "the sizes and the rate (%g) must be finite and not negative",
			s.Rate)
	}
	if s.Filled && (len(s.Presplits) > 0 || s.Sharding.PresplitHashedZones) {
		return nil, mongoerr.New(mongoerr.BadValue, "only an empty collection can be pre-split; "+
			"a filled one is left to the balancer")
	}
	collection, err := s.LayOut()
	if err != nil {
		return nil, err
	}
	if err := s.admit(ctx); err != nil {
		return nil, err
	}
	l, err := newLoad(s, collection)
	if err != nil {
		return nil, err
	}
	if err := l.run(ctx); err != nil {
		return nil, err
	}
	return l.outcome(ctx)
}

// LayOut makes the cluster and its empty collection, as Simulate does before the load. It does not read Docs.
func (s Simulation) LayOut() (*cluster.Collection, error) {
	c, err := s.newCluster()
	if err != nil {
		return nil, err
	}
	if chunkSize, size := c.Options().ChunkSize, max(s.Size, s.GrowTo); size/chunkSize > MaxRanges {
		return nil, mongoerr.New(mongoerr.BadValue, "with chunks of %s, the most that can be simulated is %s, "+
			"not %s; raise the chunk size or lower the size",
			bytesize.Format(chunkSize), bytesize.Format(MaxRanges*chunkSize), bytesize.Format(size))
	}
	ns := cmp.Or(s.Namespace, "test.documents")
	for _, zone := range s.Zones {
		if err := zone.addTo(c, ns, s.Key); err != nil {
			return nil, fmt.Errorf("zone %q: %w", zone.Name, err)
		}
	}
	collection, err := c.ShardCollection(ns, s.Key, s.Sharding)
	if err != nil {
		return nil, err
	}
	for i, p := range s.Presplits {
		if err := p.cut(collection); err != nil {
			return nil, fmt.Errorf("pre-split %d: %w", i+1, err)
		}
	}
	for i, p := range s.Presplits {
		if err := p.move(collection); err != nil {
			return nil, fmt.Errorf("pre-split %d: %w", i+1, err)
		}
	}
	return collection, nil
}

func (s Simulation) newCluster() (*cluster.Cluster, error) {
	if s.prepared != nil {
		s.Cluster.Version = cmp.Or(s.Cluster.Version, s.prepared.data.Version)
	}
	// The history takes its events interval by interval, so the cluster need not keep many.
	s.Cluster.EventLimit = cmp.Or(s.Cluster.EventLimit, 20*MaxIntervalEvents)
	return cluster.New(s.Cluster)
}

// EvenPresplits returns those that deal each shard an equal range of the documents' keys. There are none
// for a key that is hashed first, or that has Zones: MongoDB spreads those by itself.
func (s Simulation) EvenPresplits() (cuts []Presplit, err error) {
	if s.Key.HashedField() == 0 || len(s.Zones) > 0 {
		return nil, nil
	}
	c, err := s.newCluster()
	if err != nil {
		return nil, err
	}
	if err := s.admit(context.Background()); err != nil {
		return nil, err
	}
	census, err := keystats.Take(s.Key, s.Docs)
	if err != nil {
		return nil, err
	}
	// Even the first range is placed, since a real cluster's primary shard may be any.
	shards := c.Shards()
	for i, cut := range append([]shardkey.Key{s.Key.Min()}, census.Cuts(len(shards))...) {
		cuts = append(cuts, Presplit{At: cut, To: shards[i].Name})
	}
	return cuts, nil
}

// addTo pads the bounds itself, since the cluster does not know the key yet.
func (z Zone) addTo(c *cluster.Cluster, ns string, key shardkey.Pattern) error {
	for _, shard := range z.Shards {
		if err := c.AddShardToZone(shard, z.Name); err != nil {
			return err
		}
	}
	low, lowErr := key.PrefixBound(z.Min)
	high, highErr := key.PrefixBound(z.Max)
	if err := cmp.Or(lowErr, highErr); err != nil {
		return err
	}
	return c.UpdateZoneKeyRange(ns, low, high, z.Name)
}

// cut leaves alone a place where a zone or a hashed key has made a bound already.
func (p Presplit) cut(collection *cluster.Collection) error {
	key, err := collection.Key().Bound(p.At)
	if err != nil || collection.Table().Find(key).Min.Compare(key) == 0 {
		return err
	}
	return collection.Cluster().SplitAt(collection.FullName(), key)
}

func (p Presplit) move(collection *cluster.Collection) error {
	key, err := collection.Key().Bound(p.At)
	if err != nil || p.To == "" {
		return err
	}
	return collection.Cluster().
		MoveChunk(collection.FullName(), collection.Table().Find(key), p.To, cluster.MoveOptions{WaitForDelete: true})
}
