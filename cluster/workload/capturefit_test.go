package workload_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/internal/rawbson"
)

func captureFor(t *testing.T, docs, queries string) *workload.Capture {
	data, err := workload.Read(t.Context(), strings.NewReader(docs))
	require.NoError(t, err)
	capture, err := workload.ReadQueries(t.Context(), strings.NewReader(queries))
	require.NoError(t, err)
	return capture.For(data)
}

func TestFiltersOnUnknownFieldsAreNeverJudgedInSilence(t *testing.T) {
	const docs = `{"k": 1} {"k": 2, "items": [{"sku": 1}]}`
	c := captureFor(t, docs, `{k: 1} {"items.sku": 1} {"items.0.sku": 1} {_id: 1}`)
	assert.Empty(t, append(c.Notes, c.Doubts...))

	c = captureFor(t, docs, "5 {k: 1, deletedAt: null}\n{$or: [{kk: 1}]}")
	assert.Equal(t, []string{"Queries filter on fields that none of the documents has: deletedAt, kk."}, c.Notes)
	assert.Empty(t, c.Doubts)

	c = captureFor(t, docs, "{k: 1}\n3 {time: 1, duration: 2}")
	require.Len(t, c.Doubts, 1)
	assert.Contains(t, c.Doubts[0], "duration, time. 75% of them")
}

func TestAShapeTakesTheDocumentsValuesAndKeepsItsWeight(t *testing.T) {
	c := captureFor(t, `{"k": 1} {"k": 2}`, `{"key": {"queryShape": {"cmdNs": {"db": "d", "coll": "c"}, "command": "find",
		"filter": {"k": {"$eq": "?number"}}}}, "metrics": {"execCount": 1000}}`)
	weights := map[string]float64{}
	for _, op := range c.Operations {
		weights[rawbson.FormatDocument(op.Filter)] += op.Weight
	}
	assert.Len(t, weights, 2)
	assert.InDelta(t, 1000, weights["{k: {$eq: 1}}"]+weights["{k: {$eq: 2}}"], 1e-9)
	assert.InDelta(t, 500, weights["{k: {$eq: 1}}"], 110) // three deviations of 200 draws
}

func TestTTLIsTheShortestThatCoversEveryDocument(t *testing.T) {
	index := func(spec string) workload.Index {
		doc, err := rawbson.ParseShell(spec)
		require.NoError(t, err)
		partial, _ := doc.Lookup("partialFilterExpression").DocumentOK()
		return workload.Index{Key: doc.Lookup("key").Document(), PartialFilter: partial, Spec: doc}
	}
	data := workload.Dataset{Indexes: []workload.Index{index(`{key: {k: 1}}`)}}
	_, _, expires := data.TTL()
	assert.False(t, expires)

	data.Indexes = append(data.Indexes,
		index(`{key: {a: 1}, expireAfterSeconds: 7200}`), index(`{key: {b: 1}, expireAfterSeconds: 3600.0}`),
		index(`{key: {c: 1}, expireAfterSeconds: 1, partialFilterExpression: {draft: true}}`))
	field, keep, _ := data.TTL()
	assert.Equal(t, "b", field)
	assert.Equal(t, time.Hour, keep)
}
