package sample_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/x/bsonx/bsoncore"

	"github.com/shardarium/shardarium/internal/sample"
	"github.com/shardarium/shardarium/shardkey"
)

// The sample is 10,000 of a billion documents, so a value's true size is a matter of arithmetic.
func TestAValuesSizeFollowsItsShareLessLuck(t *testing.T) {
	const n, documents = 10_000, 1_000_000_000
	equal := func(values int64) func(*rand.Rand, int) int64 {
		return func(r *rand.Rand, _ int) int64 { return r.Int64N(values) }
	}
	burst := func(r *rand.Rand, i int) int64 {
		if i/20 == 250 {
			return -1
		}
		return r.Int64()
	}
	for name, c := range map[string]struct {
		value        func(r *rand.Rand, i int) int64
		movable      int64
		tooBig, open bool
	}{
		"values of 10 documents":             {value: equal(1e8), movable: 120_000},
		"values of 50,000, seen up to 6":     {value: equal(20_000), movable: 120_000},
		"values of 200,000, often missed":    {value: equal(5000), movable: 120_000, tooBig: true},
		"values of 10,000, all but unseen":   {value: equal(100_000), movable: 5000, tooBig: true},
		"values of 5 million, some lucky":    {value: equal(200), movable: 6_000_000},
		"one burst of 2 million":             {value: burst, movable: 120_000, tooBig: true},
		"one burst that is near the limit":   {value: burst, movable: 2_200_000, open: true},
		"days of 2.7 million, in their turn": {value: func(_ *rand.Rand, i int) int64 { return int64(i * 365 / n) }, movable: 120_000, tooBig: true},
	} {
		random := rand.New(rand.NewPCG(1, 1))
		docs := make([]bson.Raw, n)
		for i := range docs {
			docs[i] = bson.Raw(bsoncore.NewDocumentBuilder().AppendInt64("k", c.value(random, i)).Build())
		}
		for _, pattern := range []string{`{k: 1}`, `{k: "hashed"}`} {
			p, total := shardkey.MustParse(pattern), int64(documents*len(docs[0]))
			m := must(sample.New(p, docs, total, sample.Options{DrawnFrom: documents, Movable: c.movable}))
			m.Arrive(total, firstTable(p, 1), nil, ignore)
			var largest int64
			for rank := int64(0); rank < documents; rank += documents/n - 1 {
				_, earlier, _ := m.Nth(whole(p), rank)
				largest = max(largest, earlier)
			}
			assert.Equal(t, c.tooBig, largest > c.movable, "%s under %s: %d", name, pattern, largest)
			assert.Equal(t, c.open, slices.ContainsFunc(m.Doubts(), func(d sample.Doubt) bool { return d.Decisive }), name)
		}
	}
}
