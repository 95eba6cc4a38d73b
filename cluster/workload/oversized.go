package workload

import (
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/sample"
	"github.com/shardarium/shardarium/shardkey"
)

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
			if s.last == nil {
				s.first = doc
			}
			s.last = doc
			s.arrivals = append(s.arrivals, arrived)
		}
	}
	values := make([]OversizedValue, len(found))
	for i, v := range found {
		s := sightings[v.Key.Base().Ordered()]
		values[i] = OversizedValue{
			Key:       v.Key,
			Value:     l.name(v.Key, s),
			Shard:     v.Shard,
			Documents: v.Documents,
			Bytes:     v.Bytes,
			Flagged:   v.Flagged,
			InSample:  len(s.arrivals),
		}
		if v.Key.Fraction() != 0 {
			values[i].InSample = 0
		}
		values[i].TooBigAt = l.tooBigAt(v, s.arrivals, arrived)
	}
	return values
}

// name prints a value as the documents have it, and never as a hash.
func (l *load) name(key shardkey.Key, s *sighting) string {
	if s.last == nil {
		return "a value that the sample missed"
	}
	name := sample.Unhashed(l.Key, s.last)
	if l.Key.HashedField() >= 0 && name != sample.Unhashed(l.Key, s.first) {
		name = "the hash of " + name // which others share, as 2.2 and 2.9 do
	}
	if key.Fraction() != 0 {
		name = "one like " + name // the sample does not hold it, but stands for it
	}
	return name
}

// A sighting is where one value of the key occurs in Docs.
type sighting struct {
	first, last bson.Raw // nil if no document has it
	arrivals    []int64  // for each document that has it, how many bytes of Docs had arrived by then
}

func (l *load) tooBigAt(v cluster.OversizedValue, arrivals []int64, sampleBytes int64) int64 {
	if l.scale() == 1 && v.Movable < int64(len(arrivals)) {
		return arrivals[v.Movable]
	}
	// The sample shows when that part of the value had arrived, unless the part is just a few of its documents.
	const enough = 10
	part := float64(v.Movable+1) / float64(v.Documents)
	if n := int(part * float64(len(arrivals))); n >= enough {
		part = float64(arrivals[n-1]) / float64(sampleBytes)
	} else if len(arrivals) >= enough {
		// A value that is first seen after many times its usual gap arrived late, and began to grow only then.
		first, last := float64(arrivals[0]), float64(arrivals[len(arrivals)-1])
		if first > enough*(last-first)/float64(len(arrivals)) {
			part = (first + part*(last-first)) / float64(sampleBytes)
		}
	}
	return int64(part * float64(l.total.Bytes))
}
