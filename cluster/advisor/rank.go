package advisor

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/internal/bytesize"
	"github.com/shardarium/shardarium/internal/prose"
)

const (
	ruleOfSimulation = "Keys with fewer faults (insert hotspot, jumbo-prone, scatters the main queries) come first, and then those without few values. " +
		"Then the lower score wins: the mean of the busiest shard's share of inserts, the fullest shard's share of data, and the share of shards " +
		"that a query reaches, where a nearly even spread counts as even. Ties go to fewer cautions, then to less data migrated."
	ruleOfFigures = "Nothing was simulated. Keys with fewer faults that the figures show (insert hotspot, scatters the main queries) " +
		"come first, then those without few values, then those with fewer cautions."
)

// Below this many documents, the conclusion itself warns of how few they are.
const tooFewToTrust = 1000

func score(o *workload.Outcome) *Score {
	shards := float64(len(o.Shards))
	s := &Score{Inserts: o.BusiestShare, Data: o.Imbalance / shards, Queries: o.Routes.MeanShards / shards}
	spread := s.Inserts + s.Data
	if !o.Hotspot && !o.Uneven() { // or chance would rank the good keys
		spread = 2 / shards
	}
	if s.Mean = spread / 2; s.Queries > 0 {
		s.Mean = (spread + s.Queries) / 3
	}
	return s
}

// compare is the ranking rule.
func compare(a, b *Candidate) int { return slices.Compare(a.standing(), b.standing()) }

func (c *Candidate) standing() []int64 {
	var fewValues, tenthsOfPoints, migrated int64
	if c.Has(FewValues) {
		fewValues = 1
	}
	if c.Outcome != nil {
		tenthsOfPoints, migrated = int64(math.Round(1000*c.Score.Mean)), c.Outcome.Migrated.Bytes
	}
	return []int64{int64(len(c.kinds(RuledOut))), int64(len(c.kinds(Poor))), fewValues, tenthsOfPoints, int64(len(c.kinds(NeedsCare))), migrated}
}

// kinds names the findings of one grade that count towards the verdict.
func (c *Candidate) kinds(grade Grade) (kinds []string) {
	for _, f := range c.Findings {
		if f.Grade == grade && f.Kind != NoIndex {
			kinds = append(kinds, string(f.Kind))
		}
	}
	return slices.Compact(kinds)
}

func (c *Candidate) judge() {
	for _, grade := range []Grade{RuledOut, Poor, NeedsCare, Good} {
		if c.Grade, c.Verdict = grade, strings.Join(c.kinds(grade), ", "); c.Verdict != "" {
			return
		}
	}
	c.Verdict = "no fault found"
}

func (a *Advice) conclude() string {
	best := a.Candidates[0]
	switch {
	case best.Grade == RuledOut && len(a.Candidates) == 1:
		return fmt.Sprintf("%s is ruled out: %s.", best.Key, best.Verdict)
	case best.Grade == RuledOut:
		return "Every key is ruled out."
	case best.Grade == Poor && len(a.Candidates) == 1:
		return fmt.Sprintf("%s is a poor shard key: %s.", best.Key, best.Verdict)
	case best.Grade == Poor:
		return fmt.Sprintf("Every key tried has a fault. The least bad is %s: %s.", best.Key, best.Verdict)
	}
	var care string
	if best.Grade == NeedsCare {
		care = fmt.Sprintf(" It needs care: %s.", best.Verdict)
	}
	switch o := best.Outcome; {
	case o == nil:
		return fmt.Sprintf("The figures show no fault in %s; only a simulation shows its jumbo chunks and its spread.%s", best.Key, care)
	case a.Shards == 1:
		return fmt.Sprintf("No fault shows in %s, but one shard cannot show its spread; try several.%s", best.Key, care)
	case !showsSpread(o):
		return fmt.Sprintf("No fault shows in %s, but %s on %s is too little to show its spread; try a larger size.%s",
			best.Key, bytesize.Format(a.Size), prose.Count(a.Shards, "shard"), care)
	}
	if a.Sampled < tooFewToTrust {
		care += fmt.Sprintf(" This rests on only %s.", prose.Count(a.Sampled, "document"))
	}
	queries := "No queries were given, so this says nothing of reads."
	if a.Queries > 0 {
		queries = fmt.Sprintf("%s of the queries go to one shard.", prose.Percent(best.Outcome.Routes.SingleShard))
	}
	verb := "is the best of the keys tried"
	if len(a.Candidates) == 1 {
		verb = "shows no fault"
	}
	return fmt.Sprintf("%s %s. At %s on %d shards, the busiest takes %s of the inserts and no value is too big to move. %s%s",
		best.Key, verb, bytesize.Format(a.Size), a.Shards, prose.Percent(best.Score.Inserts), queries, care)
}
