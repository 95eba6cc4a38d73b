package advisor_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/advisor"
	"github.com/shardarium/shardarium/cluster/workload"
)

const yearOfDocuments = 3000

var newYear = time.Date(2024, time.January, 1, 0, 0, 0, 0, time.UTC)

// year samples 16 GB from one part of a year to another, shuffled as by $sample. Each document has at and a counter
// as _id, and what fields gives for the time when that part of the year had passed.
func year(from, to float64, fields func(passed float64, at time.Time, r *rand.Rand) bson.M) advisor.Request {
	r := rand.New(rand.NewPCG(1, 1))
	return advisor.Request{Size: small, Data: dataset(yearOfDocuments, func(int) bson.M {
		passed := between(r, from, to)
		at := newYear.Add(time.Duration(passed * float64(365*24*time.Hour)))
		doc := bson.M{"_id": int64(passed * 1e12), "at": at}
		for name, value := range fields(passed, at, r) {
			doc[name] = value
		}
		return doc
	})}
}

func sensors(_ float64, at time.Time, r *rand.Rand) bson.M {
	return bson.M{"device": fmt.Sprintf("d%03d", r.IntN(200)), "day": at.Format(time.DateOnly), "month": at.Format("2006-01")}
}

func TestThePresentCountsMost(t *testing.T) {
	tenantBetween := func(from, to float64) *advisor.Candidate {
		return advise(t, year(0, 1, func(passed float64, _ time.Time, r *rand.Rand) bson.M {
			if passed > from && passed < to && r.Float64() < 0.8 {
				return bson.M{"tenant": 1500}
			}
			return bson.M{"tenant": r.IntN(3000)}
		}), `{tenant: 1, at: 1}`).Candidates[0]
	}
	late := tenantBetween(0.93, 1)
	assert.Equal(t, "insert hotspot", late.Verdict)
	assert.InDelta(t, 0.8+0.2/4, late.Score.Inserts, 0.1)
	assert.Contains(t, late.Findings[0].Evidence, "of the latest documents have {tenant: 1500}")
	gone := tenantBetween(0.5, 0.8)
	assert.True(t, gone.Has(advisor.PastHotspot) && gone.Grade == advisor.NeedsCare, gone.Verdict)
}

func TestAHashedDayIsOneShardAtATime(t *testing.T) {
	c := advise(t, year(0, 1, sensors), `{day: "hashed", device: 1}`).Candidates[0]
	assert.Equal(t, "insert hotspot", c.Verdict)
	assert.Less(t, c.Outcome.Imbalance, 1.25, "the totals hide it")
}

func TestDevicesThatReportInTurnAreNoHotspot(t *testing.T) {
	for _, devices := range []int{100, 300, 1000} {
		data := dataset(12*devices, func(i int) bson.M { return bson.M{"_id": i, "device": i % devices} })
		c := advise(t, advisor.Request{Data: data, Size: small}, `{device: 1, _id: 1}`).Candidates[0]
		assert.False(t, c.Has(advisor.Hotspot) || c.Has(advisor.PastHotspot), "%d devices: %s", devices, c.Verdict)
	}
}

func TestAShortSampleCannotTell(t *testing.T) {
	for _, r := range []advisor.Request{year(0, 0.02, sensors), year(0.08, 0.15, sensors)} {
		a := advise(t, r, `{month: 1, device: 1, at: 1}`, `{device: 1, _id: "hashed"}`)
		assert.True(t, candidate(t, a, `{month: 1, device: 1, at: 1}`).Has(advisor.CannotTell))
		assert.Equal(t, advisor.Good, a.Candidates[0].Grade)
		assert.Regexp(t, `cover (7|26) days, from 2024-01`, a.Assumptions[1].Text)
	}
}

func TestAWeekCannotShowHowBigADayIs(t *testing.T) {
	r := year(0, 0.02, sensors)
	r.Size = 512 << 30
	a := advise(t, r, `{device: 1, day: 1}`, `{day: "hashed"}`)
	assert.Contains(t, a.Candidates[0].Verdict, "cannot tell")
	assert.True(t, a.Candidates[1].Has(advisor.JumboProne), "a day is too big over any span")
	r.Keep = 7 * 24 * time.Hour
	assert.True(t, advise(t, r, `{device: 1, day: 1}`).Candidates[0].Has(advisor.JumboProne))
}

func TestAnUnknownOrderMakesNoKeyGoodOrHot(t *testing.T) {
	r := year(0, 1, func(passed float64, _ time.Time, r *rand.Rand) bson.M {
		return bson.M{"_id": fmt.Sprintf("%x", r.Uint64()), "number": int64(passed * 1e6)}
	})
	for _, r.FiguresOnly = range []bool{false, true} {
		a := advise(t, r, `{at: 1}`, `{number: 1}`, `{_id: "hashed"}`)
		assert.Equal(t, advisor.Good, a.Candidates[0].Grade)
		assert.Equal(t, []string{"cannot tell", "cannot tell"}, []string{a.Candidates[1].Verdict, a.Candidates[2].Verdict})
	}
	r.OrderBy = "at"
	assert.Equal(t, "insert hotspot", advise(t, r, `{number: 1}`).Candidates[0].Verdict)
}

func TestThreeValuesAreNotGood(t *testing.T) {
	for _, value := range []func(int) int{func(i int) int { return i % 3 }, func(i int) int { return i / 10 }} {
		r := advisor.Request{FiguresOnly: true, Data: dataset(30, func(i int) bson.M { return bson.M{"_id": i, "k": value(i)} })}
		for _, c := range advise(t, r, `{k: 1}`, `{k: "hashed"}`).Candidates {
			assert.True(t, c.Has(advisor.FewValues), c.Key.String())
		}
	}
}

func TestQueriesMakeHotspots(t *testing.T) {
	ask := func(kind workload.Kind, weights ...float64) *advisor.Candidate {
		r := year(0, 1, sensors)
		for i, weight := range weights {
			filter := shell(t, fmt.Sprintf(`{device: "d%03d", at: ISODate("2024-12-30")}`, 7+10*i))
			r.Queries = append(r.Queries, workload.Operation{Kind: kind, Filter: filter, Weight: weight})
		}
		r.Presplit = true
		return advise(t, r, `{device: 1, at: 1}`).Candidates[0]
	}
	even := make([]float64, 20)
	assert.Equal(t, advisor.Good, ask(workload.Find, even...).Grade)
	assert.Equal(t, advisor.Good, ask(workload.Find, 100).Grade, "one filter is an example of its shape")

	even[0] = 81
	reads, deletes := ask(workload.Find, even...), ask(workload.Delete, even...)
	assert.Equal(t, []string{"query hotspot", "query hotspot"}, []string{reads.Verdict, deletes.Verdict})
	assert.InDeltaSlice(t, []float64{0.85, 0.05, 0.05, 0.05}, reads.Outcome.Reads.Shares, 0.011)
	assert.Equal(t, reads.Outcome.Reads, deletes.Outcome.Updates)
}

func TestIncompleteQueriesMakeNoKeyGood(t *testing.T) {
	r := year(0, 1, sensors)
	r.Doubts = []string{"The log lost its writes."}
	a := advise(t, r, `{_id: "hashed"}`)
	assert.Equal(t, "cannot tell", a.Candidates[0].Verdict)
	assert.Contains(t, a.Conclusion, r.Doubts[0])
}

// MongoDB 8.0.23 goes in circles on such documents too: 450 migrations in 150 seconds, and no chunk flagged jumbo.
func TestABalancerThatGoesInCirclesIsAFinding(t *testing.T) {
	data := dataset(10_000, func(i int) bson.M {
		if i%500 == 0 {
			return bson.M{"_id": i, "owner": 77, "b": strings.Repeat("x", 30_000)}
		}
		return bson.M{"_id": i, "owner": i * 7919 % 10_000, "b": strings.Repeat("x", 25)}
	})
	r := advisor.Request{Data: data, Cluster: cluster.Options{ChunkSize: 100 << 10}}
	for _, doc := range data.Docs {
		r.Size += int64(len(doc))
	}
	a := advise(t, r, `{owner: 1}`, `{_id: "hashed"}`)
	owner := candidate(t, a, `{owner: 1}`)
	require.True(t, owner.Has(advisor.NeverSettles), owner.Verdict)
	assert.Contains(t, owner.Outcome.Unsettled, "{owner: 77}")
	assert.Equal(t, `{_id: "hashed"}`, a.Candidates[0].Key.String())
}

func TestAKeyThatFailsEndsNoRanking(t *testing.T) {
	r := year(0, 1, sensors)
	// A hash is a 64-bit number, so this is no range of a hashed device.
	r.Zones = []workload.Zone{{Name: "low", Shards: []cluster.ShardID{"shard0"}, Min: bson.M{"device": "a"}, Max: bson.M{"device": "d050"}}}
	a := advise(t, r, `{device: "hashed"}`, `{device: 1, at: 1}`)
	assert.Equal(t, []string{`{device: 1, at: 1}`, `{device: "hashed"}`}, keysOf(a))
	assert.Nil(t, a.Candidates[1].Outcome)
}

func TestTiesAreCalledTies(t *testing.T) {
	a := advise(t, year(0, 1, sensors), `{at: 1}`, `{_id: "hashed"}`, `{at: "hashed"}`)
	require.Len(t, a.Ties, 1)
	assert.Contains(t, a.Conclusion, "in a tie with 1 other")
	assert.Contains(t, a.Why, "It beats {at: 1}, which is poor: insert hotspot.")
}
