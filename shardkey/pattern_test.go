package shardkey_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/proptest"
	"github.com/shardarium/shardarium/shardkey"
)

func TestMain(m *testing.M) { proptest.Main(m) }

func TestParseTakesWhatPeopleType(t *testing.T) {
	for _, text := range []string{
		`{a.b: 1, c: "hashed"}`, `{'a.b':1,'c':'hashed'}`, `{"a.b": 1.0, "c": "hashed"}`, "\n{ a.b : NumberInt(1), c: 'hashed', }\n",
		`{"a.b": {"$numberLong": "1"}, "c": "hashed"}`, `{a.b: 1.5, c: "hashed"}`, `{a.b: NumberDecimal("1.4"), c: "hashed"}`,
	} {
		p, err := shardkey.Parse(text)
		require.NoError(t, err, text)
		assert.Equal(t, []shardkey.Field{{Path: "a.b"}, {Path: "c", Hashed: true}}, p.Fields())
		assert.Equal(t, `{"a.b": 1, c: "hashed"}`, p.String())
	}
	assert.Len(t, shardkey.MustParse(`{a: 1, a.b: 1, a.0: 1, a.$id: 1}`).Fields(), 4)
}

func TestPatternsThatMongoDBRefuses(t *testing.T) {
	for _, text := range []string{
		`{}`, `{k: -1}`, `{a: 1, b: -1}`, `{k: 2}`, `{k: 0}`, `{k: true}`, `{k: "text"}`, `{k: "2dsphere"}`, `{k: "1"}`, `{k: {a: 1}}`,
		`{a: "hashed", b: "hashed"}`, `{"": 1}`, `{$k: 1}`, `{$id: 1}`, `{a..b: 1}`, `{a.: 1}`, `{a.$b: 1}`, `{a: 1, a: 1}`,
	} {
		_, err := shardkey.Parse(text)
		assert.ErrorIs(t, err, mongoerr.BadValue, text)
	}
}

func TestFieldLimit(t *testing.T) {
	var doc bson.D
	for i := range 33 {
		doc = append(doc, bson.E{Key: fmt.Sprint("f", i), Value: 1})
	}
	_, err := shardkey.FromDocument(doc[:32])
	require.NoError(t, err)
	_, err = shardkey.FromDocument(doc)
	assert.ErrorIs(t, err, mongoerr.Code(13103))
}

func TestMistakesGetAdvice(t *testing.T) {
	for text, want := range map[string]string{
		`origin`: `{origin: 1} or {origin: "hashed"}`, `{a: “hashed”}`: "curly quotes", `{a: hashed}`: "in quotes", `a: 1`: "begins with {",
	} {
		_, err := shardkey.Parse(text)
		require.ErrorIs(t, err, mongoerr.FailedToParse)
		assert.ErrorContains(t, err, want)
	}
	_, err := shardkey.FromDocument(bson.M{"a": 1, "b": 1})
	require.ErrorContains(t, err, "bson.D")
	assert.Panics(t, func() { shardkey.MustParse("origin") })
}

func TestPrefixes(t *testing.T) {
	p := shardkey.MustParse(`{a: 1, b: "hashed"}`)
	assert.Equal(t, 1, p.HashedField())
	for text, want := range map[string]bool{
		`{a: 1}`: true, `{a: 1, b: "hashed"}`: true, `{a: 1, b: 1}`: false, `{b: "hashed"}`: false, `{a: 1, b: "hashed", c: 1}`: false,
	} {
		assert.Equal(t, want, p.HasPrefix(shardkey.MustParse(text)), text)
	}
}

func TestPatternSurvivesJSONAndBSON(t *testing.T) {
	p := shardkey.MustParse(`{b: 1, a: "hashed"}`)
	text, err := json.Marshal(p)
	require.NoError(t, err)
	var fromJSON shardkey.Pattern
	require.NoError(t, json.Unmarshal(text, &fromJSON))
	assert.True(t, p.Equal(fromJSON))
	fromBSON, err := shardkey.FromDocument(p)
	require.NoError(t, err)
	assert.True(t, p.Equal(fromBSON))
}

func TestZeroPatternIsRefused(t *testing.T) {
	var p shardkey.Pattern
	_, err := p.KeyOf(nil)
	require.ErrorIs(t, err, mongoerr.BadValue)
	_, err = p.Bound(nil)
	require.ErrorIs(t, err, mongoerr.BadValue)
	_, err = p.Ranges(nil)
	require.ErrorIs(t, err, mongoerr.BadValue)
	assert.True(t, p.Max().After().IsZero())
}
