package workload

import (
	"math"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/proptest"
	"github.com/shardarium/shardarium/internal/query/match"
	"github.com/shardarium/shardarium/internal/query/update"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/shardkey"
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(400) // many short simulations on a small heap would be collected all the time
	proptest.Main(m)
}

func documents(t testing.TB, w Workload, n int) []bson.Raw {
	t.Helper()
	docs, err := w.Documents(n)
	require.NoError(t, err)
	return docs
}

func TestGeneratorsHaveTheirDistributions(t *testing.T) {
	const n = 20_000
	harmonic := 1 + 1/2.0 + 1/3.0
	for name, test := range map[string]struct {
		values Generator
		want   map[string]float64
	}{
		"uniform":  {Uniform(-1, 2), map[string]float64{"-1": 0.25, "0": 0.25, "1": 0.25, "2": 0.25}},
		"zipf":     {Zipf(3, 2), map[string]float64{"1": 36.0 / 49, "2": 9.0 / 49, "3": 4.0 / 49}},
		"tenants":  {Tenants(3), map[string]float64{`"tenant-1"`: 1 / harmonic, `"tenant-2"`: 0.5 / harmonic, `"tenant-3"`: 1 / 3.0 / harmonic}},
		"weighted": {Weighted(Share{"never", 0}, Share{true, 3}, Share{nil, 1}), map[string]float64{"true": 0.75, "null": 0.25}},
		"hot":      {Hot("US", 0.9, Choice(1, 2)), map[string]float64{`"US"`: 0.9, "1": 0.05, "2": 0.05}},
	} {
		got := map[string]float64{}
		for _, doc := range documents(t, New(Field("v", test.values)), n) {
			got[rawbson.Format(doc.Lookup("v"))] += 1.0 / n
		}
		assert.InDeltaMapValues(t, test.want, got, 0.012, name)
	}

	var sum, squares float64
	for _, doc := range documents(t, New(Field("v", Normal(10, 2))), n) {
		x := doc.Lookup("v").Double()
		sum, squares = sum+x, squares+(x-10)*(x-10)
	}
	assert.InDelta(t, 10, sum/n, 0.05)
	assert.InDelta(t, 2, math.Sqrt(squares/n), 0.05)
}

func TestIdsAndTimesFollowTheClock(t *testing.T) {
	w := New(Field("_id", ObjectID()), Field("at", Time()), Field("u", UUID()))
	w.Rate, w.Start = 4, time.Unix(1_700_000_000, 0)
	previous, uuids := "", map[string]bool{}
	for i, doc := range documents(t, w, 100) {
		assert.Equal(t, w.Start.UnixMilli()+int64(i)*250, doc.Lookup("at").DateTime())
		id := doc.Lookup("_id").ObjectID()
		assert.Equal(t, w.Start.Unix()+int64(i)/4, id.Timestamp().Unix())
		assert.Greater(t, id.Hex(), previous)
		subtype, uuid := doc.Lookup("u").Binary()
		assert.Equal(t, []byte{4, 4, 2}, []byte{subtype, uuid[6] >> 4, uuid[8] >> 6})
		previous, uuids[string(uuid)] = id.Hex(), true
	}
	assert.Len(t, uuids, 100)
}

func TestValuesDependOnlyOnSeedPositionAndName(t *testing.T) {
	wide := Uniform(math.MinInt64, math.MaxInt64)
	alone := documents(t, New(Field("a", wide)), 50)
	reseeded := documents(t, Workload{Fields: []NamedValue{Field("a", wide)}, Seed: 1}, 50)
	for i, doc := range documents(t, New(Field("b", wide), Field("a", wide)), 50) {
		assert.Equal(t, alone[i].Lookup("a"), doc.Lookup("a"))
		assert.NotEqual(t, doc.Lookup("b"), doc.Lookup("a"))
		assert.NotEqual(t, alone[i], reseeded[i])
	}
}

func TestPerKeepsOneValueForEachOwner(t *testing.T) {
	pairs, homes := map[[2]int32]bool{}, map[int32]bool{}
	for _, doc := range documents(t, New(Field("user", Uniform(1, 10)), Field("home", Per("user", Uniform(0, 1e9)))), 500) {
		home := doc.Lookup("home").Int32()
		pairs[[2]int32{doc.Lookup("user").Int32(), home}], homes[home] = true, true
	}
	assert.Len(t, pairs, 10)
	assert.Len(t, homes, 10)
}

func TestDocumentSize(t *testing.T) {
	w := Orders()
	w.DocumentSize = 1000
	for _, doc := range documents(t, w, 20) {
		assert.Len(t, doc, 1000)
		assert.NoError(t, rawbson.Validate(doc))
	}
}

func TestMistakesAreReported(t *testing.T) {
	mixOf := func(mix ...Action) Workload { return Workload{Fields: []NamedValue{Field("a", 1)}, Mix: mix} }
	for want, w := range map[string]Workload{
		"field a: Uniform(2, 1)": New(Field("a", Label("x", Uniform(2, 1)))),
		"Zipf(0, 1)":             New(Field("a", Tenants(0))),
		"Normal(NaN":             New(Field("a", Normal(math.NaN(), 1))),
		"nothing to choose":      New(Field("a", Choice())),
		"from 0 to 1":            New(Field("a", Hot(1, 90, Choice(2)))),
		"unset":                  New(Field("a", Generator{})),
		"two fields":             New(Field("a", 1), Field("a", 2)),
		"must come before":       New(Field("a", Choice(Per("b", UUID()))), Field("b", 1)),
		"16MB":                   {DocumentSize: 17 << 20},
		"Rate (-1)":              {Rate: -1},
		`"b", which is not`:      mixOf(Inserts(1), Finds(1, Equal("b"))),
		"field of dates":         mixOf(Inserts(1), Finds(1, During("a", time.Hour))),
		"add up to 0":            mixOf(Inserts(0)),
		"set Loaded":             mixOf(Finds(1)),
	} {
		_, err := w.Operations(time.Hour)
		assert.ErrorIs(t, err, mongoerr.BadValue, want)
		assert.ErrorContains(t, err, want)
	}
}

var readyMade = map[string]struct {
	workload             func() Workload
	hotspot, jumbo, good string
}{
	"orders":  {Orders, "{createdAt: 1}", "{country: 1}", "{customerId: 1, createdAt: 1}"},
	"events":  {Events, "{at: 1}", "{tenant: 1}", "{tenant: 1, userId: 1}"},
	"sensors": {Sensors, "{at: 1}", "{site: 1}", "{sensorId: 1, at: 1}"},
	"users":   {Users, "{signedUpAt: 1}", "{region: 1}", "{region: 1, userId: 1}"},
}

func TestRunsKeepTheirRateAndAskForWhatWasInserted(t *testing.T) {
	for name, test := range readyMade {
		w := test.workload()
		w.Rate, w.Loaded = 10, 50
		run, err := w.Operations(100 * time.Second)
		require.NoError(t, err)
		ops := slices.Collect(run)
		assert.Equal(t, ops, slices.Collect(run), name)
		assert.InDelta(t, 1000, len(ops), 1, name)
		assert.True(t, slices.IsSortedFunc(ops, func(a, b Operation) int { return int(a.At/time.Millisecond - b.At/time.Millisecond) }))

		present := documents(t, w, w.Loaded)
		for _, op := range ops {
			if op.Kind == Insert {
				present = append(present, op.Document)
				continue
			}
			filter, err := match.Compile(op.Filter, nil)
			require.NoError(t, err)
			require.True(t, slices.ContainsFunc(present, func(doc bson.Raw) bool {
				matches, _ := filter.Matches(doc)
				return matches
			}), op)
			if op.Kind == Update {
				_, err = update.Compile(bson.RawValue{Type: bson.TypeEmbeddedDocument, Value: op.Update}, update.Options{}, nil)
				require.NoError(t, err)
			}
		}
		assert.Equal(t, documents(t, w, len(present)), present, name)
		assert.InDelta(t, w.Mix[0].weight*10, len(present)-w.Loaded, 1, "the weights are percentages")
	}
}

func TestReadyMadeKeysAreAsDocumented(t *testing.T) {
	const n = 10_000
	for name, test := range readyMade {
		docs := documents(t, test.workload(), n)
		queries, err := test.workload().Queries(500, n)
		require.NoError(t, err)
		// measure gives the shares of documents that top all before them and that have
		// the commonest key, and of queries that bound the key's first field.
		measure := func(key string) (rising, commonest, targeted float64) {
			pattern, top, shares := shardkey.MustParse(key), "", map[string]float64{}
			for _, doc := range docs {
				k, err := pattern.AppendKey(nil, doc)
				require.NoError(t, err)
				if string(k) > top {
					top, rising = string(k), rising+1.0/n
				}
				shares[string(k)] += 1.0 / n
				commonest = max(commonest, shares[string(k)])
			}
			for _, op := range queries {
				if !op.Filter.Lookup(pattern.Fields()[0].Path).IsZero() {
					targeted += 1.0 / 500
				}
			}
			return rising, commonest, targeted
		}
		rising, _, _ := measure(test.hotspot)
		assert.Greater(t, rising, 0.99, name)
		_, commonest, _ := measure(test.jumbo)
		assert.Greater(t, commonest, 0.15, name)
		_, _, targeted := measure(`{_id: "hashed"}`)
		assert.Less(t, targeted, 0.25, name)
		rising, commonest, targeted = measure(test.good)
		assert.Less(t, rising+commonest, 0.01, name)
		assert.Greater(t, targeted, 0.85, name)
	}
}

func BenchmarkOrders(b *testing.B) {
	w := Orders()
	for b.Loop() {
		documents(b, w, 1_000_000)
	}
}
