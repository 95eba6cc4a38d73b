package cluster

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/option"
	"github.com/shardarium/shardarium/shardkey"
)

// ReshardOptions apply to ReshardCollection.
type ReshardOptions struct {
	// InitialChunks is how many chunks of equal count to make. The default is 90 or, on 5.0, as many
	// as there are. As on MongoDB, a key with fewer values than that is refused.
	InitialChunks int
	// Zones replaces the collection's zone ranges, and is needed if it has any.
	Zones []ZoneRange
	// Force rewrites the collection even if the key is the present one.
	Force bool
}

// A ZoneRange assigns the keys from Min up to Max to a zone.
type ZoneRange struct {
	Zone     string
	Min, Max any
}

// A ReshardResult is the cost of a change of key: every document is written again.
type ReshardResult struct {
	Rewritten chunk.Size
	Took      time.Duration
}

// MongoDB lets no resharding finish sooner.
const minReshardTime = 5 * time.Minute

const tooFewKeyValues mongoerr.Code = 4952606

// ReshardCollection rewrites a collection under another key, and advances the clock by as long as that takes.
func (c *Cluster) ReshardCollection(ns string, key shardkey.Pattern, options ...ReshardOptions) (result ReshardResult, err error) {
	o, err := option.One(options)
	if err != nil {
		return result, err
	}
	err = c.changeSharded(ns, func(col *collection) error {
		if key.IsZero() {
			return mongoerr.New(mongoerr.BadValue, "the new shard key is empty")
		}
		if key.Equal(col.table.Pattern()) && !o.Force {
			return nil
		}
		if err := cmp.Or(c.checkInitialChunks(o.InitialChunks), c.outage(), col.holdsDocuments()); err != nil {
			return err
		}
		zones, err := c.reshardZones(col, key, o.Zones)
		if err != nil {
			return err
		}
		fresh, err := col.rewrite(key, zones, cmp.Or(o.InitialChunks, c.rules.reshardChunks, col.table.Len()))
		if err != nil {
			return err
		}
		size := fresh.size()
		took := max(minReshardTime, c.copyTime(size.Bytes/int64(len(fresh.owners()))))
		if err := c.waitOutResharding(col, took); err != nil {
			return err
		}
		result = ReshardResult{Rewritten: size, Took: took}
		col.takeOver(fresh)
		if c.zones[col.ns] = zones; zones.Len() == 0 {
			delete(c.zones, col.ns)
		}
		c.installTable(col, fresh.table, Event{Kind: Resharded, Size: size})
		col.id = col.epoch
		return nil
	})
	if refusal, ok := errors.AsType[*Error](err); ok && refusal.Code == mongoerr.NamespaceNotSharded {
		refusal.Code = c.rules.reshardUnshardedCode
	}
	return result, err
}

// waitOutResharding lets the time pass with the collection's migrations paused.
func (c *Cluster) waitOutResharding(col *collection, took time.Duration) error {
	c.abortMigrationsOf(col, "the collection is being resharded")
	paused := col.settings.NoBalance
	col.settings.NoBalance = true
	c.advance(took)
	col.settings.NoBalance = paused
	c.wake(col)
	return c.outage()
}

func (c *Cluster) reshardZones(col *collection, key shardkey.Pattern, ranges []ZoneRange) (*chunk.Zones, error) {
	if ranges == nil && c.zones[col.ns].Len() > 0 {
		return nil, mongoerr.New(mongoerr.BadValue, "%s has zone ranges, so resharding needs ranges under the new key, or an empty list", col.ns)
	}
	zones := &chunk.Zones{}
	for _, z := range ranges {
		r, err := zoneRange(key, z.Min, z.Max)
		if err = cmp.Or(err, c.zoneExists(z.Zone)); err != nil {
			return nil, err
		}
		if err := zones.Add(chunk.Zone{Range: r, Name: z.Zone}); err != nil {
			return nil, err
		}
	}
	return zones, nil
}

// rewrite builds the collection under another key, beside the present one.
func (col *collection) rewrite(key shardkey.Pattern, zones *chunk.Zones, chunks int) (*collection, error) {
	fresh := &collection{cluster: col.cluster, ns: col.ns, indexes: col.indexes, parts: map[ShardID]*part{}}
	indexed, err := col.checkIndexes(key, false)
	if err == nil && !indexed {
		err = fresh.addKeyIndex(key, false)
	}
	if err != nil {
		return nil, err
	}
	var docs []keyedDocument
	for ch := range col.table.All() {
		for _, doc := range col.part(ch.Shard).docs.InRange(ch.Range) {
			ordered, err := key.AppendKey(nil, doc)
			if err != nil {
				return nil, err
			}
			docs = append(docs, keyedDocument{ordered, doc})
		}
	}
	points, err := quantiles(key, docs, chunks)
	if err != nil {
		return nil, err
	}
	if fresh.table, err = col.cluster.spread(key, points, zones); err != nil {
		return nil, err
	}
	for _, d := range docs {
		if err := fresh.part(fresh.table.Owner(d.key)).docs.Adopt(d.doc); err != nil {
			return nil, err
		}
	}
	return fresh, nil
}

// takeOver swaps in the data of a rewritten collection, and keeps the shards' counts.
func (col *collection) takeOver(fresh *collection) {
	for id, old := range col.parts {
		old.forgetOrphans()
		fresh.part(id).counts = old.counts
	}
	for _, p := range fresh.parts {
		p.col = col
		p.docs.Repack() // lets go of the old slabs
	}
	col.parts, col.indexes, col.unique = fresh.parts, fresh.indexes, false
}

// spread cuts at the points and at zone bounds, and gives each chunk to the shard with fewest that its zone allows.
func (c *Cluster) spread(key shardkey.Pattern, points []shardkey.Key, zones *chunk.Zones) (*chunk.Table, error) {
	for z := range zones.All() {
		points = append(points, z.Min, z.Max)
	}
	slices.SortFunc(points, shardkey.Key.Compare)
	points = slices.CompactFunc(points, func(a, b shardkey.Key) bool { return a.Compare(b) == 0 })
	points = slices.DeleteFunc(points, func(k shardkey.Key) bool { return k.IsMin() || k.IsMax() })
	chunks := cutAt(chunk.Range{Min: key.Min(), Max: key.Max()}, points)
	allowed, given := c.zoneShards(), map[ShardID]int{}
	allowed[""] = c.recipients()
	for i, ch := range chunks {
		zone := zones.Of(ch.Range)
		if len(allowed[zone]) == 0 {
			return nil, mongoerr.New(mongoerr.ShardNotFound, "every shard of zone %q is draining", zone)
		}
		chunks[i].Shard = slices.MinFunc(allowed[zone], func(a, b ShardID) int { return given[a] - given[b] })
		given[chunks[i].Shard]++
	}
	return chunk.NewTable(key, chunks)
}

type keyedDocument struct {
	key []byte
	doc bson.Raw
}

// quantiles returns the points that cut the documents into so many chunks of about equal count.
// MongoDB takes them from a random sample.
func quantiles(key shardkey.Pattern, docs []keyedDocument, chunks int) ([]shardkey.Key, error) {
	sorted := slices.SortedStableFunc(slices.Values(docs), func(a, b keyedDocument) int { return bytes.Compare(a.key, b.key) })
	var firsts []int // where each value begins
	for i := range sorted {
		if i == 0 || !bytes.Equal(sorted[i].key, sorted[i-1].key) {
			firsts = append(firsts, i)
		}
	}
	if chunks > max(len(firsts), 1) {
		return nil, mongoerr.New(tooFewKeyValues, "%s has %d values, too few for %d chunks; ask for fewer initial chunks or choose another key", key, len(firsts), chunks)
	}
	points := make([]shardkey.Key, chunks-1)
	for i, value := 0, 0; i < len(points); i++ {
		nearest, _ := slices.BinarySearch(firsts, int(int64(i+1)*int64(len(sorted))/int64(chunks)))
		value = min(max(nearest, value+1), len(firsts)-len(points)+i) // leaves a value for each later chunk
		var err error
		if points[i], err = key.KeyOf(sorted[firsts[value]].doc); err != nil {
			return nil, err
		}
	}
	return points, nil
}
