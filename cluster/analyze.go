package cluster

import (
	"cmp"
	"math"

	"github.com/shardarium/shardarium/internal/keystats"
	"github.com/shardarium/shardarium/internal/migration"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/option"
	"github.com/shardarium/shardarium/internal/prose"
	"github.com/shardarium/shardarium/shardkey"
)

// The parts of analyzeShardKey's answer.
type (
	KeyCharacteristics = shardkey.Characteristics
	ReadDistribution   = shardkey.ReadDistribution
	WriteDistribution  = shardkey.WriteDistribution
)

// A KeyAnalysis is analyzeShardKey's answer. A part is nil if it was not asked for.
type KeyAnalysis struct {
	KeyCharacteristics *KeyCharacteristics `json:"keyCharacteristics,omitempty"`
	ReadDistribution   *ReadDistribution   `json:"readDistribution,omitempty"`
	WriteDistribution  *WriteDistribution  `json:"writeDistribution,omitempty"`
}

// AnalyzeOptions apply to AnalyzeShardKey.
type AnalyzeOptions struct {
	// SampleSize, or else SampleRate from 0 to 1, limits the documents that the characteristics describe.
	// The default is all.
	SampleSize int64
	SampleRate float64
	// Distributions asks how Queries would fall on the key. Giving Queries implies it.
	Distributions bool
	Queries       []Operation
	// SkipCharacteristics leaves those out, and with them the need for an index.
	SkipCharacteristics bool
}

// AnalyzeShardKey gives MongoDB's figures for a key that the collection has or might have.
// As on MongoDB, the characteristics need an index that begins with the key's fields, and the distributions
// need a key that can part the documents into 100 equal ranges. Package advisor needs neither.
func (h *Collection) AnalyzeShardKey(key shardkey.Pattern, options ...AnalyzeOptions) (result KeyAnalysis, err error) {
	o, err := option.One(options)
	if err != nil {
		return result, err
	}
	if err := h.d.Release.CheckCommand("analyzeShardKey"); err != nil {
		return result, err
	}
	if err := o.check(key); err != nil {
		return result, err
	}
	statements, err := o.statements()
	if err != nil {
		return result, err
	}
	defer h.Cluster().lockToRead()()
	survey, err := keystats.TakeSurvey(h.d, h.Namespace())
	if err != nil {
		return result, err
	}
	docs := survey.Docs
	if !o.SkipCharacteristics {
		if index, found := survey.IndexFor(key); found {
			result.KeyCharacteristics = survey.Characteristics(key, index, keystats.Thin(docs, o.sampleOf(len(docs))))
		} else if !o.wantsDistributions() {
			return result, mongoerr.New(mongoerr.IllegalOperation,
				"%s has no index that begins with the fields of %s and is neither sparse, partial nor over arrays; "+
					"create one first", h.Namespace(), key)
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
		return KeyAnalysis{}, mongoerr.New(migration.TooFewKeyValues, "the values of %s make only %s of "+
			"equal count, and the distributions need %d; add a field to the key, or ask for its characteristics alone",
			key, prose.Count(ranges, "range"), keystats.Ranges)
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
		return mongoerr.New(mongoerr.BadValue, "the sample's size (%d) must be above 0, "+
			"and its rate (%g) above 0 and at most 1", o.SampleSize, o.SampleRate)
	case o.SampleSize > 0 && o.SampleRate > 0:
		return badOption("give the sample's size or its rate, not both")
	case o.SampleSize > 0 && o.SampleSize < keystats.CommonValues:
		return badOption("a sample of %d cannot show the %d most common values; take a larger one",
			o.SampleSize, keystats.CommonValues)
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
		var err error
		if statements[i], err = keystats.NewStatement(q, 1); err != nil {
			return nil, err
		}
	}
	return statements, nil
}
