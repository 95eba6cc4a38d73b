package advisor

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/shardkey"
)

const (
	ruleOfSimulation = "Keys with fewer faults come first, then those of which the input can tell, " +
		"then those without few values. " +
		"Then the lower score wins: the mean of the busiest shard's share of inserts, " +
		"the fullest shard's share of data, " +
		"and the share of shards that a query reaches, where a nearly even spread counts as even. " +
		"Then fewer cautions win. Among ties, less data migrated comes first."
	ruleOfFigures = "Nothing was simulated. Keys with fewer faults that the figures show (insert hotspot, " +
		"scatters the main queries) " +
		"come first, then those of which the input can tell, then those without few values, " +
		"then those with fewer cautions."
)

// Scores that differ by no more than this are a tie.
const tiedScores = 0.005

func score(o *workload.Outcome) *Score {
	shards := float64(len(o.Shards))
	s := &Score{Inserts: o.BusiestShare, Data: o.Imbalance / shards, Queries: o.Routes.MeanShards / shards}
	spread := s.Inserts + s.Data
	if !o.Hotspot && !o.Uneven() { // or chance would rank the good keys
		spread = 2 / shards
	}
	s.Mean = spread / 2
	if s.Queries > 0 {
		s.Mean = (spread + s.Queries) / 3
	}
	return s
}

// compare is the ranking rule.
func compare(a, b *Candidate) int {
	return cmp.Or(
		slices.Compare(a.class(), b.class()),
		cmp.Compare(math.Round(1000*a.meanScore()), math.Round(1000*b.meanScore())),
		cmp.Compare(len(a.kinds(NeedsCare)), len(b.kinds(NeedsCare))),
		cmp.Compare(a.migrated(), b.migrated()),
	)
}

// class counts what weighs more than any score, the gravest first.
func (c *Candidate) class() []int {
	count := func(has bool) int {
		if has {
			return 1
		}
		return 0
	}
	return []int{
		len(c.kinds(RuledOut)),
		count(c.failure != nil),
		len(c.kinds(Poor)),
		count(c.Has(CannotTell)),
		count(c.Has(FewValues)),
	}
}

func (c *Candidate) meanScore() float64 {
	if c.Score == nil {
		return 0
	}
	return c.Score.Mean
}

func (c *Candidate) migrated() int64 {
	if c.Outcome == nil {
		return 0
	}
	return c.Outcome.Migrated.Bytes
}

// tiesOf returns the keys that follow the first with the same verdict and about the same score.
func tiesOf(ranked []*Candidate) (ties []shardkey.Pattern) {
	best := ranked[0]
	for _, c := range ranked[1:] {
		if best.Grade == RuledOut || c.Verdict != best.Verdict || !slices.Equal(c.class(), best.class()) ||
			c.meanScore()-best.meanScore() > tiedScores {
			break
		}
		ties = append(ties, c.Key)
	}
	return ties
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
		c.Grade, c.Verdict = grade, strings.Join(c.kinds(grade), ", ")
		if c.Verdict != "" {
			return
		}
	}
	c.Verdict = "no fault found"
}
