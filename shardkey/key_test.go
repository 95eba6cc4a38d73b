package shardkey_test

import (
	"encoding/json"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/order"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/shardkey"
)

func document(t require.TestingT, text string) bson.Raw {
	doc, err := rawbson.ParseShell(text)
	require.NoError(t, err, text)
	return doc
}

func keyOf(t require.TestingT, p shardkey.Pattern, text string) shardkey.Key {
	k, err := p.KeyOf(document(t, text))
	require.NoError(t, err, text)
	return k
}

func TestKeyOfADocument(t *testing.T) {
	p := shardkey.MustParse(`{a.b: 1, c: "hashed"}`)
	for text, want := range map[string]string{
		`{c: 2.9, a: {x: 1, b: 2.5}}`: `{"a.b": 2.5, c: 848411777775835583}`,
		`{a: {b: {list: [1]}}, c: 2}`: `{"a.b": {list: [1]}, c: 848411777775835583}`,
		`{a: 7, "a.b": 1}`:            `{"a.b": null, c: 2338878944348059895}`,
	} {
		k := keyOf(t, p, text)
		assert.Equal(t, want, k.String())
		ordered, err := p.AppendKey([]byte("kept"), document(t, text))
		require.NoError(t, err)
		assert.Equal(t, "kept"+k.Ordered(), string(ordered))
	}
	for _, text := range []string{`{a: [{b: 1}]}`, `{a: {b: []}}`, `{c: [1]}`} {
		_, err := p.KeyOf(document(t, text))
		require.ErrorIs(t, err, mongoerr.ShardKeyNotFound, text)
		_, err = p.AppendKey(nil, document(t, text))
		require.ErrorIs(t, err, mongoerr.ShardKeyNotFound, text)
	}
}

func TestPositionsAscend(t *testing.T) {
	p := shardkey.MustParse(`{a: 1, b: 1}`)
	k, top := keyOf(t, p, `{a: 1, b: "x"}`), keyOf(t, p, `{a: MaxKey, b: MaxKey}`)
	positions := []shardkey.Key{
		p.Min(), keyOf(t, p, `{}`), keyOf(t, p, `{a: 1.0, b: 99}`), k, k.After(), k.Offset(1), k.Offset(math.MaxUint64),
		keyOf(t, p, `{a: 1, b: "x\u0000"}`), keyOf(t, p, `{a: 1.5}`), top, top.Offset(math.MaxUint64), p.Max(),
	}
	for i, position := range positions[1:] {
		assert.Negative(t, positions[i].Compare(position), "%v, %v", positions[i], position)
		assert.False(t, position.IsMin())
	}
	assert.True(t, p.Min().IsMin())
	assert.True(t, top.IsMax())
	assert.False(t, keyOf(t, p, `{a: MaxKey}`).IsMax())
}

func TestOffset(t *testing.T) {
	k := keyOf(t, shardkey.MustParse(`{a: 1}`), `{a: 20}`)
	quarter := k.Offset(1).Offset(1 << 62)
	assert.Equal(t, uint64(1<<62), quarter.Fraction())
	assert.Equal(t, k, quarter.Base())
	assert.Equal(t, k.Document(), quarter.Document())
	assert.Equal(t, "{a: 20}+25%", quarter.String())
	assert.Zero(t, k.After().Fraction())
}

func TestBounds(t *testing.T) {
	p := shardkey.MustParse(`{a: 1, b: "hashed"}`)
	k, err := p.Bound(document(t, `{b: NumberLong(5), a: "x"}`))
	require.NoError(t, err)
	assert.Equal(t, `{a: "x", b: 5}`, k.String())
	assert.True(t, p.ValidHash(k))

	k, err = p.Bound(bson.M{"a": 1, "b": 5})
	require.NoError(t, err)
	assert.False(t, p.ValidHash(k))

	k, err = p.Bound(p.Max())
	require.NoError(t, err)
	assert.Equal(t, p.Max(), k)

	k, err = p.PrefixBound(bson.M{"a": 1})
	require.NoError(t, err)
	text, err := json.Marshal(k)
	require.NoError(t, err)
	assert.JSONEq(t, `{"a": 1, "b": {"$minKey": 1}}`, string(text))

	_, err = p.Bound(bson.M{"a": 1})
	require.ErrorIs(t, err, mongoerr.ShardKeyNotFound)
	for _, text := range []string{`{}`, `{b: 1}`, `{a: 1, c: 1}`, `{a: 1, a: 2}`, `{a: [1]}`} {
		_, err = p.PrefixBound(document(t, text))
		assert.ErrorIs(t, err, mongoerr.ShardKeyNotFound, text)
	}
}

func TestExtend(t *testing.T) {
	short, long := shardkey.MustParse(`{a: 1}`), shardkey.MustParse(`{a: 1, b: 1}`)
	assert.Equal(t, long.Min(), long.Extend(short.Min()))
	assert.Equal(t, long.Max(), long.Extend(short.Max()))
	assert.Equal(t, "{a: 5, b: MinKey}", long.Extend(keyOf(t, short, `{a: 5}`)).String())
}

const anOrder = `{_id: NumberLong(1), customer: NumberLong(2), to: {city: "Oslo"}, note: "customer-00000012345"}`

var commonPatterns = []string{`{customer: "hashed"}`, `{customer: 1}`, `{note: 1}`, `{to.city: 1, _id: 1}`}

func TestAppendKeyDoesNotAllocate(t *testing.T) {
	doc, dst := document(t, anOrder), make([]byte, 0, 64)
	for _, text := range commonPatterns {
		p := shardkey.MustParse(text)
		assert.Zero(t, testing.AllocsPerRun(10, func() { _, _ = p.AppendKey(dst, doc) }), text)
	}
}

func BenchmarkAppendKey(b *testing.B) {
	doc, dst := document(b, anOrder), make([]byte, 0, 64)
	for _, text := range commonPatterns {
		b.Run(text, func(b *testing.B) {
			p := shardkey.MustParse(text)
			for b.Loop() {
				_, _ = p.AppendKey(dst, doc)
			}
		})
	}
}

func TestAPositionBetweenKeysSurvivesJSONAndBSON(t *testing.T) {
	p := shardkey.MustParse(`{a: 1}`)
	k := keyOf(t, p, `{a: 20}`)
	text, err := json.Marshal(k.Offset(1 << 62))
	require.NoError(t, err)
	assert.JSONEq(t, `{"a": 20, "$offset": "4000000000000000"}`, string(text))

	var earlier bson.RawValue
	for _, position := range []shardkey.Key{k, k.After(), k.Offset(1), k.Offset(1).After(), k.Offset(math.MaxUint64)} {
		read, err := p.Bound(position)
		require.NoError(t, err)
		assert.Equal(t, position, read)
		asDocument := bson.RawValue{Type: bson.TypeEmbeddedDocument, Value: position.Position()}
		assert.Negative(t, order.Compare(earlier, asDocument), position)
		earlier = asDocument
	}
}
