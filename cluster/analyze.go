package cluster

import (
	"cmp"
	"math"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/keystats"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/option"
	"github.com/shardarium/shardarium/internal/query/match"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/router"
	"github.com/shardarium/shardarium/shardkey"
)

// The parts of analyzeShardKey's answer. They marshal to JSON and BSON under MongoDB's field names.
type (
	// KeyCharacteristics has NumDocsTotal, NumOrphanDocs, AvgDocSizeBytes, NumDocsSampled, IsUnique,
	// NumDistinctValues, MostCommonValues (each a Value and its Frequency) and Monotonicity (Correlation and Type).
	KeyCharacteristics = keystats.Characteristics
	// ReadDistribution has SampleSize, ByRange, and the percentages SingleShard, MultiShard and ScatterGather.
	ReadDistribution = keystats.ReadDistribution
	// WriteDistribution has the same, and the percentages ShardKeyUpdates, SingleWithoutKey and MultiWithoutKey.
	WriteDistribution = keystats.WriteDistribution
)

// A KeyAnalysis is analyzeShardKey's answer. A part is nil if it was not asked for.
type KeyAnalysis struct {
	KeyCharacteristics *KeyCharacteristics `json:"keyCharacteristics,omitempty"`
	ReadDistribution   *ReadDistribution   `json:"readDistribution,omitempty"`
	WriteDistribution  *WriteDistribution  `json:"writeDistribution,omitempty"`
}

// AnalyzeOptions apply to AnalyzeShardKey.
type AnalyzeOptions struct {
	// SampleSize, or else SampleRate from 0 to 1, limits the documents that the characteristics describe. The default is all.
	SampleSize int64
	SampleRate float64
	// Distributions asks how Queries would fall on the key. Giving Queries implies it.
	Distributions bool
	Queries       []SampledQuery
	// SkipCharacteristics leaves those out, and with them the need for an index.
	SkipCharacteristics bool
}

// A SampledQuery is one read, update or delete.
type SampledQuery struct {
	Command router.Command
	Filter  any
	// Update is operators or a replacement, or nil.
	Update        any
	Multi, Upsert bool
}

// AnalyzeShardKey gives MongoDB's figures for a key that the collection has or might have.
// As on MongoDB, the characteristics need an index that begins with the key's fields, and the distributions
// need a key that can part the documents into 100 equal ranges. Package advisor needs neither.
func (h *Collection) AnalyzeShardKey(key shardkey.Pattern, options ...AnalyzeOptions) (result KeyAnalysis, err error) {
	o, err := option.One(options)
	if err != nil {
		return result, err
	}
	statements, err := o.statements()
	if err = cmp.Or(err, o.check(key)); err != nil {
		return result, err
	}
	defer h.cluster.lock()()
	col, err := h.cluster.existing(h.Namespace())
	if err != nil {
		return result, err
	}
	if err := cmp.Or(col.holdsDocuments(), col.reachable()); err != nil {
		return result, err
	}
	docs, ofOneShard := col.storedDocuments()
	if len(docs) == 0 {
		return result, mongoerr.New(mongoerr.IllegalOperation, "%s is empty; insert documents before analyzing a key", col.ns)
	}
	if !o.SkipCharacteristics {
		if index, found := col.indexForAnalysis(key); found {
			result.KeyCharacteristics = col.characteristics(key, index, keystats.Thin(docs, o.sampleOf(len(docs))), ofOneShard)
		} else if !o.wantsDistributions() {
			return result, mongoerr.New(mongoerr.IllegalOperation, "%s has no index that begins with the fields of %s and is neither sparse, partial nor over arrays; create one first", col.ns, key)
		}
	}
	if !o.wantsDistributions() {
		return result, nil
	}
	census, err := keystats.Take(key, docs)
	if err != nil {
		return KeyAnalysis{}, mongoerr.New(mongoerr.BadValue, "%s cannot be a shard key: %v", key, err)
	}
	if ranges := len(census.Cuts(keystats.Ranges)) + 1; ranges < keystats.Ranges {
		return KeyAnalysis{}, mongoerr.New(tooFewKeyValues, "the values of %s make only %d ranges of equal count, and the distributions need %d; add a field to the key, or ask for its characteristics alone", key, ranges, keystats.Ranges)
	}
	reads, writes := census.Distributions(statements)
	result.ReadDistribution, result.WriteDistribution = &reads, &writes
	return result, nil
}

func (o AnalyzeOptions) wantsDistributions() bool { return o.Distributions || len(o.Queries) > 0 }

func (o AnalyzeOptions) check(key shardkey.Pattern) error {
	switch {
	case key.IsZero():
		return mongoerr.New(mongoerr.BadValue, "the shard key is empty; make one with shardkey.Parse")
	case o.SampleSize < 0 || !(o.SampleRate >= 0 && o.SampleRate <= 1):
		return mongoerr.New(mongoerr.BadValue, "the sample's size (%d) must be above 0, and its rate (%g) above 0 and at most 1", o.SampleSize, o.SampleRate)
	case o.SampleSize > 0 && o.SampleRate > 0:
		return badOption("give the sample's size or its rate, not both")
	case o.SampleSize > 0 && o.SampleSize < keystats.CommonValues:
		return badOption("a sample of %d documents cannot show the %d most common values; take a larger one", o.SampleSize, keystats.CommonValues)
	case o.SkipCharacteristics && !o.wantsDistributions():
		return badOption("ask for the key's characteristics, its distributions, or both")
	}
	return nil
}

func (o AnalyzeOptions) sampleOf(documents int) int {
	if o.SampleSize > 0 {
		return int(min(o.SampleSize, int64(documents)))
	}
	return int(math.Ceil(cmp.Or(o.SampleRate, 1) * float64(documents)))
}

func (o AnalyzeOptions) statements() ([]keystats.Statement, error) {
	statements := make([]keystats.Statement, len(o.Queries))
	for i, q := range o.Queries {
		filter, err := match.FilterOf(q.Filter, nil)
		var update bson.Raw
		if err == nil && q.Update != nil {
			update, err = rawbson.FromCommand(q.Update)
		}
		if err != nil {
			return nil, err
		}
		statements[i] = keystats.Statement{Command: cmp.Or(q.Command, router.Find), Filter: filter, Update: update, Multi: q.Multi, Upsert: q.Upsert, Weight: 1}
	}
	return statements, nil
}

// storedDocuments returns every shard's documents, orphans included, and among them those of the fullest shard.
func (col *collection) storedDocuments() (all, fullest []bson.Raw) {
	for _, p := range col.sortedParts() {
		from := len(all)
		all = slices.Grow(all, int(p.Stored()))
		for _, doc := range p.docs.All() {
			all = append(all, doc)
		}
		if len(all)-from > len(fullest) {
			fullest = all[from:]
		}
	}
	return all, fullest
}

// indexForAnalysis picks the index that MongoDB would read: one that makes the key unique, or else the first that fits.
func (col *collection) indexForAnalysis(key shardkey.Pattern) (best Index, found bool) {
	for _, index := range col.indexes {
		if !keystats.Covers(index, key) || slices.ContainsFunc(col.sortedParts(), func(p *part) bool { return p.docs.Multikey(index.Name) }) {
			continue
		}
		if !found || keystats.MakesUnique(index, key) {
			best, found = index, true
		}
	}
	return best, found
}

// characteristics describes the values as the index holds them, hashed or not. It has no arrays, so no census fails.
func (col *collection) characteristics(key shardkey.Pattern, index Index, sample, ofOneShard []bson.Raw) *KeyCharacteristics {
	var stored, orphans chunk.Size
	for _, p := range col.parts {
		stored, orphans = stored.Add(p.held()), orphans.Add(p.unowned)
	}
	indexed := keystats.AsIndexed(key, index.Key)
	census, _ := keystats.Take(indexed, sample)
	figures := census.Characteristics()
	figures.NumDocsTotal, figures.AvgDocSizeBytes, figures.IsUnique = stored.Documents, stored.Bytes/stored.Documents, keystats.MakesUnique(index, key)
	if col.table != nil {
		figures.NumOrphanDocs = &orphans.Documents
	}
	switch {
	case key.HashedField() >= 0:
		figures.Monotonicity = keystats.MonotonicityOfHashed(key)
	case indexed.HashedField() >= 0:
		figures.Monotonicity = keystats.Monotonicity{Type: keystats.Unknown}
	case int64(len(ofOneShard)) < stored.Documents:
		// The order of insertion is known only within a shard, so MongoDB asks one.
		census, _ = keystats.Take(key, ofOneShard)
		figures.Monotonicity = census.Monotonicity()
	}
	return &figures
}
