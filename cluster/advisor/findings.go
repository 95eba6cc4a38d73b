package advisor

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/internal/bytesize"
	"github.com/shardarium/shardarium/internal/keystats"
	"github.com/shardarium/shardarium/internal/prose"
	"github.com/shardarium/shardarium/shardkey"
)

const (
	// A key scatters the main queries if more than this share of them goes to every shard.
	mostQueries = 0.5
	// A value explains a hotspot if it has more than this share of the documents.
	mostDocuments = 0.5
	// A value is worth a warning if it fills a chunk within this many times the size, and was seen this often.
	growthAhead = 4
	oftenSeen   = 20
	// Shares of the documents, and of the writes, that are worth a warning.
	oftenMissing    = 0.05
	manyUnkeyedOnes = 0.25
)

// examine adds the findings on a key that can be used. The gravest come first, and later ones may depend on them.
func (s *study) examine(c *Candidate) {
	c.Findings = []Finding{}
	for _, look := range []func(*Candidate) Finding{
		s.hotspot, s.jumbo, s.scatter,
		s.smallness, s.unevenness, s.fewValues, s.keyUpdates, s.unkeyedWrites, s.missingValues, s.hashedFloats, s.missingIndex,
		s.evenness, s.targeting,
	} {
		if f := look(c); f.Kind != "" {
			c.Findings = append(c.Findings, f)
		}
	}
}

func (s *study) evenShare() float64 { return 1 / float64(len(s.shards)) }

// showsSpread is false where a simulation could not have told one key's spread from another's.
func showsSpread(o *workload.Outcome) bool { return o != nil && !o.TooSmall && len(o.Shards) > 1 }

func (s *study) hotspot(c *Candidate) Finding {
	trend, first := c.KeyCharacteristics.Monotonicity, c.Key.Fields()[0].Path
	monotonic := trend.Type == keystats.Monotonic
	if showsSpread(c.Outcome) && !c.Outcome.Hotspot || !showsSpread(c.Outcome) && !monotonic {
		return Finding{}
	}
	f := Finding{Kind: Hotspot, Grade: Poor, Cure: "Begin the key with a field whose values in use at any moment are many."}
	if showsSpread(c.Outcome) {
		f.Evidence = fmt.Sprintf("One shard at a time takes %s of the inserts, where an even share is %s. ", prose.Percent(c.Outcome.BusiestShare), prose.Percent(s.evenShare()))
	}
	// Equal keys count as being in order, so one value that fills most of the file passes for a rising key.
	if top, share := commonest(c); share > mostDocuments && top.Frequency > 1 {
		f.Evidence += fmt.Sprintf("%s of the documents have %s, and one value lives on one shard.", prose.Percent(share), prose.Abridged(top.String()))
	} else if monotonic {
		f.Evidence += fmt.Sprintf("The key follows the order of insertion (correlation %.2f), so new documents land in the chunk at its end.", *trend.Correlation)
		f.Cure = fmt.Sprintf("Put a field with many values before %s, or hash it and give up targeted ranges.", first)
	}
	f.Evidence = strings.TrimSpace(f.Evidence)
	return f
}

// commonest returns the key's commonest value, and its share of the documents.
func commonest(c *Candidate) (keystats.CommonValue, float64) {
	top := c.KeyCharacteristics.MostCommonValues[0]
	return top, float64(top.Frequency) / float64(c.KeyCharacteristics.NumDocsSampled)
}

func (s *study) jumbo(c *Candidate) Finding {
	o := c.Outcome
	if o == nil || len(o.Oversized) == 0 {
		return Finding{}
	}
	var bytes int64
	for _, v := range o.Oversized {
		bytes += v.Bytes
	}
	first := slices.MinFunc(o.Oversized, func(a, b workload.OversizedValue) int { return cmp.Compare(a.TooBigAt, b.TooBigAt) })
	values := "one value, with %s of the data, is"
	if len(o.Oversized) > 1 {
		values = humanize.Comma(int64(len(o.Oversized))) + " values, with %s of the data, are"
	}
	return Finding{JumboProne, Poor,
		fmt.Sprintf("At %s, %s too big to move and cannot be split; chunks flagged jumbo: %d. %s is too big once the collection reaches %s, and ends at %s.",
			bytesize.Format(o.Bytes), fmt.Sprintf(values, prose.Percent(float64(bytes)/float64(o.Bytes))), len(o.Jumbo),
			prose.Abridged(first.Value), bytesize.Format(first.TooBigAt), bytesize.Format(first.Bytes)),
		refinement(c.Key)}
}

func refinement(key shardkey.Pattern) string {
	cure := fmt.Sprintf("Add a field that tells such documents apart, as in %s, _id: 1}.", strings.TrimSuffix(key.String(), "}"))
	if key.HashedField() >= 0 {
		cure += " Hashing does not: equal values have equal hashes."
	}
	return cure
}

// scattered is the share of the queries that cannot be narrowed to some shards.
func (s *study) scattered(c *Candidate) (share float64) {
	if c.ReadDistribution != nil {
		share += c.ReadDistribution.ScatterGather / 100 * (s.reads / (s.reads + s.writes))
	}
	if c.WriteDistribution != nil {
		share += c.WriteDistribution.ScatterGather / 100 * (s.writes / (s.reads + s.writes))
	}
	if c.Outcome != nil {
		share = max(share, c.Outcome.Routes.ScatterGather)
	}
	return share
}

func (s *study) scatter(c *Candidate) Finding {
	const rounding = 1e-9 // MongoDB's percentages are rounded up
	share := s.scattered(c)
	if share <= mostQueries+rounding {
		return Finding{}
	}
	f := Finding{Scatters, Poor, fmt.Sprintf("%s of the queries go to every shard that holds the collection, so more shards would not serve more of them.", prose.Percent(share)),
		"Begin the key with a field that the main queries fix, or add the key to their filters."}
	if c.Outcome != nil {
		if i := slices.IndexFunc(c.Outcome.Queries, func(q workload.QueryShape) bool { return q.ScatterGather > mostQueries }); i >= 0 {
			q := c.Outcome.Queries[i]
			f.Evidence += fmt.Sprintf(" The commonest is %s %s, %s of all.", q.Kind, prose.Abridged(q.Shape), prose.Percent(q.Share))
		}
	}
	if c.Key.HashedField() == 0 {
		f.Cure += " Only an equality narrows a hashed field."
	}
	return f
}

func (s *study) shares(c *Candidate) string {
	return fmt.Sprintf("The busiest shard takes %s of the inserts and the fullest holds %s of the data, where an even share is %s. The balancer moved %s.",
		prose.Percent(c.Score.Inserts), prose.Percent(c.Score.Data), prose.Percent(s.evenShare()), bytesize.Format(c.Outcome.Migrated.Bytes))
}

func (s *study) unevenness(c *Candidate) Finding {
	if !showsSpread(c.Outcome) || !c.Outcome.Uneven() || c.Has(Hotspot) {
		return Finding{}
	}
	cure := "Follow the key's busiest values with a field that does not rise, such as a hashed _id."
	switch {
	case len(s.Zones) > 0:
		cure = "Give each zone shards in proportion to its data."
	case c.Has(JumboProne):
		cure = "The balancer cannot even out values that it cannot move; cure those first."
	}
	return Finding{Uneven, NeedsCare, s.shares(c), cure}
}

func (s *study) smallness(c *Candidate) Finding {
	if c.Outcome == nil || !c.Outcome.TooSmall {
		return Finding{}
	}
	return Finding{Untried, NeedsCare,
		fmt.Sprintf("%s is too little for the balancer to spread over %d shards with chunks of %s.",
			bytesize.Format(c.Outcome.Bytes), len(s.shards), bytesize.Format(c.Outcome.ChunkSize)),
		"Give the size that the collection will grow to."}
}

func (s *study) evenness(c *Candidate) Finding {
	if !showsSpread(c.Outcome) || c.Outcome.Uneven() || c.Has(Hotspot) {
		return Finding{}
	}
	return Finding{Kind: Spreads, Grade: Good, Evidence: s.shares(c)}
}

// fewValues looks past the simulated size. A value of a rising key belongs to its moment, and stops growing.
func (s *study) fewValues(c *Candidate) Finding {
	figures := c.KeyCharacteristics
	top, share := commonest(c)
	fillsAt := float64(s.options.ChunkSize) / share
	if c.Has(JumboProne) || top.Frequency < oftenSeen || figures.Monotonicity.Type == keystats.Monotonic || fillsAt > growthAhead*float64(s.size) {
		return Finding{}
	}
	return Finding{FewValues, NeedsCare,
		fmt.Sprintf("There are %s values. If %s keeps its %s of the documents, it fills a chunk at %s, and can never be split.",
			humanize.Comma(figures.NumDistinctValues), prose.Abridged(top.String()), prose.Percent(share), bytesize.Format(int64(fillsAt))),
		refinement(c.Key)}
}

func (s *study) keyUpdates(c *Candidate) Finding {
	if c.WriteDistribution == nil || c.WriteDistribution.ShardKeyUpdates == 0 {
		return Finding{}
	}
	return Finding{KeyUpdates, NeedsCare,
		fmt.Sprintf("%s of the updates and deletes change the key, which can move a document to another shard.", prose.Percent(c.WriteDistribution.ShardKeyUpdates/100)),
		"Send each as a retryable write or in a transaction, for one document, with the whole key in its filter."}
}

func (s *study) unkeyedWrites(c *Candidate) Finding {
	if c.WriteDistribution == nil {
		return Finding{}
	}
	share, cost := c.WriteDistribution.SingleWithoutKey/100, "MongoDB must first look for the document on several shards."
	switch {
	case s.options.Version == cluster.MongoDB50 && share > 0:
		cost = "MongoDB 5.0 refuses those that it cannot send to one shard, unless they are an update or a delete by _id."
	case share < manyUnkeyedOnes:
		return Finding{}
	}
	return Finding{UntargetedWrite, NeedsCare,
		fmt.Sprintf("%s of the updates and deletes are for one document, but do not give the whole key. %s", prose.Percent(share), cost),
		"Add the key's fields to their filters."}
}

func (s *study) missingValues(c *Candidate) Finding {
	for _, f := range c.Key.Fields() {
		found, of := fieldAt(s.docs, f.Path)
		if share := 1 - float64(found.present)/float64(of); share >= oftenMissing {
			return Finding{OftenMissing, NeedsCare,
				fmt.Sprintf("%s is missing or null in %s of the documents, which all count as one value.", f.Path, prose.Percent(share)),
				"Fill it in before sharding, or choose a field that every document has."}
		}
	}
	return Finding{}
}

func (s *study) hashedFloats(c *Candidate) Finding {
	if c.Key.HashedField() < 0 {
		return Finding{}
	}
	path := c.Key.Fields()[c.Key.HashedField()].Path
	found, of := fieldAt(s.docs, path)
	if found.floats == 0 {
		return Finding{}
	}
	return Finding{HashedFloats, NeedsCare,
		fmt.Sprintf("%s has a fraction in %s of the documents. Hashing drops it, so 2.2 and 2.9 count as one value.", path, prose.Percent(float64(found.floats)/float64(of))),
		"Store it as a whole number of smaller units, or do not hash it."}
}

// missingIndex speaks only if the indexes are known, as they are from a dump.
func (s *study) missingIndex(c *Candidate) Finding {
	if len(s.Data.Indexes) == 0 || slices.ContainsFunc(s.indexes, func(index cluster.Index) bool { return index.Supports(c.Key) }) {
		return Finding{}
	}
	return Finding{NoIndex, NeedsCare, "No index begins with this key, and a collection that holds documents cannot be sharded without one.",
		fmt.Sprintf("Create an index on %s first, as the exported script does.", c.Key)}
}

func (s *study) targeting(c *Candidate) Finding {
	if !showsSpread(c.Outcome) || c.Outcome.Routes.SingleShard <= mostQueries {
		return Finding{}
	}
	routes := c.Outcome.Routes
	return Finding{Kind: Targets, Grade: Good, Evidence: fmt.Sprintf("%s of the queries go to one shard and %s to all. On average a query reaches %.1f of the %d.",
		prose.Percent(routes.SingleShard), prose.Percent(routes.ScatterGather), routes.MeanShards, len(s.shards))}
}
