package ingest

import (
	"context"
	"math"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/ingest/input"
	"github.com/shardarium/shardarium/internal/ingest/live"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/order"
	"github.com/shardarium/shardarium/internal/prose"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/internal/splitmix"
)

// A samplingMethod is a way to draw documents from a server.
type samplingMethod int

const (
	takeAll samplingMethod = iota
	// byScan reads every document once and keeps each by chance, with $sampleRate. It is exactly uniform.
	byScan
	// byRandomCursor is $sample, which reads only what it returns. It picks a page of storage at random and
	// then a document in it, so it favours pages that hold few.
	byRandomCursor
)

// largestScan is how many bytes of a collection each shard may be asked to read.
const largestScan = 2 << 30

// planDraw returns the method, and how many documents to ask of it.
func planDraw(size collectionSize, o input.Options) (samplingMethod, int64) {
	wanted := max(1, min(int64(o.MaxCount), int64(float64(o.MaxBytes)/max(1, size.meanBytes()))))
	switch {
	case size.documents <= wanted:
		return takeAll, size.documents
	case size.bytes <= largestScan*size.shards:
		return byScan, wanted
	}
	// Each shard is asked for the whole number. Past a twentieth of its documents, it would sort them all instead.
	const leastRatio, unevenness = 20, 2
	return byRandomCursor, max(1, min(wanted, size.documents/(leastRatio*unevenness*size.shards)))
}

func (s *Sample) draw(ctx context.Context, server *live.Server, size collectionSize, o input.Options) error {
	method, wanted := planDraw(size, o)
	var stages []bson.M
	switch method {
	case byScan:
		stages = append(stages, bson.M{"$match": bson.M{"$sampleRate": prose.Ratio(wanted, size.documents)}})
	case byRandomCursor:
		stages = append(stages, bson.M{"$sample": bson.M{"size": wanted}})
	case takeAll:
	}
	kept := newSampler(o, 0)
	seen := map[string]bool{} // $sample may repeat a document, and shards may share an _id
	err := server.Each(ctx, s.Database, aggregate(s.Name, stages...), func(doc bson.Raw) error {
		if err := rawbson.Validate(doc); err != nil {
			return err
		}
		if id := input.Field(doc, "_id"); !id.IsZero() {
			key := string(order.Append(nil, id))
			if seen[key] {
				return nil
			}
			seen[key] = true
		}
		kept.Add([]bson.Raw{doc})
		if o.Progress != nil {
			o.Progress(kept.Bytes, max(kept.Bytes, int64(float64(wanted)*size.meanBytes())))
		}
		return nil
	})
	if err != nil {
		return err
	}
	if kept.Count == 0 {
		return mongoerr.New(mongoerr.BadValue,
			"no documents were drawn from %s; it is empty, or too few were asked for",
			s.Namespace())
	}
	s.Docs, s.Documents, s.Bytes = kept.Finish(), kept.Count, kept.Bytes
	if method != takeAll {
		s.Documents = max(size.documents, kept.Count)
		s.Bytes = max(size.bytes, kept.Bytes)
	}
	if method == byRandomCursor {
		s.Docs = thinLarge(s.Docs, size.meanBytes())
		s.Notes = append(s.Notes, "The collection is too large to scan, so $sample drew the documents. It is only "+
			"roughly uniform. It favours large documents, so some were dropped if the mean size was too high.")
	}
	return nil
}

// thinLarge drops large documents at random, until the sample's mean size is the collection's.
//
// Where large documents lie together, as when they have grown over the years, a random cursor draws each in proportion
// to its size. Where sizes are mixed in every page, it does not. So a document is kept with a chance of
// size to some negative power, and the power is whichever makes the mean right.
func thinLarge(docs []bson.Raw, trueMean float64) []bson.Raw {
	sizes := make([]float64, len(docs))
	for i, doc := range docs {
		sizes[i] = float64(len(doc))
	}
	slices.Sort(sizes)
	small := sizes[len(sizes)/20] // these are all kept
	chance := func(size, power float64) float64 { return min(1, math.Pow(small/size, power)) }
	meanAt := func(power float64) float64 {
		var bytes, count float64
		for _, size := range sizes {
			weight := chance(size, power)
			bytes += weight * size
			count += weight
		}
		return bytes / count
	}
	const tolerance, highestPower, steps = 1.05, 1.5, 12
	if meanAt(0) <= trueMean*tolerance {
		return docs
	}
	low, high := 0.0, highestPower
	for range steps {
		if middle := (low + high) / 2; meanAt(middle) > trueMean {
			low = middle
		} else {
			high = middle
		}
	}
	var thinned []bson.Raw
	for i, doc := range docs {
		if float64(splitmix.Scramble(uint64(i)))/math.MaxUint64 <= chance(float64(len(doc)), high) {
			thinned = append(thinned, doc)
		}
	}
	return thinned
}
