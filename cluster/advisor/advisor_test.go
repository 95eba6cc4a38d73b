package advisor_test

import (
	"context"
	"encoding/json"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/advisor"
	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/shardkey"
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(800) // many short simulations on a small heap would be collected all the time
	m.Run()
}

// small keeps simulations quick: 128 chunks.
const small = 16 << 30

func requestFor(t *testing.T, w workload.Workload, n int) advisor.Request {
	docs, err := w.Documents(n)
	require.NoError(t, err)
	queries, err := w.Queries(300, n)
	require.NoError(t, err)
	return advisor.Request{Data: &workload.Dataset{Docs: docs}, Queries: queries, GrowTo: small}
}

func advise(t *testing.T, r advisor.Request, keys ...string) *advisor.Advice {
	t.Helper()
	for _, key := range keys {
		r.Keys = append(r.Keys, shardkey.MustParse(key))
	}
	advice, err := advisor.Advise(t.Context(), r)
	require.NoError(t, err)
	return advice
}

func candidate(t *testing.T, a *advisor.Advice, key string) *advisor.Candidate {
	t.Helper()
	i := slices.IndexFunc(a.Candidates, func(c *advisor.Candidate) bool { return c.Key.Equal(shardkey.MustParse(key)) })
	require.GreaterOrEqual(t, i, 0, "%s is not among %v", key, keysOf(a))
	return a.Candidates[i]
}

func keysOf(a *advisor.Advice) (keys []string) {
	for _, c := range a.Candidates {
		keys = append(keys, c.Key.String())
	}
	return keys
}

func shell(t *testing.T, text string) bson.Raw {
	doc, err := rawbson.ParseShell(text)
	require.NoError(t, err)
	return doc
}

func dataset(n int, fields func(i int) bson.M) *workload.Dataset {
	data := &workload.Dataset{Docs: make([]bson.Raw, n)}
	for i := range data.Docs {
		data.Docs[i], _ = rawbson.From(fields(i))
	}
	return data
}

func TestReadyMadeWorkloads(t *testing.T) {
	for _, w := range []struct {
		workload.Workload
		hotspot, jumbo, good string
	}{
		{workload.Orders(), `{createdAt: 1}`, `{country: 1}`, `{customerId: 1, createdAt: 1}`},
		{workload.Events(), `{at: 1}`, `{tenant: 1}`, `{tenant: 1, userId: 1}`},
		{workload.Sensors(), `{at: 1}`, `{site: 1}`, `{sensorId: 1, at: 1}`},
		{workload.Users(), `{signedUpAt: 1}`, `{region: 1}`, `{region: 1, userId: 1}`},
	} {
		t.Run(w.Namespace, func(t *testing.T) {
			t.Parallel()
			advice := advise(t, requestFor(t, w.Workload, 5000))
			assert.True(t, candidate(t, advice, w.hotspot).Has(advisor.Hotspot))
			assert.True(t, candidate(t, advice, w.jumbo).Has(advisor.JumboProne))
			assert.Equal(t, "scatters the main queries", candidate(t, advice, `{_id: "hashed"}`).Verdict)
			for _, c := range []*advisor.Candidate{advice.Candidates[0], candidate(t, advice, w.good)} {
				assert.False(t, c.Has(advisor.Hotspot) || c.Has(advisor.JumboProne) || c.Has(advisor.Scatters), "%s: %s", c.Key, c.Verdict)
				assert.True(t, c.Has(advisor.Targets), c.Key.String())
			}
			assert.LessOrEqual(t, len(advice.Candidates), advisor.MaxProposals)
			assert.Equal(t, w.Namespace, advice.Namespace)
		})
	}
}

func TestAdviceIsTheSameOnAnyNumberOfCores(t *testing.T) {
	r := requestFor(t, workload.Orders(), 1000)
	var texts []string
	for _, cores := range []int{1, 8} {
		previous := runtime.GOMAXPROCS(cores)
		text, err := json.Marshal(advise(t, r))
		runtime.GOMAXPROCS(previous)
		require.NoError(t, err)
		texts = append(texts, string(text))
	}
	assert.Equal(t, texts[0], texts[1])
}

func TestProposalsWithoutQueries(t *testing.T) {
	advice := advise(t, advisor.Request{Size: small, Data: dataset(2000, func(i int) bson.M {
		doc := bson.M{"at": bson.DateTime(i), "user": bson.M{"name": string(rune('一' + i*7919%900))}, "tags": bson.A{bson.M{"x": i}}, "same": 1, "a.b": i, "$x": i}
		if i%10 == 0 {
			doc["rare"] = i
		}
		return doc
	})})
	assert.ElementsMatch(t, []string{
		`{_id: "hashed"}`, `{_id: 1}`, `{at: 1}`, `{"user.name": 1}`, `{"user.name": "hashed"}`,
		`{"user.name": 1, at: 1}`, `{"user.name": 1, _id: 1}`, `{"user.name": 1, _id: "hashed"}`,
	}, keysOf(advice))
	assert.Equal(t, `{_id: "hashed"}`, advice.Candidates[0].Key.String(), "chance does not rank keys that all spread evenly")
	assert.Contains(t, advice.Conclusion, "No queries were given")
	assert.True(t, candidate(t, advice, `{_id: 1}`).Has(advisor.Hotspot), "documents without an _id get a rising one")
}

func TestWhatRulesAKeyOutAndWhatNeedsCare(t *testing.T) {
	data := dataset(1000, func(i int) bson.M {
		doc := bson.M{"_id": i, "email": i * 7919 % 1000, "price": float64(i*7919%1000) + 0.5, "tags": "one", "few": i % 3}
		if i%2 == 0 {
			doc["phone"] = i
		}
		if i == 700 {
			doc["tags"] = bson.A{"one", "two"}
		}
		return doc
	})
	r := advisor.Request{Data: data, FiguresOnly: true, Queries: []workload.Operation{
		{Kind: workload.Update, Filter: shell(t, `{email: 1}`), Update: shell(t, `{$set: {email: 2}}`)},
	}}
	want := map[string]advisor.Kind{
		`{tags: 1}`: advisor.HoldsArray, `{emial: 1}`: advisor.NoSuchField, `{email: 1}`: advisor.KeyUpdates, `{price: "hashed"}`: advisor.HashedFloats,
		`{phone: 1}`: advisor.OftenMissing, `{few: 1}`: advisor.FewValues, `{email: 1, _id: 1}`: advisor.UntargetedWrite, `{_id: 1}`: advisor.Hotspot,
	}
	for key, kind := range want {
		c := advise(t, r, key).Candidates[0]
		assert.True(t, c.Has(kind), "%s: %v", key, c.Findings)
		assert.False(t, c.Has(advisor.NoIndex), "the indexes are not known")
		assert.Nil(t, c.Outcome)
	}
	assert.Contains(t, advise(t, r, `{tags: 1}`).Candidates[0].Findings[0].Evidence, "document 701")

	data.Indexes = []workload.Index{{Name: "email_1", Key: shell(t, `{email: 1}`), Unique: true}}
	advice := advise(t, r, `{price: 1}`, `{email: "hashed"}`, `{email: 1}`)
	assert.Equal(t, []string{`{email: "hashed"}`, `{email: 1}`, `{price: 1}`}, keysOf(advice))
	assert.True(t, advice.Candidates[0].Has(advisor.NoIndex))
	assert.False(t, advice.Candidates[1].Has(advisor.NoIndex))
	assert.True(t, advice.Candidates[1].KeyCharacteristics.IsUnique)
	assert.Equal(t, "conflicts with a unique index", advice.Candidates[2].Verdict)
	assert.Equal(t, `{email: 1}`, advise(t, r).Candidates[0].Key.String(), "the index's own key is proposed")
}

func TestOnlyTheCollectionsOwnQueriesCount(t *testing.T) {
	r := advisor.Request{Data: dataset(10, func(i int) bson.M { return bson.M{"k": i} }), FiguresOnly: true, Queries: []workload.Operation{
		{Kind: workload.Find, Namespace: "shop.orders", Filter: shell(t, `{k: 1}`), Weight: 3},
		{Kind: workload.Find, Namespace: "orders", Filter: shell(t, `{}`)},
		{Kind: workload.Find, Namespace: "shop.users", Filter: shell(t, `{}`), Weight: 100},
		{Kind: workload.Find, Filter: shell(t, `{$nonsense: 1}`)},
	}}
	_, err := advisor.Advise(t.Context(), r)
	require.ErrorContains(t, err, "both shop.orders and shop.users")

	r.Namespace = "orders"
	advice := advise(t, r, `{k: 1}`)
	assert.Equal(t, "shop.orders", advice.Namespace)
	assert.Equal(t, 2, advice.Queries)
	assert.InDelta(t, 75, advice.Candidates[0].ReadDistribution.SingleShard, 0)
}

func TestASampleIsCalledOne(t *testing.T) {
	data := dataset(100, func(i int) bson.M { return bson.M{"_id": i} })
	data.Documents, data.Bytes = 1000, 14_000
	advice := advise(t, advisor.Request{Data: data, FiguresOnly: true}, `{_id: 1}`)
	figures := advice.Candidates[0].KeyCharacteristics
	assert.Equal(t, []int64{1000, 1000, 100, 14}, []int64{advice.Documents, figures.NumDocsTotal, figures.NumDocsSampled, figures.AvgDocSizeBytes})
	assert.Contains(t, advice.Notes[0], "sample of 100 documents, not of all 1,000")
}

func TestThePickedSize(t *testing.T) {
	r := requestFor(t, workload.Orders(), 100)
	r.GrowTo, r.Cluster.Shards = 0, 2
	advice := advise(t, r, `{_id: "hashed"}`)
	assert.True(t, advice.SizePicked)
	assert.EqualValues(t, 256<<30, advice.Size)
	assert.InEpsilon(t, advice.Size, advice.Candidates[0].Outcome.Bytes, 1e-6)
}

func TestZonesLeadEveryProposal(t *testing.T) {
	r := requestFor(t, workload.Users(), 1000)
	r.Zones = []workload.Zone{{Name: "EU", Shards: []cluster.ShardID{"shard3"}, Min: bson.M{"region": "EU"}, Max: bson.M{"region": "EV"}}}
	for _, c := range advise(t, r).Candidates {
		assert.Equal(t, shardkey.Field{Path: "region"}, c.Key.Fields()[0])
	}
	assert.True(t, advise(t, r, `{userId: 1}`).Candidates[0].Has(advisor.ZoneConflict))
}

func TestProgressAndCancellation(t *testing.T) {
	r := requestFor(t, workload.Orders(), 200)
	var shares []float64
	r.Progress = func(done, total int64) { shares = append(shares, float64(done)/float64(total)) }
	advise(t, r, `{_id: 1}`, `{nothing: 1}`)
	assert.IsIncreasing(t, shares)
	assert.InDelta(t, 1, shares[len(shares)-1], 0)

	ctx, cancel := context.WithCancel(t.Context())
	r.Progress = func(int64, int64) { cancel() }
	_, err := advisor.Advise(ctx, r)
	assert.ErrorIs(t, err, context.Canceled)
}

func TestRefusals(t *testing.T) {
	data := dataset(2, func(i int) bson.M { return bson.M{"_id": i} })
	for message, r := range map[string]advisor.Request{
		"no documents":       {},
		"document 2":         {Data: &workload.Dataset{Docs: []bson.Raw{data.Docs[0], {1, 2}}}},
		"cannot stand for":   {Data: data, Size: 10},
		"shardkey.Parse":     {Data: data, Keys: []shardkey.Pattern{{}}},
		"that of document 1": {Data: dataset(2, func(i int) bson.M { return bson.M{"_id": 1, "k": i} })},
		"cannot grow to":     {Data: data, Size: 2 << 20, GrowTo: 1 << 20},
		"cannot order by":    {Data: data, OrderBy: "at"},
		"deleted by age":     {Data: data, Keep: time.Hour},
		"no valid key":       {Data: &workload.Dataset{Docs: data.Docs, Indexes: []workload.Index{{Name: "x"}}}},
	} {
		_, err := advisor.Advise(t.Context(), r)
		assert.ErrorContains(t, err, message)
	}
}

func TestAHotspotIsPutDownToItsCause(t *testing.T) {
	w := workload.New(workload.Field("at", workload.Counter(0)), workload.Field("level", workload.Hot("info", 0.9, workload.Choice("warn", "error"))))
	docs, err := w.Documents(2000)
	require.NoError(t, err)
	a := advise(t, advisor.Request{Data: &workload.Dataset{Docs: docs}, Size: small}, `{at: 1}`, `{level: 1}`)

	assert.Contains(t, candidate(t, a, `{at: 1}`).Findings[0].Evidence, "follows the order of insertion")
	evidence := candidate(t, a, `{level: 1}`).Findings[0].Evidence
	assert.Contains(t, evidence, `of the documents have {level: "info"}`)
	assert.NotContains(t, evidence, "order of insertion")
}

func TestAKeyThatWasNeverSpreadIsNotCalledGood(t *testing.T) {
	r := requestFor(t, workload.Orders(), 2000)
	r.GrowTo = 5 << 20
	c := advise(t, r, `{customerId: 1, createdAt: 1}`).Candidates[0]
	assert.Equal(t, advisor.NeedsCare, c.Grade)
	assert.True(t, c.Has(advisor.Untried))
}
