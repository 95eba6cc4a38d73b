package cluster

import (
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/option"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/internal/sample"
)

// SampleOptions apply to StandFor.
type SampleOptions struct {
	// DrawnFrom is how many documents the sample was drawn from, evenly, if it is not all that there were.
	// It tells the true size of a value that fills one stretch of them, as a day does.
	DrawnFrom int64
	// Retain makes Grow delete the oldest documents, as a TTL index does, once there are more than so many bytes.
	Retain int64
	// Filled is how many bytes the collection had when it was sharded. They start on the primary shard.
	Filled int64
}

// StandFor makes an empty sharded collection stand for one of totalBytes, of which docs is a
// sample in order of arrival. Grow then lets the data arrive, and the balancer, splits and zones
// work on it range by range. The collection holds no documents: Target routes a filter, and reads and writes are refused.
func (h *Collection) StandFor(docs []bson.Raw, totalBytes int64, options ...SampleOptions) error {
	o, err := option.One(options)
	if err != nil {
		return err
	}
	var size chunk.Size
	for _, doc := range docs {
		if err := rawbson.Validate(doc); err != nil {
			return err
		}
		size = size.Add(sizeOf(doc))
	}
	return h.cluster.changeSharded(h.FullName(), func(col *collection) (err error) {
		if col.sample != nil || slices.ContainsFunc(col.sortedParts(), func(p *part) bool { return p.held().Documents > 0 }) {
			return mongoerr.New(mongoerr.IllegalOperation, "only an empty collection can stand for a sample, and %s is in use", col.ns)
		}
		col.sample, err = sample.NewWith(col.table.Pattern(), docs, totalBytes, sample.Options{
			DrawnFrom: o.DrawnFrom, Retain: o.Retain, Movable: col.cluster.rules.movableDocuments(size, col.chunkSize()),
		})
		if err != nil || o.Filled <= 0 {
			return err
		}
		return col.fill(o.Filled)
	})
}

// Grow inserts about so many more bytes of what the collection stands for, and returns what
// is still to come. Like any insert it takes no time; advance the clock between calls.
func (h *Collection) Grow(bytes int64) (remaining chunk.Size, err error) {
	c := h.cluster
	defer c.lock()()
	col, err := c.sharded(h.Namespace())
	if err != nil {
		return remaining, err
	}
	if col.sample == nil {
		return remaining, mongoerr.New(mongoerr.IllegalOperation, "%s holds real documents; call StandFor first", col.ns)
	}
	if err := col.reachable(); err != nil {
		return remaining, err
	}
	var room func(chunk.Chunk) int64
	if col.autoSplits() {
		room = col.untilSplitCheck
	}
	col.sample.Arrive(bytes, col.table, room, func(ch chunk.Chunk, size chunk.Size) {
		p := col.part(ch.Shard)
		p.sampled = p.sampled.Add(size)
		p.counts.Inserts += size.Documents
		if col.autoSplits() {
			col.wrote(ch, size.Bytes)
		}
	})
	col.sample.Expire(col.table, func(ch chunk.Chunk, size chunk.Size) {
		p := col.part(ch.Shard)
		p.sampled = p.sampled.Sub(size)
	})
	if c.weighsBytes() { // or else only a split matters, and that wakes the balancer itself
		c.wake(col)
	}
	return col.sample.Total().Sub(col.sample.Arrived()), nil
}

// fill puts data on the primary shard, and lays out the chunks as sharding it then would have.
func (col *collection) fill(bytes int64) error {
	key, p := col.table.Pattern(), col.part(col.primary())
	table, err := chunk.NewTable(key, []chunk.Chunk{{Range: chunk.Range{Min: key.Min(), Max: key.Max()}, Shard: col.primary()}})
	if err != nil {
		return err
	}
	ignore := func(chunk.Chunk, chunk.Size) {}
	col.sample.Arrive(bytes, table, nil, ignore)
	col.sample.Expire(table, ignore)
	p.sampled = col.sample.Held()
	chunks, err := col.chunksOfFilled(key)
	if err != nil {
		return err
	}
	if table, err = chunk.NewTable(key, chunks); err != nil {
		return err
	}
	col.cluster.installTable(col, table, Event{Kind: CollectionSharded})
	return nil
}

// A Caveat is something that a sample cannot prove, and that bears on whether a value is too big to move.
type Caveat struct {
	Text string
	// Decisive is set if the sample cannot tell either way. Other caveats name what was assumed.
	Decisive bool
}

// Caveats returns those of the sample that was given to StandFor.
func (h *Collection) Caveats() []Caveat {
	return ifSharded(h, func(col *collection) (caveats []Caveat) {
		if col.sample == nil {
			return nil
		}
		for _, doubt := range col.sample.Doubts() {
			caveats = append(caveats, Caveat(doubt))
		}
		return caveats
	})
}
