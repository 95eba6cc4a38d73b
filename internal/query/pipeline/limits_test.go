package pipeline_test

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/expr"
	"github.com/shardarium/shardarium/internal/query/pipeline"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// endless gives one document for ever, and counts how often.
type endless struct {
	doc  bson.Raw
	read int
}

func (e *endless) Next() (bson.Raw, error) {
	e.read++
	return e.doc, nil
}

func TestLimitStopsTheScan(t *testing.T) {
	for stages, want := range map[string]int{
		`{$set: {b: 1}}, {$limit: 3}`:                    3,
		`{$unwind: "$a"}, {$limit: 3}`:                   2,
		`{$facet: {x: [{$limit: 2}], y: [{$limit: 5}]}}`: 5,
	} {
		source := &endless{doc: parse(t, `{a: [1, 2]}`)[0]}
		_, err := pipeline.ReadAll(compile(t, stages).Open(source, pipeline.Isolated{}))
		require.NoError(t, err)
		assert.Equal(t, want, source.read, stages)
	}
}

type cancelled struct{ pipeline.Isolated }

func (cancelled) Interrupted() error { return context.Canceled }

func TestLongLoopsAreInterrupted(t *testing.T) {
	one := parse(t, `{a: [`+strings.Repeat("1, ", 500)+`1]}`)
	for stages, source := range map[string]pipeline.Source{
		`{$match: {b: 1}}`:                    &endless{doc: one[0]},
		`{$group: {_id: 1, n: {$sum: 2}}}`:    pipeline.Counted(1 << 60),
		`{$set: {b: 1}}, {$match: {b: 2}}`:    pipeline.Counted(1 << 60),
		`{$unwind: "$a"}, {$match: {a: "x"}}`: pipeline.Documents(one),
	} {
		_, err := pipeline.ReadAll(compile(t, stages).Open(source, cancelled{}))
		assert.ErrorIs(t, err, context.Canceled, stages)
	}
}

func TestWhatWouldHoldTooMuchIsRefused(t *testing.T) {
	large := parse(t, `{a: "`+strings.Repeat("x", 1<<20)+`"}`)[0]
	for stages, want := range map[string]mongoerr.Code{
		`{$sort: {b: 1}}`:                                    mongoerr.ExceededMemoryLimit,
		`{$group: {_id: 1, v: {$push: "$a"}}}`:               mongoerr.ExceededMemoryLimit,
		`{$limit: 17}, {$group: {_id: 1, v: {$push: "$a"}}}`: mongoerr.BSONObjectTooLarge,
	} {
		_, err := pipeline.ReadAll(compile(t, stages).Open(&endless{doc: large}, pipeline.Isolated{}))
		assert.ErrorIs(t, err, want, stages)
	}
	// Between stages a document may pass 16 MB, and a top-k holds only its k.
	for _, stages := range []string{
		`{$limit: 17}, {$group: {_id: 1, v: {$push: "$a"}}}, {$unwind: "$v"}, {$limit: 1}`,
		`{$limit: 2000}, {$sort: {b: 1}}, {$limit: 1}`,
	} {
		docs, err := pipeline.ReadAll(compile(t, stages).Open(&endless{doc: large}, pipeline.Isolated{}))
		require.NoError(t, err, stages)
		assert.Len(t, docs, 1)
	}
}

func TestNestingIsLimited(t *testing.T) {
	nested := func(depth int) []bson.Raw {
		return parse(t, strings.Repeat(`{$unionWith: {coll: "c", pipeline: [`, depth)+strings.Repeat(`]}}`, depth))
	}
	_, err := pipeline.Compile(nested(20), nil)
	require.NoError(t, err)
	_, err = pipeline.Compile(nested(21), nil)
	assert.ErrorIs(t, err, mongoerr.Code(232))
}

func TestWhatIsMissingIsRefusedByName(t *testing.T) {
	for form, list := range map[string]func() ([]string, []string){
		`{%s: {}}`:                        pipeline.StageNames,
		`{$group: {_id: 1, v: {%s: {}}}}`: pipeline.AccumulatorNames,
	} {
		_, refused := list()
		require.NotEmpty(t, refused)
		for _, name := range refused {
			_, err := pipeline.Compile(parse(t, fmt.Sprintf(form, name)), nil)
			assert.ErrorIs(t, err, mongoerr.CommandNotSupported)
			assert.ErrorContains(t, err, name)
		}
	}
}

func TestOlderVersionLacksNewerStages(t *testing.T) {
	stages := parse(t, `{$fill: {output: {a: {value: 1}}}}`)
	_, err := pipeline.Compile(stages, &expr.Env{Version: 7})
	require.NoError(t, err)
	_, err = pipeline.Compile(stages, &expr.Env{Version: 5})
	assert.ErrorIs(t, err, mongoerr.Code(40324))
}

func TestLookupAsksEachQuestionOnce(t *testing.T) {
	c := &cluster{collections: map[string][][]bson.Raw{"c": {parse(t, `{a: 1}, {a: 2}, {a: 1}, {a: 1}`)}}}
	docs, err := c.run("c", compile(t,
		`{$lookup: {from: "c", localField: "a", foreignField: "a", as: "b", pipeline: [{$count: "n"}]}}`))
	require.NoError(t, err)
	assert.Equal(t, `{a: 1, b: [{n: 3}]}, {a: 2, b: [{n: 1}]}, {a: 1, b: [{n: 3}]}, {a: 1, b: [{n: 3}]}`, printed(docs))
	assert.Equal(t, 1+2, c.queries)
}

// tagged returns documents of about 1 KB, with 30 tags each.
func tagged(t require.TestingT, n int) []bson.Raw {
	docs := make([]bson.Raw, n)
	for i := range docs {
		tags := make([]string, 30)
		for j := range tags {
			tags[j] = fmt.Sprint("tag", (i*31+j*j)%1000)
		}
		var err error
		docs[i], err = rawbson.From(bson.M{
			"_id": i, "k": i % 100, "n": i * 7919 % n, "pad": strings.Repeat("x", 500), "tags": tags,
		})
		require.NoError(t, err)
	}
	return docs
}

func TestUnwindCopiesOnlyWhatIsRead(t *testing.T) {
	docs, p := tagged(t, 1000), compile(t, `{$unwind: "$tags"}, {$sortByCount: "$tags"}`)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	counts, err := pipeline.ReadAll(p.Open(pipeline.Documents(docs), pipeline.Isolated{}))
	runtime.ReadMemStats(&after)
	require.NoError(t, err)
	assert.Len(t, counts, 1000)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(3<<20), "30 whole copies of each would take 30 MB")
}

func BenchmarkStages(b *testing.B) {
	docs := tagged(b, 120_000)
	for _, c := range []struct{ name, stages string }{
		{"group", `{$group: {_id: "$k", n: {$sum: "$n"}, mean: {$avg: "$n"}}}`},
		{"unwind", `{$unwind: "$tags"}, {$sortByCount: "$tags"}`},
		{"topTen", `{$sort: {n: -1}}, {$limit: 10}`},
	} {
		p := compile(b, c.stages)
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_, err := pipeline.ReadAll(p.Open(pipeline.Documents(docs), pipeline.Isolated{}))
				require.NoError(b, err)
			}
		})
	}
}
