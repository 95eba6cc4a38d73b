package workload

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/deployment"
	"github.com/shardarium/shardarium/internal/keysort"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/internal/reservoir"
	"github.com/shardarium/shardarium/shardkey"
)

// keysPerInterval is how many of an interval's writes the heat map is drawn from.
const keysPerInterval = 1024

// A Recorder keeps a [History] around your own calls. It sees all that the cluster does with the
// collection; only the heat map needs inserts to go through the Recorder. It is not safe for concurrent use.
type Recorder struct {
	collection  *cluster.Collection
	shards      []cluster.ShardID
	closed      []recorded
	keptKeys    int // of each interval's writes
	exactChunks int // the most that a table is kept whole with

	// How things stood at the last mark.
	at       time.Time
	serial   int64
	totals   cluster.Totals
	activity map[cluster.ShardID]cluster.Activity

	written reservoir.Sampler[bson.Raw] // since then
	weight  float64                     // how many writes each document of written stands for
}

// A recorded interval still has its writes as keys, since the bands are known only at the end.
type recorded struct {
	Interval
	pattern shardkey.Pattern
	writes  []weightedKey
}

type weightedKey struct {
	shardkey.Key
	weight float64
}

// Record starts a history of a collection. Call [Recorder.Mark] after each step that you want to see.
func Record(collection *cluster.Collection) *Recorder {
	r := &Recorder{
		collection: collection, at: collection.Cluster().Now(), weight: 1,
		exactChunks: MaxExactChunks, keptKeys: keysPerInterval, activity: map[cluster.ShardID]cluster.Activity{},
	}
	d := collection.Distribution()
	r.totals = d.Totals
	for _, s := range d.Shards {
		r.activity[s.Name] = s.Activity
	}
	if events := collection.Cluster().Events(); len(events) > 0 {
		r.serial = events[len(events)-1].Serial
	}
	r.Mark()
	return r
}

// InsertOne inserts a document, and notes its key for the heat map.
func (r *Recorder) InsertOne(doc any) error {
	raw, err := rawbson.From(doc)
	if err == nil {
		_, err = r.collection.InsertOne(raw)
	}
	if err == nil {
		r.written.Add([]bson.Raw{bytes.Clone(raw)})
	}
	return err
}

// InsertMany inserts documents in order, and notes their keys for the heat map.
// It reads them again at the next mark, so leave them unchanged until then.
func (r *Recorder) InsertMany(docs []bson.Raw) error {
	result, err := r.collection.InsertMany(docs)
	r.written.Add(docs[:result.Inserted])
	return err
}

// Mark ends the present interval and begins the next.
func (r *Recorder) Mark() { r.mark(true) }

// mark takes no copy of a large table unless the interval may be the last.
func (r *Recorder) mark(mayBeLast bool) {
	d, now := r.collection.Distribution(), r.collection.Cluster().Now()
	in := recorded{pattern: r.collection.Key(), Interval: Interval{
		Start: r.at, End: now,
		Splits: d.Splits - r.totals.Splits, Migrations: d.Migrations - r.totals.Migrations,
	}}
	in.Thinned = !mayBeLast && d.Chunks > r.exactChunks
	if in.Thinned {
		readTable(r.collection, func(t *chunk.Table) { in.Table = t.Thin(r.exactChunks / thinnedBy) })
	} else {
		in.Table = r.collection.Table()
	}
	r.at, r.totals = now, d.Totals
	in.Shards = r.measureShards(d)
	in.writes = r.takeWrites(in.pattern)
	in.Events, in.EventsOmitted = r.takeEvents()
	if len(r.closed) > 0 {
		r.closed[len(r.closed)-1].thin(r.exactChunks)
	}
	r.closed = append(r.closed, in.trimmed())
	if len(r.closed) > MaxIntervals {
		r.joinNeighbours()
	}
}

// A thinned table has about this many times fewer chunks than the largest that is kept whole.
const thinnedBy = 8

// thin spares the memory of a large table. Its clones share little once most chunks have changed.
func (in *Interval) thin(exactChunks int) {
	if in.Table != nil && in.Table.Len() > exactChunks {
		in.Table, in.Thinned = in.Table.Thin(exactChunks/thinnedBy), true
	}
}

func readTable(collection *cluster.Collection, read func(*chunk.Table)) {
	deployment.Of(collection.Cluster()).ReadTable(collection.Namespace(), read)
}

func (r *Recorder) measureShards(d cluster.Distribution) []ShardInterval {
	place := make(map[cluster.ShardID]int, len(r.shards))
	for i, name := range r.shards {
		place[name] = i
	}
	shards := make([]ShardInterval, len(r.shards))
	for _, s := range d.Shards {
		i, known := place[s.Name]
		if !known {
			i, r.shards, shards = len(shards), append(r.shards, s.Name), append(shards, ShardInterval{})
		}
		shards[i] = ShardInterval{
			Documents: s.Documents, Bytes: s.Bytes, Orphans: s.Orphans, Chunks: s.Chunks,
			Activity: combine(s.Activity, -1, r.activity[s.Name]),
		}
		r.activity[s.Name] = s.Activity
	}
	return shards
}

// combine adds b to a, or subtracts it. Counts start again when a collection is dropped, so none goes below zero.
func combine(a cluster.Activity, sign int64, b cluster.Activity) cluster.Activity {
	sum := func(x, y int64) int64 { return max(x+sign*y, 0) }
	return cluster.Activity{
		Inserts: sum(a.Inserts, b.Inserts), Reads: sum(a.Reads, b.Reads), Writes: sum(a.Writes, b.Writes),
		Received: sum(a.Received, b.Received), Donated: sum(a.Donated, b.Donated),
	}
}

func (r *Recorder) takeWrites(pattern shardkey.Pattern) (keys []weightedKey) {
	docs := r.written.Finish()
	for _, doc := range docs {
		if key, err := pattern.KeyOf(doc); err == nil { // an unsharded collection has no keys
			keys = append(keys, weightedKey{key, r.weight * float64(r.written.Count) / float64(len(docs))})
		}
	}
	r.written = reservoir.Sampler[bson.Raw]{
		MaxCount: int64(r.keptKeys), MaxBytes: DefaultMaxBytes,
		Size: func(doc bson.Raw) int { return len(doc) }, Detach: func(doc bson.Raw) bson.Raw { return doc },
	}
	return keys
}

// takeEvents returns the collection's and the whole cluster's new events, and how many the cluster has forgotten already.
func (r *Recorder) takeEvents() (events []cluster.Event, forgotten int64) {
	events = r.collection.Cluster().EventsAfter(r.serial)
	if len(events) > 0 {
		forgotten, r.serial = events[0].Serial-r.serial-1, events[len(events)-1].Serial
	}
	ns := r.collection.Namespace()
	return slices.DeleteFunc(events, func(e cluster.Event) bool {
		return e.Namespace != "" && e.Namespace != ns && string(e.Namespace) != ns.Database()
	}), forgotten
}

// routine ranks events by how little they tell: the rare ones first, and last those that another implies.
func routine(kind cluster.EventKind) int {
	switch kind {
	case cluster.MigrationCommitted:
		return 1
	case cluster.ChunkSplit:
		return 2
	case cluster.MigrationAborted, cluster.ChunksMerged:
		return 3
	case cluster.MigrationStarted, cluster.RangeDeleted:
		return 4
	}
	return 0
}

func (in recorded) trimmed() recorded {
	kept := make([]cluster.Event, 0, min(len(in.Events), MaxIntervalEvents))
	for rank := 0; len(kept) < cap(kept); rank++ {
		for i := 0; i < len(in.Events) && len(kept) < cap(kept); i++ {
			if routine(in.Events[i].Kind) == rank {
				kept = append(kept, in.Events[i])
			}
		}
	}
	slices.SortFunc(kept, func(a, b cluster.Event) int { return cmp.Compare(a.Serial, b.Serial) })
	in.Events, in.EventsOmitted = kept, in.EventsOmitted+int64(len(in.Events)-len(kept))
	return in
}

// joinNeighbours makes one interval of the two shortest neighbours, so that all stay of about one length.
func (r *Recorder) joinNeighbours() {
	span := func(i int) time.Duration { return r.closed[i+1].End.Sub(r.closed[i].Start) }
	shortest := 1 // the opening interval stays as it is
	for i := 2; i+1 < len(r.closed); i++ {
		if span(i) < span(shortest) {
			shortest = i
		}
	}
	r.closed = slices.Replace(r.closed, shortest, shortest+2, join(r.closed[shortest], r.closed[shortest+1]))
}

func join(a, b recorded) recorded {
	b.Start, b.Splits, b.Migrations = a.Start, a.Splits+b.Splits, a.Migrations+b.Migrations
	b.Shards = slices.Clone(b.Shards)
	for i, s := range a.Shards {
		b.Shards[i].Activity = combine(b.Shards[i].Activity, 1, s.Activity)
	}
	b.Events, b.EventsOmitted = slices.Concat(a.Events, b.Events), a.EventsOmitted+b.EventsOmitted
	if a.pattern.Equal(b.pattern) {
		b.writes = slices.Concat(a.writes, b.writes)
	}
	if len(b.writes) > keysPerInterval {
		b.writes = quantiles(b.writes, keysPerInterval)
	}
	return b.trimmed()
}

// quantiles gathers keys, in their order, into at most n runs of about equal weight, each under its first key.
func quantiles(keys []weightedKey, n int) (runs []weightedKey) {
	order, _ := keysort.Sort(len(keys), func(dst []byte, i int) ([]byte, error) { return append(dst, keys[i].Ordered()...), nil })
	var total, passed float64
	for i := range keys {
		total += keys[order.Item(i)].weight
	}
	for i := range keys {
		k := keys[order.Item(i)]
		if i == 0 || runs[len(runs)-1].weight >= (total-passed)/float64(n-len(runs)+1) && len(runs) < n && !order.Repeats(i) {
			if i > 0 {
				passed += runs[len(runs)-1].weight
			}
			runs = append(runs, weightedKey{Key: k.Key})
		}
		runs[len(runs)-1].weight += k.weight
	}
	return runs
}

// History returns what has been recorded up to the last mark. The Recorder can go on.
func (r *Recorder) History() *History {
	pattern := r.closed[len(r.closed)-1].pattern
	h := &History{Namespace: r.collection.Namespace(), Key: pattern, Zones: r.collection.Zones(), Shards: slices.Clone(r.shards)}
	var writes []weightedKey
	for _, in := range r.closed {
		if in.pattern.Equal(pattern) { // keys of an earlier shard key have no place in this one's order
			writes = append(writes, in.writes...)
		}
	}
	for i, run := range quantiles(writes, MaxBands) {
		if i == 0 {
			run.Key = pattern.Min()
		} else {
			h.Bands[i-1].Max = run.Key
		}
		h.Bands = append(h.Bands, chunk.Range{Min: run.Key, Max: pattern.Max()})
	}
	for i, in := range r.closed {
		in.Shards = slices.Concat(in.Shards, make([]ShardInterval, len(r.shards)-len(in.Shards)))
		if !in.pattern.Equal(pattern) {
			in.writes = nil
		}
		in.Writes = countByBand(in.writes, h.Bands)
		in.Keys = spacedKeys(in.writes)
		if before := r.closed[max(i-1, 0)]; before.Table != nil && before.pattern.Equal(pattern) {
			shares := shareByOwner(in.writes, before.Table)
			for j, name := range r.shards {
				in.Shards[j].Momentary = shares[name]
			}
		}
		h.Intervals = append(h.Intervals, in.Interval)
	}
	return h
}

func spacedKeys(writes []weightedKey) (keys []shardkey.Key) {
	sorted := slices.SortedFunc(slices.Values(writes), func(a, b weightedKey) int { return a.Compare(b.Key) })
	n := min(len(sorted), MaxIntervalKeys)
	for i := range n {
		keys = append(keys, sorted[i*(len(sorted)-1)/max(n-1, 1)].Key)
	}
	return keys
}

func shareByOwner(writes []weightedKey, table *chunk.Table) map[cluster.ShardID]float64 {
	shares := map[cluster.ShardID]float64{}
	var total float64
	for _, w := range writes {
		shares[table.Find(w.Key).Shard] += w.weight
		total += w.weight
	}
	for name := range shares {
		shares[name] /= total
	}
	return shares
}

func countByBand(writes []weightedKey, bands []chunk.Range) []int64 {
	sums := make([]float64, len(bands))
	for _, w := range writes {
		i, starts := slices.BinarySearchFunc(bands, w.Key, func(band chunk.Range, k shardkey.Key) int { return band.Min.Compare(k) })
		if !starts {
			i--
		}
		sums[i] += w.weight
	}
	counts := make([]int64, len(bands))
	for i, sum := range sums {
		counts[i] = int64(math.Round(sum))
	}
	return counts
}
