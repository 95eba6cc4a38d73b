package sample_test

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"pgregory.net/rapid"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/sample"
	"github.com/shardarium/shardarium/shardkey"
)

var (
	anyPattern = rapid.SampledFrom([]string{`{a: 1}`, `{a: "hashed"}`, `{a: 1, b: 1}`, `{a: 1, b: "hashed"}`, `{a: "hashed", b: 1}`})
	anyValue   = rapid.OneOf(rapid.IntRange(0, 1000).AsAny(), rapid.SampledFrom([]any{nil, 1, 1.0, "x", bson.MinKey{}, bson.MaxKey{}}))
	anySample  = rapid.SliceOfN(rapid.Custom(func(t *rapid.T) bson.Raw {
		pad := strings.Repeat("x", rapid.IntRange(0, 200).Draw(t, "pad"))
		return must(bson.Marshal(bson.D{{Key: "a", Value: anyValue.Draw(t, "a")}, {Key: "b", Value: anyValue.Draw(t, "b")}, {Key: "pad", Value: pad}}))
	}), 1, 60)
)

func TestAnUnscaledModelIsItsDocuments(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		docs := anySample.Draw(t, "docs")
		m, p := model(anyPattern.Draw(t, "pattern"), docs, 0)
		table, bound := firstTable(p, 3), must(p.KeyOf(docs[0]))
		var keys []shardkey.Key
		var under chunk.Size
		for _, doc := range docs[:rapid.IntRange(1, len(docs)).Draw(t, "arrived")] {
			key, size := must(p.KeyOf(doc)), chunk.Size{Documents: 1, Bytes: int64(len(doc))}
			m.Arrive(1, table, nil, func(c chunk.Chunk, s chunk.Size) {
				require.Equal(t, table.Find(key), c)
				require.Equal(t, size, s)
			})
			if keys = append(keys, key); key.Compare(bound) < 0 {
				under = under.Add(size)
			}
		}
		require.Equal(t, under, m.SizeOf(chunk.Range{Min: p.Min(), Max: bound}))
		slices.SortFunc(keys, shardkey.Key.Compare)
		for n, want := range keys {
			key, earlier, _ := m.Nth(whole(p), int64(n))
			first, _ := slices.BinarySearchFunc(keys, want, shardkey.Key.Compare)
			require.Equal(t, want.Ordered(), key.Ordered())
			require.EqualValues(t, n-first, earlier)
		}
		require.Empty(t, m.Doubts())
	})
}

func TestArrivalsCountsAndCutsAgree(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		total := rapid.SampledFrom([]int64{20_000, 100_000, 100_000, 100_000, 10 << 30}).Draw(t, "total")
		p := shardkey.MustParse(anyPattern.Draw(t, "pattern"))
		options := sample.Options{
			DrawnFrom: rapid.SampledFrom([]int64{0, 100, math.MaxInt64}).Draw(t, "drawnFrom"),
			Retain:    rapid.SampledFrom([]int64{0, total / 2}).Draw(t, "retain"),
		}
		m := must(sample.New(p, anySample.Draw(t, "docs"), total, options))
		untouched, table := m.Clone(), firstTable(p, 3)
		for range 6 {
			want := map[string]chunk.Size{}
			for c := range table.All() {
				want[c.Min.Ordered()] = m.SizeOf(c.Range)
			}
			m.Arrive(total/5, table, nil, func(c chunk.Chunk, s chunk.Size) { want[c.Min.Ordered()] = want[c.Min.Ordered()].Add(s) })
			m.Expire(table, func(c chunk.Chunk, s chunk.Size) { want[c.Min.Ordered()] = want[c.Min.Ordered()].Sub(s) })
			require.LessOrEqual(t, m.Held().Bytes, cmp.Or(options.Retain, total))
			var sum chunk.Size
			for c := range table.All() {
				require.Equal(t, want[c.Min.Ordered()], m.SizeOf(c.Range))
				sum = sum.Add(m.SizeOf(c.Range))
			}
			require.Equal(t, m.Held(), sum)

			n := rapid.Int64Range(0, sum.Documents-1).Draw(t, "n")
			key, earlier, ok := m.Nth(whole(p), n)
			require.True(t, ok)
			require.True(t, p.ValidHash(key))
			require.Equal(t, n-earlier, m.Count(chunk.Range{Min: p.Min(), Max: key}, math.MaxInt64))
			require.Greater(t, m.Count(chunk.Range{Min: key, Max: key.After()}, math.MaxInt64), earlier)
			if median, ok := chunk.Median(m, table.Find(key).Range); ok {
				must(table.Split(median))
			}
		}
		require.Equal(t, total, m.Arrived().Bytes)
		require.Equal(t, m.Total(), m.Arrived())
		require.Zero(t, untouched.SizeOf(whole(p)))
	})
}

func TestOnlyFrequentValuesAreIndivisible(t *testing.T) {
	docs := events(10_000)
	for pattern, want := range map[string]int{
		`{serial: 1}`: 0, `{random: 1}`: 0, `{user: 1}`: 0, `{user: "hashed"}`: 0, `{jittery: 1}`: 0,
		`{day: 1}`: 0, `{day: "hashed"}`: 0, `{week: 1}`: 0, `{session: 1}`: 0,
		`{tenant: 1, day: 1}`: 0, `{status: 1, week: 1}`: 0, `{tenant: "hashed", day: 1}`: 0, `{status: 1, user: "hashed"}`: 0,
		`{status: 1}`: 4, `{status: "hashed"}`: 4, `{tenant: 1}`: 50, `{hot: 1}`: 1, `{hot: "hashed"}`: 1, `{late: 1}`: 1, `{missing: 1}`: 1,
	} {
		m, p := filled(pattern, docs, 100<<30)
		require.Len(t, m.Indivisible(), want, pattern)
		var stuck int
		for c := range equalChunks(m, p, 1600).All() {
			if size := m.SizeOf(c.Range); size.Bytes > chunkSize {
				stuck++
			}
		}
		assert.Equal(t, want, stuck, pattern)
	}
}

func TestFrequentValuesGrowAndConfinedOnesDoNot(t *testing.T) {
	docs := events(10_000)
	total := 1000 * int64(len(docs)*len(docs[0]))
	sizeOf := func(pattern string) (documents int64, m *sample.Model) {
		p := shardkey.MustParse(pattern)
		m = must(sample.New(p, docs, total, sample.Options{Movable: 500}))
		m.Arrive(total, firstTable(p, 1), nil, ignore)
		key := must(p.KeyOf(docs[0]))
		return m.Count(chunk.Range{Min: key, Max: key.After()}, math.MaxInt64), m
	}
	day, m := sizeOf("{day: 1}")
	assert.EqualValues(t, 50, day)
	require.Len(t, m.Doubts(), 1)
	assert.Contains(t, m.Doubts()[0].Text, "keep their size")

	status, m := sizeOf("{status: 1}")
	assert.InEpsilon(t, 2_500_000, status, 0.05)
	assert.Contains(t, m.Doubts()[0].Text, "grow with the collection")

	serial, m := sizeOf("{serial: 1}")
	assert.EqualValues(t, 1, serial)
	assert.Contains(t, m.Doubts()[0].Text, "seen once")
}

func TestRisingKeysLandAtTheEdge(t *testing.T) {
	docs := events(1000)
	for pattern, want := range map[string]float64{
		`{serial: 1}`: 1, `{countdown: 1}`: 1, `{jittery: 1}`: 1, `{day: 1}`: 1, `{day: 1, user: 1}`: 1, `{late: 1}`: 0.7,
		`{status: 1, serial: 1}`: 0.25,
	} {
		m, p := model(pattern, docs, 100<<30)
		m.Arrive(50<<30, firstTable(p, 1), nil, ignore)
		share, busiest := busiestShare(m, equalChunks(m, p, 2000), 10<<30)
		assert.InDelta(t, want, share, 0.08, pattern)
		if want == 1 {
			assert.True(t, busiest.Max.IsMax() || busiest.Min.IsMin(), pattern)
		}
	}
}

func TestScatteredKeysHaveNoHotspotInAnyWindow(t *testing.T) {
	for _, pattern := range []string{`{random: 1}`, `{user: 1}`, `{serial: "hashed"}`, `{status: 1, random: 1}`} {
		m, p := model(pattern, events(1000), terabyte)
		full := m.Clone()
		full.Arrive(terabyte, firstTable(p, 1), nil, ignore)
		table := equalChunks(full, p, 100)
		for window := range 49 {
			share, _ := busiestShare(m, table, terabyte/50)
			require.Less(t, share, 0.025, "%s in window %d", pattern, window)
		}
	}
}

func TestFrequentValuesFillInProportionUnlessTheyComeLate(t *testing.T) {
	docs := events(1000)
	for i := 800; i < 1000; i++ {
		docs[i] = must(bson.Marshal(bson.M{"other": i}))
	}
	for _, c := range []struct {
		docs []bson.Raw
		of   int // a document with the value
		want float64
	}{{docs[:800], 0, 0.02}, {docs, 999, 0}} {
		m, p := model("{status: 1}", c.docs, 10<<30)
		key := must(p.KeyOf(docs[c.of]))
		value := chunk.Range{Min: key, Max: key.After()}
		m.Arrive(10<<30/50, firstTable(p, 1), nil, ignore)
		early := m.SizeOf(value).Bytes
		m.Arrive(10<<30, firstTable(p, 1), nil, ignore)
		assert.InDelta(t, c.want, float64(early)/float64(m.SizeOf(value).Bytes), 0.0005)
	}
}

func TestPresplitHashedChunksGetEqualShares(t *testing.T) {
	for _, pattern := range []string{`{serial: "hashed"}`, `{day: "hashed"}`, `{random: "hashed", day: 1}`} {
		m, p := filled(pattern, events(1000), 10<<30)
		for c := range firstTable(p, 100).All() {
			require.InEpsilon(t, 10<<30/100, m.SizeOf(c.Range).Bytes, 0.001, pattern)
		}
	}
}

func TestOneLargeDocumentDoesNotMakeARangeOfThem(t *testing.T) {
	docs := events(1000)
	docs[500] = must(bson.Marshal(bson.M{"serial": 500, "pad": strings.Repeat("x", 50*len(docs[0]))}))
	m, p := filled("{serial: 1}", docs, 10<<30)
	for c := range equalChunks(m, p, 1000).All() {
		require.Less(t, m.SizeOf(c.Range).Bytes, int64(2*10<<30/1000))
	}
}

func TestRefusals(t *testing.T) {
	p := shardkey.MustParse("{a: 1}")
	_, err := sample.New(p, nil, terabyte, sample.Options{})
	require.ErrorIs(t, err, mongoerr.BadValue)
	_, err = sample.New(p, events(1), math.MaxInt64, sample.Options{})
	require.ErrorIs(t, err, mongoerr.BadValue)
	_, err = sample.New(p, append(events(1), must(bson.Marshal(bson.M{"a": bson.A{1}}))), terabyte, sample.Options{})
	require.ErrorIs(t, err, mongoerr.ShardKeyNotFound)
	require.ErrorContains(t, err, "document 2")
}

// BenchmarkTenTerabytes builds a model, lets it all arrive, and cuts it into 128 MB ranges.
func BenchmarkTenTerabytes(b *testing.B) {
	for _, n := range []int{1000, 1_000_000} {
		docs := events(n)
		for _, pattern := range []string{`{serial: 1}`, `{user: "hashed"}`, `{tenant: 1, day: 1}`} {
			b.Run(fmt.Sprintf("sample=%d/%s", n, pattern), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					m, p := model(pattern, docs, 10*terabyte)
					m.Arrive(10*terabyte, firstTable(p, 100), nil, ignore)
					for rest, ok := whole(p), true; ok; {
						rest.Min, ok = chunk.MigrationCut(m, rest, m.Total(), chunkSize)
					}
				}
			})
		}
	}
}
