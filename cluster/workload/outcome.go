package workload

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/shardkey"
)

// outcome measures the collection at rest.
func (l *load) outcome(ctx context.Context) (*Outcome, error) {
	c := l.collection.Cluster()
	plan, err := c.BalancerCollectionStatus(l.collection.FullName())
	if err != nil {
		return nil, err
	}
	o := &Outcome{
		Namespace: l.collection.Namespace(), Key: l.Key, Version: l.options.Version, ChunkSize: l.options.ChunkSize,
		Sample: len(l.Docs), Scale: l.scale(), Rate: l.Rate, Loading: l.loading, Settling: c.Now().Sub(l.began) - l.loading,
		Distribution: l.collection.Distribution(), Stays: plan.Stays, Oversized: l.oversized(), Windows: l.windows,
		Doubts: []string{}, History: l.recorder.History(), Collection: l.collection,
	}
	for _, caveat := range l.collection.Caveats() {
		o.Doubts = append(o.Doubts, caveat.Text)
	}
	if o.Jumbo, err = l.jumbo(); err != nil {
		return nil, err
	}
	if l.scaled() && l.tooFewToProbe() {
		o.Doubts = append(o.Doubts, "So few documents say little of the order in which keys arrive. A larger sample would show whether inserts make a hotspot.")
	}
	o.Imbalance = o.Spread().Imbalance
	later := o.Windows[len(o.Windows)/2:]
	for _, w := range later {
		o.BusiestShare += w.Momentary
	}
	o.BusiestShare /= float64(len(later))
	o.TooSmall = o.Bytes < EnoughToBalance(len(o.Shards), o.ChunkSize) && o.anyShardEmptyAtHalfway()
	o.Hotspot = !o.TooSmall && len(o.Shards) > 1 && o.BusiestShare > (1+o.evenShare())/2
	if err := l.routeQueries(ctx, o); err != nil {
		return nil, err
	}
	o.Conclusion = o.conclude()
	return o, nil
}

// EnoughToBalance is a collection size at which the balancer has had cause to use every shard for
// some time. It waits for a gap of three chunk sizes, and inserts are judged from halfway on.
func EnoughToBalance(shards int, chunkSize int64) int64 { return 2 * int64(shards+2) * chunkSize }

func (o *Outcome) evenShare() float64 { return 1 / float64(len(o.Shards)) }

// anyShardEmptyAtHalfway is false where hashing or pre-splits gave every shard a chunk from the start.
func (o *Outcome) anyShardEmptyAtHalfway() bool {
	for _, in := range o.History.Intervals {
		if 2*in.Size().Bytes >= o.Bytes {
			return len(in.Table.Shards()) < len(o.Shards)
		}
	}
	return false
}

func (l *load) jumbo() ([]JumboChunk, error) {
	flagged := []JumboChunk{}
	for ch := range l.collection.Table().All() {
		if ch.Jumbo {
			size, err := l.collection.DataSize(cluster.Bounds{Min: ch.Min, Max: ch.Max})
			if err != nil {
				return nil, err
			}
			flagged = append(flagged, JumboChunk{ch.Min, ch.Max, ch.Shard, size.Documents, size.Bytes})
		}
	}
	return flagged, nil
}

// oversized goes through the documents once more, to name each value and see when it outgrew a migration.
func (l *load) oversized() []OversizedValue {
	found := l.collection.Oversized()
	if len(found) == 0 {
		return []OversizedValue{}
	}
	sightings := make(map[string]*sighting, len(found))
	for _, v := range found {
		sightings[v.Key.Base().Ordered()] = &sighting{}
	}
	var key []byte
	var arrived int64
	for _, doc := range l.Docs {
		arrived += int64(len(doc))
		key, _ = l.Key.AppendKey(key[:0], doc) // admit has checked it
		if s := sightings[string(key)]; s != nil {
			if s.doc == nil {
				s.first = doc
			}
			s.doc, s.arrivals = doc, append(s.arrivals, arrived)
		}
	}
	values := make([]OversizedValue, len(found))
	for i, v := range found {
		s := sightings[v.Key.Base().Ordered()]
		values[i] = OversizedValue{Key: v.Key, Value: v.Key.String(), Shard: v.Shard, Documents: v.Documents, Bytes: v.Bytes, Flagged: v.Flagged}
		if s.doc != nil {
			values[i].Value = unhashed(l.Key, s.doc)
			if l.Key.HashedField() >= 0 && values[i].Value != unhashed(l.Key, s.first) {
				values[i].Value = "the hash of " + values[i].Value // which others share, as 2.2 and 2.9 do
			}
		}
		if v.Key.Fraction() != 0 {
			values[i].Value = "one like " + values[i].Value // the sample does not hold it, but stands for it
		}
		values[i].TooBigAt = l.tooBigAt(v, s.arrivals, arrived)
	}
	return values
}

// A sighting is a document with some key, and how many bytes of Docs had arrived with each such document.
type sighting struct {
	first    bson.Raw
	doc      bson.Raw
	arrivals []int64
}

func (l *load) tooBigAt(v cluster.OversizedValue, arrivals []int64, sampleBytes int64) int64 {
	if !l.scaled() && v.Movable < int64(len(arrivals)) {
		return arrivals[v.Movable]
	}
	// The sample shows when that part of the value had arrived, unless the part is just a few of its documents.
	const enough = 10
	part := float64(v.Movable+1) / float64(v.Documents)
	if n := int(part * float64(len(arrivals))); n >= enough {
		part = float64(arrivals[n-1]) / float64(sampleBytes)
	}
	return int64(part * float64(l.total.Bytes))
}

// unhashed prints the fields of a document's key as it has them.
func unhashed(key shardkey.Pattern, doc bson.Raw) string {
	var fields bson.D
	for _, f := range key.Fields() {
		value := rawbson.Follow(doc, strings.Split(f.Path, "."))
		value.Type = cmp.Or(value.Type, bson.TypeNull)
		fields = append(fields, bson.E{Key: f.Path, Value: value})
	}
	raw, _ := rawbson.From(fields) // the values come from a valid document
	return rawbson.FormatDocument(raw)
}

// MarshalJSON adds the counts "jumbo" and "oversized", and gives the times in seconds.
func (o *Outcome) MarshalJSON() ([]byte, error) {
	type fields Outcome
	return json.Marshal(struct {
		*fields
		Jumbo     int     `json:"jumbo"`
		Oversized int     `json:"oversized"`
		Loading   float64 `json:"loadingSeconds"`
		Settling  float64 `json:"settlingSeconds"`
	}{(*fields)(o), len(o.Jumbo), len(o.Oversized), o.Loading.Seconds(), o.Settling.Seconds()})
}
