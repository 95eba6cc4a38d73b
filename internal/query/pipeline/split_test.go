package pipeline_test

import (
	"math/rand/v2"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"pgregory.net/rapid"

	"github.com/shardarium/shardarium/internal/conformance/generate/pipelines"
	"github.com/shardarium/shardarium/internal/query/expr"
	"github.com/shardarium/shardarium/internal/query/pipeline"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// oneByOne runs each stage alone on all that the one before gave, so that nothing is reordered, trimmed or split.
func oneByOne(stages, docs []bson.Raw, rt pipeline.Runtime) ([]bson.Raw, error) {
	for i := range stages {
		p, err := compileOnOlderEngine(stages[i : i+1])
		if err != nil {
			return nil, err
		}
		if docs, err = pipeline.ReadAll(p.Open(pipeline.Documents(docs), rt)); err != nil {
			return nil, err
		}
	}
	return docs, nil
}

// compileOnOlderEngine begins with a stage that does nothing, so that no group is next to the scan.
func compileOnOlderEngine(stages []bson.Raw) (*pipeline.Pipeline, error) {
	return pipeline.Compile(append([]bson.Raw{value.DocumentWith("$skip", value.Int32(0))}, stages...), nil)
}

// testsSibling finds a $match that MongoDB moves in front of a stage that sets another part of the same field.
// That changes the answer if the stage turns an array into a document.
var testsSibling = regexp.MustCompile(`(as|includeArrayIndex): "o\..*\$match: .*"\$?o\.`)

func TestSplitPipelineGivesWhatItsStagesGiveInTurn(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		whole := &cluster{collections: map[string][][]bson.Raw{}}
		spread := &cluster{collections: map[string][][]bson.Raw{}}
		for _, name := range pipelines.Collections {
			docs := pipelines.Documents(random, random.IntN(13))
			shards := make([][]bson.Raw, 1+random.IntN(4))
			for _, doc := range docs {
				at := random.IntN(len(shards))
				shards[at] = append(shards[at], doc)
			}
			whole.collections[name], spread.collections[name] = [][]bson.Raw{docs}, shards
		}
		for range 10 {
			stages := pipelines.Stages(random)
			want, err := oneByOne(stages, whole.collections["ranged"][0], whole)
			if err != nil {
				continue // reordering may keep a document from the stage that fails on it
			}
			p, err := compileOnOlderEngine(stages)
			require.NoError(t, err, printed(stages))
			if p.KeepsPlaces() || testsSibling.MatchString(printed(stages)) {
				continue
			}
			unsplit := p.Open(pipeline.Documents(whole.collections["ranged"][0]), whole)
			if _, err := pipeline.ReadAll(unsplit); err != nil {
				require.Contains(t, printed(stages), "$expr", err)
				continue // a condition that moved forward fails on a document that would not have reached it
			}
			got, err := spread.run("ranged", p)
			require.NoError(t, err, printed(stages))
			require.Equal(t, printed(want), printed(got), printed(stages))
		}
	})
}

func TestStagesAreReordered(t *testing.T) {
	for written, want := range map[string]string{
		`{$sort: {a: 1}}, {$match: {k: 1}}`:                `{$match: {k: 1}}, {$sort: {a: 1}}`,
		`{$match: {k: 1}}, {$match: {}}, {$match: {a: 2}}`: `{$match: {$and: [{k: 1}, {a: 2}]}}`,
		`{$set: {a: 1}}, {$match: {a: 1, k: 2}}`:           `{$match: {k: 2}}, {$set: {a: 1}}, {$match: {a: 1}}`,
		`{$project: {c: "$k"}}, {$match: {"c.d": 2}}`:      `{$match: {"k.d": 2}}, {$project: {c: "$k"}}`,
		`{$group: {_id: "$k"}}, {$match: {_id: 2}}`:        `{$match: {k: 2}}, {$group: {_id: "$k"}}`,
		`{$unset: "a"}, {$skip: 1}, {$skip: 2}`:            `{$skip: 3}, {$unset: "a"}`,
		`{$sort: {a: 1}}, {$unset: "a"}, {$limit: 2}`:      `{$sort: {a: 1}}, {$limit: 2}, {$unset: "a"}`,

		`{$unionWith: "c"}, {$match: {k: 1}}`: `{$match: {k: 1}}, {$unionWith: {coll: "c", pipeline: [{$match: {k: 1}}]}}`,

		`{$set: {c: "$k"}}, {$match: {$expr: "$c"}}`: `{$match: {$expr: "$k"}}, {$set: {c: "$k"}}`,

		`{$redact: 1}, {$match: {k: 1, a: null}}`: `{$match: {k: 1}}, {$redact: 1}, {$match: {k: 1, a: null}}`,

		`{$limit: 1}, {$match: {k: 1}}`:                           ``,
		`{$project: {a: 1}}, {$match: {k: null}}`:                 ``,
		`{$group: {_id: "$k"}}, {$match: {_id: {$exists: true}}}`: ``,
		`{$set: {a: 1}}, {$match: {$or: [{a: 1}, {k: 2}]}}`:       ``,
	} {
		if want == "" {
			want = written
		}
		assert.Equal(t, printed(parse(t, want)), printed(compile(t, written).Stages()))
	}
}

func names(p *pipeline.Pipeline) (text string) {
	for _, stage := range p.Stages() {
		text += rawbson.Names(stage)[0]
	}
	return text
}

// The cases are what explain showed on MongoDB 8.0.
func TestWherePipelinesSplit(t *testing.T) {
	const group = `{$group: {_id: "$a"}}`
	lookup := func(from string) string {
		return `{$lookup: {from: "` + from + `", localField: "a", foreignField: "b", as: "c"}}`
	}
	layout := pipeline.Layout{ShardKey: func(ns pipeline.Namespace) []string {
		return map[string][]string{"sharded": {"k"}}[ns.Collection]
	}}
	for _, c := range []struct {
		stages, shards, merger string
		host                   pipeline.Host
	}{
		{group, "$group", "$group", pipeline.OnRouter},
		{`{$sort: {a: 1}}, {$skip: 2}, {$limit: 3}`, "$sort$limit", "$skip$limit", pipeline.OnRouter},
		{`{$sort: {a: 1}}, ` + group, "$sort", "$group", pipeline.OnRouter},
		{`{$unwind: "$a"}, {$facet: {f: [{$count: "n"}]}}`, "", "$unwind$facet", pipeline.OnRouter},
		{lookup("sharded"), "$lookup", "", pipeline.OnRouter},
		{group + ", " + lookup("sharded"), "$group", "$group$lookup", pipeline.OnRouter},
		{lookup("plain"), "", "$lookup", pipeline.OnOwner},
		{`{$unionWith: "sharded"}`, "", "$unionWith", pipeline.OnAnyShard},
		{`{$merge: "sharded"}`, "$merge", "", pipeline.OnRouter},
		{`{$merge: "plain"}`, "", "$merge", pipeline.OnOwner},
		{group + `, {$set: {k: "$_id"}}, {$merge: "sharded"}`, "$group", "$group$set$merge", pipeline.ByExchange},
		{`{$sort: {a: 1}}, {$set: {b: 1}}, {$set: {a: 1}}`, "$sort$set", "$set", pipeline.OnRouter},
		{`{$out: "plain"}`, "", "$out", pipeline.OnOwner},
	} {
		split := compile(t, c.stages).Split(layout)
		assert.Equal(t, c.shards, names(split.Shards), c.stages)
		assert.Equal(t, c.merger, names(split.Merger), c.stages)
		assert.Equal(t, c.host, split.MergeOn, c.stages)
	}
	assert.Equal(t, pipeline.OnAnyShard, compile(t, group).Split(pipeline.Layout{AllowDiskUse: true}).MergeOn)
}

func TestCountReadsNoDocuments(t *testing.T) {
	down := compile(t, `{$match: {a: 1}}, {$skip: 2}, {$group: {_id: 1, n: {$sum: 1}}}`).Pushdown()
	require.True(t, down.CountOnly)
	assert.EqualValues(t, 2, down.Skip)
	docs, err := pipeline.ReadAll(down.Rest.Open(pipeline.Counted(1<<40), pipeline.Isolated{}))
	require.NoError(t, err)
	assert.Equal(t, "{_id: 1, n: 1099511627776}", printed(docs))
	assert.False(t, compile(t, `{$group: {_id: 1, n: {$sum: "$a"}}}`).Pushdown().CountOnly)
}

func TestSampleIsFairAcrossUnequalShards(t *testing.T) {
	c := &cluster{collections: map[string][][]bson.Raw{
		"c": {parse(t, `{small: true}`), parse(t, `{}, {}, {}, {}, {}, {}, {}, {}, {}`)},
	}}
	p, err := pipeline.Compile(parse(t, `{$sample: {size: 2}}, {$match: {small: true}}`),
		&expr.Env{Random: rand.New(rand.NewPCG(1, 1)).Float64})
	require.NoError(t, err)
	var drawn int
	for range 2000 {
		docs, err := c.run("c", p)
		require.NoError(t, err)
		drawn += len(docs)
	}
	assert.InDelta(t, 400, drawn, 70) // 2 in 10, give or take four standard deviations
}
