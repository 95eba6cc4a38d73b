package snapshot

import (
	"bytes"
	"fmt"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/configserver/configdb"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/shardkey"
)

// A chunkReader keeps the documents of config.chunks in brief, until their collections' keys are known.
type chunkReader struct {
	lists  map[configdb.UUID]*chunkList
	shards map[string]chunk.ShardID // so that all chunks of a shard share its name
	last   configdb.Chunk
}

// A chunkList is one collection's chunks, in the order in which they came.
type chunkList struct {
	bounds []byte // the min and the max of each, end to end
	chunks []briefChunk
}

type briefChunk struct {
	shard          chunk.ShardID
	version, since bson.Timestamp
	minSize        int32
	maxSize        int32
	jumbo          bool
}

func (r *chunkReader) add(doc bson.Raw) error {
	c := &r.last
	if err := c.Read(doc); err != nil {
		return err
	}
	if r.lists == nil {
		r.lists, r.shards = map[configdb.UUID]*chunkList{}, map[string]chunk.ShardID{}
	}
	list := r.lists[c.UUID]
	if list == nil {
		list = &chunkList{}
		r.lists[c.UUID] = list
	}
	shard, known := r.shards[c.Shard]
	if !known {
		shard = chunk.ShardID(c.Shard)
		r.shards[c.Shard] = shard
	}
	since := c.OnCurrentShardSince
	if since.IsZero() && len(c.History) > 0 {
		since = c.History[0].ValidAfter
	}
	list.bounds = append(append(list.bounds, c.Min...), c.Max...)
	list.chunks = append(list.chunks,
		briefChunk{shard, c.LastMod, since, int32(len(c.Min)), int32(len(c.Max)), c.Jumbo == configdb.True})
	return nil
}

// table returns a collection's routing table, and lets go of its list. Those of several may be made at once.
func (r *chunkReader) table(collection configdb.Collection, key shardkey.Pattern) (*chunk.Table, error) {
	list := r.lists[collection.UUID]
	if list == nil {
		return nil, refuse("config.chunks has no chunk with its uuid %s; copy the whole dump", collection.UUID)
	}
	type unsorted struct {
		chunk.Chunk
		min, max bson.Raw
	}
	briefs, bounds := list.chunks, list.bounds
	*list = chunkList{}
	all, room := make([]*unsorted, len(briefs)), make([]unsorted, len(briefs))
	for i, brief := range briefs {
		c := &room[i]
		c.min, c.max = bounds[:brief.minSize], bounds[brief.minSize:][:brief.maxSize]
		all[i], bounds = c, bounds[brief.minSize+brief.maxSize:]
		c.Shard, c.Jumbo, c.Version = brief.shard, brief.jumbo, chunk.Version{Major: brief.version.T, Minor: brief.version.I}
		if brief.since.After(collection.Timestamp) {
			c.MovedAt = configdb.TimeOf(brief.since)
		}
		var err error
		if c.Min, err = key.Bound(c.min); err != nil {
			return nil, fmt.Errorf("chunk %s: %w", describeBounds(c.min, c.max), err)
		}
	}
	slices.SortFunc(all, func(a, b *unsorted) int { return a.Min.Compare(b.Min) })
	chunks := make([]chunk.Chunk, len(all))
	for i, c := range all {
		var err error
		if i+1 < len(all) && bytes.Equal(c.max, all[i+1].min) {
			c.Max = all[i+1].Min // neighbours share a bound's memory
		} else if c.Max, err = key.Bound(c.max); err != nil {
			return nil, fmt.Errorf("chunk %s: %w", describeBounds(c.min, c.max), err)
		}
		chunks[i] = c.Chunk
	}
	table, err := chunk.NewTable(key, chunks)
	if err != nil {
		return nil, fmt.Errorf("%w; if the balancer was moving it during the dump, dump again", err)
	}
	return table, nil
}

func describeBounds(lower, upper bson.Raw) string {
	return fmt.Sprintf("[%.200s, %.200s)", rawbson.FormatDocument(lower), rawbson.FormatDocument(upper))
}

// strays counts the chunks that belong to none of the collections, and describes one.
func (r *chunkReader) strays(collections []configdb.Collection) (count int, example string) {
	for _, c := range collections {
		delete(r.lists, c.UUID)
	}
	for _, list := range r.lists {
		first := list.chunks[0]
		lower, upper := list.bounds[:first.minSize], list.bounds[first.minSize:][:first.maxSize]
		count += len(list.chunks)
		example = max(example, describeBounds(lower, upper)+" on "+string(first.shard)) // the same in any order
	}
	return count, example
}
