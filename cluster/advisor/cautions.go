package advisor

import (
	"fmt"

	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/internal/bytesize"
	"github.com/shardarium/shardarium/internal/prose"
	"github.com/shardarium/shardarium/shardkey"
)

// openQuestions returns what the input cannot tell of a key.
func (s *study) openQuestions(c *Candidate) (findings []Finding) {
	add := func(evidence, cure string) {
		findings = append(findings, Finding{CannotTell, NeedsCare, evidence, cure})
	}
	if c.failure != nil {
		add(fmt.Sprintf("The simulation did not end: %v.", c.failure), "")
	}
	for _, open := range s.uncertainties(c) {
		if open.Topic == workload.OnOrder && c.Outcome != nil && c.Outcome.HotspotInDoubt() {
			open.Reason += fmt.Sprintf(" In the order that was tried, one shard takes %s of the inserts.",
				prose.Percent(c.Outcome.BusiestShare))
		}
		add(open.Reason, open.Remedy)
	}
	for _, doubt := range s.Doubts {
		add(doubt, "")
	}
	return findings
}

func (s *study) uncertainties(c *Candidate) []workload.Uncertainty {
	if c.Outcome != nil {
		return c.Outcome.CannotTell
	}
	return s.prepared.Uncertainties(c.Key, len(s.shards))
}

func (s *study) pastHotspot(c *Candidate) Finding {
	if !showsSpread(c.Outcome) {
		return Finding{}
	}
	window, found := c.Outcome.PastHotspot()
	if !found || !s.prepared.OrderKnown() {
		return Finding{}
	}
	return Finding{PastHotspot, NeedsCare,
		fmt.Sprintf("The latest inserts spread, but on the way to %s one shard at a time took %s of them.",
			bytesize.Format(window.Bytes), prose.Percent(window.Momentary)),
		"If such bursts recur, follow the key's first field with one that does not rise, such as a hashed _id."}
}

// fewValues looks past the simulated size. One of the many values of a rising key
// belongs to its moment, and stops growing.
func (s *study) fewValues(c *Candidate) Finding {
	figures := c.KeyCharacteristics
	top, share := commonest(c)
	fillsAt := float64(s.options.ChunkSize) / share
	// Chunks cannot outnumber the values, and the balancer needs a few for each shard.
	tooFew := figures.NumDistinctValues < int64(valuesPerShard*len(s.shards)) &&
		2*figures.NumDistinctValues <= figures.NumDocsSampled
	grows := figures.Monotonicity.Type != shardkey.Monotonic && top.Frequency >= oftenSeen
	if c.Has(JumboProne) || !tooFew && (!grows || fillsAt > growthAhead*float64(s.size())) {
		return Finding{}
	}
	evidence := fmt.Sprintf("The key has %s. If %s keeps its %s of the documents, it fills a chunk at %s, "+
		"and can never be split.", prose.Count(figures.NumDistinctValues, "value"), prose.Abridged(top.String()),
		prose.Percent(share), bytesize.Format(int64(fillsAt)))
	return Finding{FewValues, NeedsCare, evidence, refinement(c.Key)}
}

func (s *study) keyUpdates(c *Candidate) Finding {
	if c.WriteDistribution == nil || c.WriteDistribution.ShardKeyUpdates == 0 {
		return Finding{}
	}
	return Finding{KeyUpdates, NeedsCare,
		fmt.Sprintf("%s of the updates and deletes change the key, which can move a document to another shard.",
			prose.Percent(c.WriteDistribution.ShardKeyUpdates/100)),
		"Send each as a retryable write or in a transaction, for one document, with the whole key in its filter."}
}

func (s *study) unkeyedWrites(c *Candidate) Finding {
	if c.WriteDistribution == nil {
		return Finding{}
	}
	share, cost := c.WriteDistribution.SingleWithoutKey/100, "MongoDB must first look for the document on several "+
		"shards."
	switch {
	case s.singleWritesNeedKey && share > 0:
		cost = fmt.Sprintf("MongoDB %s refuses those that it cannot send to one shard, "+
			"unless they are an update or a delete by _id.", s.options.Version)
	case share < manyWrites:
		return Finding{}
	}
	return Finding{UntargetedWrite, NeedsCare,
		fmt.Sprintf("%s of the updates and deletes are for one document, but do not give the whole key. %s",
			prose.Percent(share), cost),
		"Add the key's fields to their filters."}
}

func (s *study) missingValues(c *Candidate) Finding {
	for _, f := range c.Key.Fields() {
		found, of := fieldAt(s.docs, f.Path)
		if share := 1 - float64(found.present)/float64(of); share >= oftenMissing {
			return Finding{OftenMissing, NeedsCare,
				fmt.Sprintf("%s is missing or null in %s of the documents, which all count as one value.",
					f.Path, prose.Percent(share)),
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
		fmt.Sprintf("%s has a fraction in %s of the documents. Hashing drops it, so 2.2 and 2.9 count as one value.",
			path, prose.Percent(float64(found.floats)/float64(of))),
		"Store it as a whole number of smaller units, or do not hash it."}
}

// missingIndex speaks only if the indexes are known, as they are from a dump.
func (s *study) missingIndex(c *Candidate) Finding {
	if len(s.Data.Indexes) == 0 || s.hasIndexFor(c.Key) {
		return Finding{}
	}
	return Finding{NoIndex, NeedsCare, "No index begins with this key, and a collection that holds documents cannot " +
		"be sharded without one.",
		fmt.Sprintf("Create an index on %s first, as the exported script does.", c.Key)}
}
