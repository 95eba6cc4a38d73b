package sizes

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"pgregory.net/rapid"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/proptest"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/shardkey"
)

func TestMain(m *testing.M) { proptest.Main(m) }

func bound(p shardkey.Pattern, text string) shardkey.Key {
	doc, _ := rawbson.ParseShell(text)
	key, _ := p.Bound(doc)
	return key
}

// modelOf gives each chunk 100 documents of 10 bytes.
func modelOf(p shardkey.Pattern, bounds ...string) *Model {
	size := chunk.Size{Documents: 100, Bytes: 1000}
	pieces := []Piece{{Min: p.Min(), Size: size}}
	for _, text := range bounds {
		pieces = append(pieces, Piece{Min: bound(p, text), Size: size})
	}
	return New(p, pieces)
}

func Example() {
	p := shardkey.MustParse("{n: 1}")
	m := modelOf(p, "{n: 1000}", "{n: 2000}")
	for _, n := range []int64{150, 250} {
		key, _, _ := m.Nth(chunk.Range{Min: p.Min(), Max: p.Max()}, n)
		fmt.Println(key)
	}
	// Output:
	// {n: 1500}
	// {n: 2500}
}

func TestAZoneOfOneRegionHoldsThatRegionsChunks(t *testing.T) {
	p := shardkey.MustParse("{region: 1, n: 1}")
	m := modelOf(p, `{region: "eu", n: 10}`, `{region: "eu", n: 500}`, `{region: "us", n: 200}`, `{region: "us", n: 700}`)
	region := func(name string) int64 {
		return m.SizeOf(chunk.Range{
			Min: bound(p, `{region: "`+name+`", n: MinKey}`), Max: bound(p, `{region: "`+name+`", n: MaxKey}`),
		}).Documents
	}
	assert.Equal(t, []int64{250, 250}, []int64{region("eu"), region("us")})
}

func TestAChunkOfOneIntegerCannotBeCut(t *testing.T) {
	p := shardkey.MustParse("{n: 1}")
	r := chunk.Range{Min: bound(p, "{n: 7}"), Max: bound(p, "{n: 8}")}
	_, found := chunk.Median(modelOf(p, "{n: 7}", "{n: 8}"), r)
	assert.False(t, found)
}

var anyValue = rapid.OneOf(
	rapid.Int32Range(-3, 3).AsAny(),
	rapid.Int32().AsAny(),
	rapid.Int64().AsAny(),
	rapid.Float64().AsAny(),
	rapid.StringOfN(rapid.RuneFrom([]rune("\x01 ab~é界")), 0, 3, -1).AsAny(),
	rapid.Map(rapid.Int64(), func(n int64) any { return bson.DateTime(n) }),
	rapid.Map(rapid.SliceOfN(rapid.Byte(), 12, 12), func(b []byte) any { return bson.ObjectID(b) }),
	rapid.Map(rapid.SliceOfN(rapid.Byte(), 0, 2), func(b []byte) any { return bson.Binary{Data: b} }),
	rapid.SampledFrom(
		[]any{
			bson.MinKey{},
			bson.MaxKey{},
			nil,
			true,
			math.NaN(),
			math.Inf(1),
			bson.M{"a": 1},
			bson.NewDecimal128(0x3040000000000000, 2),
		},
	),
)

func drawKey(t *rapid.T, p shardkey.Pattern) shardkey.Key {
	var doc bson.D
	for _, field := range p.Fields() {
		values := anyValue
		if field.Hashed {
			values = rapid.Int64().AsAny()
		}
		doc = append(doc, bson.E{Key: field.Path, Value: values.Draw(t, field.Path)})
	}
	key, err := p.Bound(doc)
	require.NoError(t, err)
	return key
}

// A model must answer as a sorted list of its own keys would, whatever the types of the bounds.
func TestModelAgreesWithTheListOfItsKeys(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := shardkey.MustParse(
			rapid.SampledFrom([]string{"{a: 1}", "{a: 1, b: 1}", `{a: "hashed"}`, `{a: 1, b: "hashed"}`}).Draw(t, "key"),
		)
		bounds := []shardkey.Key{p.Min(), p.Max()}
		for range rapid.IntRange(0, 12).Draw(t, "bounds") {
			bounds = append(bounds, drawKey(t, p))
		}
		slices.SortFunc(bounds, shardkey.Key.Compare)
		bounds = slices.CompactFunc(bounds, func(a, b shardkey.Key) bool { return a.Compare(b) == 0 })
		var pieces []Piece
		for _, lower := range bounds[:len(bounds)-1] {
			n := rapid.Int64Range(0, 9).Draw(t, "documents")
			pieces = append(
				pieces,
				Piece{lower, chunk.Size{Documents: n, Bytes: 7 * n}, rapid.IntRange(0, 9).Draw(t, "jumbo") == 9},
			)
		}
		m, all := New(p, pieces), chunk.Range{Min: p.Min(), Max: p.Max()}
		for i, piece := range pieces {
			require.Equal(t, piece.Size, m.SizeOf(chunk.Range{Min: bounds[i], Max: bounds[i+1]}))
		}
		var keys []shardkey.Key
		below := func(key shardkey.Key) int64 {
			n, _ := slices.BinarySearchFunc(keys, key, shardkey.Key.Compare)
			return int64(n)
		}
		for n := range m.Total().Documents {
			key, earlier, ok := m.Nth(all, n)
			require.True(t, ok)
			keys = append(keys, key)
			require.True(t, slices.IsSortedFunc(keys, shardkey.Key.Compare), "%v", keys)
			require.Equal(t, n-below(key), earlier, "%v", keys)
		}
		for _, key := range append(slices.Clone(keys), drawKey(t, p), drawKey(t, p).After()) {
			require.Equal(t, below(key), m.Count(chunk.Range{Min: p.Min(), Max: key}, math.MaxInt64), "%v in %v", key, keys)
		}
	})
}
