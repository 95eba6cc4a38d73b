package advisor

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/internal/prose"
)

// scattered is the share of the queries that cannot be narrowed to some shards.
func (s *study) scattered(c *Candidate) (share float64) {
	if c.ReadDistribution != nil {
		share += c.ReadDistribution.ScatterGather / 100 * (s.reads / (s.reads + s.writes))
	}
	if c.WriteDistribution != nil {
		share += c.WriteDistribution.ScatterGather / 100 * (s.writes / (s.reads + s.writes))
	}
	if c.Outcome != nil {
		share = max(share-c.Outcome.Routes.Refused, c.Outcome.Routes.ScatterGather)
	}
	return share
}

func (s *study) scatter(c *Candidate) Finding {
	const rounding = 1e-9 // MongoDB's percentages are rounded up
	share := s.scattered(c)
	if share <= mostQueries+rounding {
		return Finding{}
	}
	f := Finding{Scatters, Poor, fmt.Sprintf("%s of the queries go to every shard that holds the collection, "+
		"so more shards would not serve more of them.", prose.Percent(share)),
		"Begin the key with a field that the main queries fix, or add the key to their filters."}
	if c.Outcome != nil {
		scatters := func(q workload.QueryShape) bool { return q.ScatterGather > mostQueries }
		if i := slices.IndexFunc(c.Outcome.Queries, scatters); i >= 0 {
			q := c.Outcome.Queries[i]
			f.Evidence += fmt.Sprintf(" The commonest is %s %s, %s of all.",
				q.Kind, prose.Abridged(q.Shape), prose.Percent(q.Share))
		}
	}
	if c.Key.HashedField() == 0 {
		f.Cure += " Only an equality narrows a hashed field."
	}
	return f
}

func (s *study) queryHotspot(c *Candidate) Finding {
	if !showsSpread(c.Outcome) {
		return Finding{}
	}
	var evidence []string
	if reads := c.Outcome.Reads; reads.Hotspot {
		evidence = append(evidence, prose.Percent(reads.Share)+" of the reads")
	}
	if updates := c.Outcome.Updates; updates.Hotspot {
		evidence = append(evidence, prose.Percent(updates.Share)+" of the updates and deletes")
	}
	if len(evidence) == 0 {
		return Finding{}
	}
	return Finding{QueryHotspot, Poor,
		fmt.Sprintf("One shard takes %s, where an even share is %s.",
			strings.Join(evidence, ", and one "), prose.Percent(s.evenShare())),
		"Begin the key with a field in which the busiest queries differ. If they ask for the same few documents, " +
			"no key spreads them."}
}

func (s *study) refusals(c *Candidate) Finding {
	if c.Outcome == nil || c.Outcome.Routes.Refused == 0 {
		return Finding{}
	}
	f := Finding{Kind: RefusedWrites, Grade: NeedsCare}
	f.Cure = "Add the key's fields to their filters before sharding, or they will fail."
	refused := c.Outcome.Routes.Refused * c.Outcome.Routes.Weight
	if refused >= manyWrites*s.writes {
		f.Grade = Poor
	}
	f.Evidence = fmt.Sprintf("MongoDB %s refuses %s of the updates and deletes.",
		s.options.Version, prose.Percent(refused/max(s.writes, refused)))
	if i := slices.IndexFunc(c.Outcome.Queries, func(q workload.QueryShape) bool { return q.Refused > 0 }); i >= 0 {
		q := c.Outcome.Queries[i]
		f.Evidence += fmt.Sprintf(" The commonest is %s %s.", q.Kind, prose.Abridged(q.Shape))
	}
	return f
}

func (s *study) targeting(c *Candidate) Finding {
	if !showsSpread(c.Outcome) || c.Outcome.Routes.SingleShard <= mostQueries {
		return Finding{}
	}
	routes := c.Outcome.Routes
	return Finding{Kind: Targets, Grade: Good, Evidence: fmt.Sprintf("%s of the queries go to one shard and %s to "+
		"all. On average a query reaches %.1f of the %d.",
		prose.Percent(routes.SingleShard), prose.Percent(routes.ScatterGather), routes.MeanShards, len(s.shards))}
}
