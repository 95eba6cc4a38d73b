package audit_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/audit"
	"github.com/shardarium/shardarium/cluster/clusterfile"
	"github.com/shardarium/shardarium/cluster/clustertest"
	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/internal/rawbson"
)

const rules = `
shards: 3
collections:
  t*.c: '{k: 1, n: 1}'
  t*.h: '{k: "hashed"}'
`

type rig struct {
	*audit.Audit
	t       *testing.T
	cluster *cluster.Cluster
	client  *mongo.Client
}

func newRig(t *testing.T, file string, topology cluster.Options, o audit.Options) rig {
	var err error
	o.File, err = clusterfile.Parse([]byte(file))
	require.NoError(t, err)
	c, err := o.File.NewCluster(topology)
	require.NoError(t, err)
	a, err := audit.Start(c, o)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, c.Check()) })
	return rig{a, t, c, clustertest.Connect(t, c.Router())}
}

func (r rig) doc(text string) bson.Raw {
	doc, err := rawbson.ParseShell(text)
	require.NoError(r.t, err, text)
	return doc
}

func (r rig) run(ctx context.Context, command string) error {
	return r.client.Database("t").RunCommand(ctx, r.doc(command)).Err()
}

func (r rig) must(commands ...string) {
	for _, command := range commands {
		require.NoError(r.t, r.run(r.t.Context(), command), command)
	}
}

func kindsOf(r *audit.Report) (kinds []audit.Kind) {
	for _, f := range r.Findings {
		kinds = append(kinds, f.Kind)
	}
	return kinds
}

const seeded = `{insert: "c", documents: [{_id: 1, k: 1, n: 1, x: 1}]}`

func TestWhatIsBlamedOnShardingSucceedsUnsharded(t *testing.T) {
	const v8, v7, v5 = cluster.MongoDB80, cluster.MongoDB70, cluster.MongoDB50
	for _, c := range []struct {
		version cluster.Version
		kind    audit.Kind
		command string
	}{
		{v8, audit.CannotShard, `{create: "h", capped: true, size: 4096}`},
		{v8, audit.UniqueIndex, `{createIndexes: "c", indexes: [{key: {x: 1}, name: "x", unique: true}]}`},
		{v8, audit.UniqueIndex, `{createIndexes: "h", indexes: [{key: {y: 1}, name: "y"}, {key: {x: 1}, name: "x", unique: true}]}`},
		{v8, audit.WriteWithoutKey, `{update: "c", updates: [{q: {x: 2}, u: {$set: {y: 1}}, upsert: true, multi: true}]}`},
		{v7, audit.WriteWithoutKey, `{update: "c", updates: [{q: {x: 2}, u: {$set: {y: 1}}, upsert: true}]}`},
		{v7, audit.WriteWithoutKey, `{update: "c", updates: [{q: {x: 1}, u: {$set: {y: 1}}}]}`}, // passes on one chunk
		{v7, audit.WriteWithoutKey, `{delete: "h", deletes: [{q: {x: 1}, limit: 1}]}`},          // the collection is missing
		{v7, audit.WriteWithoutKey, `{findAndModify: "c", query: {_id: 1}, update: {$set: {y: 1}}}`},
		{v5, audit.WriteWithoutKey, `{delete: "c", deletes: [{q: {k: 1}, limit: 1}]}`},
		{v8, audit.KeyChange, `{update: "c", updates: [{q: {k: 1, n: 1}, u: {$set: {k: 2}}, multi: true}]}`},
		{v8, audit.KeyChange, `{update: "c", updates: [{q: {k: 1, n: 1}, u: {$set: {k: 2}}}]}`}, // not retryable
		{v8, audit.BadKeyValue, `{insert: "c", documents: [{k: [1, 2]}]}`},
		{v8, audit.NeedsUnsharded, `{aggregate: "u", pipeline: [{$out: "c"}], cursor: {}}`},
		{v5, audit.NeedsUnsharded, `{aggregate: "u", pipeline: [{$lookup: {from: "h", localField: "a", foreignField: "k", as: "b"}}], cursor: {}}`},
	} {
		t.Run(fmt.Sprint(c.version, " ", c.kind), func(t *testing.T) {
			plain := newRig(t, "shards: 1", cluster.Options{Version: c.version}, audit.Options{})
			plain.must(seeded, c.command)
			assert.Empty(t, plain.Report().Findings)

			r := newRig(t, rules, cluster.Options{Version: c.version}, audit.Options{})
			r.must(seeded)
			err := r.run(t.Context(), c.command)
			report := r.Report()
			require.Equal(t, []audit.Kind{c.kind}, kindsOf(report), c.command)
			assert.EqualValues(t, 1, report.Shapes[0].Failed)
			if err != nil {
				assert.Contains(t, mongo.ErrorCodes(err), report.Findings[0].Code)
			}
		})
	}
}

func TestAKeyChangeInABatchFailsThoughBothValuesLieTogether(t *testing.T) {
	r := newRig(t, rules, cluster.Options{}, audit.Options{})
	r.must(seeded)
	change := mongo.NewUpdateOneModel().SetFilter(r.doc(`{k: 1, n: 1}`)).SetUpdate(r.doc(`{$inc: {k: 1}}`))
	_, err := r.client.Database("t").Collection("c").BulkWrite(t.Context(), []mongo.WriteModel{change, change})
	require.NoError(t, err)
	assert.Equal(t, []audit.Kind{audit.KeyChange}, kindsOf(r.Report()))
}

func TestAnApplicationsOwnErrorsAreNotBlamedOnSharding(t *testing.T) {
	r := newRig(t, rules, cluster.Options{}, audit.Options{})
	r.must(seeded)
	for _, command := range []string{
		seeded,
		`{find: "c", filter: {$or: [1]}}`,
		`{aggregate: "c", pipeline: [{$match: 1}, {$lookup: 2}, {}], cursor: {}}`,
		`{aggregate: "u", pipeline: [{$lookup: {from: "c", let: 1, pipeline: [3]}}, {$facet: 1}], cursor: {}}`,
		`{update: "c", updates: [{q: {k: 1, n: 1}, u: {$set: {_id: 2}}}]}`,
		`{createIndexes: "c", indexes: [{key: {x: "nothing"}, name: "x"}]}`,
	} {
		err := r.run(t.Context(), command)
		require.Error(t, err, command)
		assert.NotContains(t, err.Error(), "a fault in Shardarium")
	}
	assert.Empty(t, r.Report().Unaccepted(audit.Risky))
}

var judged = []struct {
	command string
	route   audit.Route
	kinds   []audit.Kind
}{
	{`{find: "c", filter: {n: 1, k: 1}}`, audit.SingleShard, nil},
	{`{find: "c", filter: {k: 1}}`, audit.MultiShard, nil},
	{`{find: "c", filter: {k: {$gt: 1}}, limit: 1}`, audit.MultiShard, nil},
	{`{find: "c", filter: {n: 1}}`, audit.ScatterGather, []audit.Kind{audit.Scatter}},
	{`{find: "c", filter: {k: 1}, skip: 5}`, audit.MultiShard, []audit.Kind{audit.UnsortedPage}},
	{`{find: "c", filter: {k: 1}, skip: 5, sort: {n: 1}}`, audit.MultiShard, nil},
	{`{find: "h", filter: {k: 1}, skip: 5}`, audit.SingleShard, nil},
	{`{find: "h", filter: {k: {$in: [1]}}}`, audit.SingleShard, nil},
	{`{find: "h", filter: {k: {$in: [1, 2]}}}`, audit.MultiShard, nil},
	{`{find: "h", filter: {k: {$gt: 1}}}`, audit.ScatterGather, []audit.Kind{audit.Scatter}},
	{`{find: "h", filter: {k: "a"}, collation: {locale: "en", strength: 2}}`, audit.ScatterGather, []audit.Kind{audit.Scatter}},
	{`{find: "u", filter: {x: 1}, skip: 5}`, audit.Unsharded, nil},
	{`{count: "h", query: {k: 1}}`, audit.SingleShard, nil},
	{`{delete: "h", deletes: [{q: {_id: 1}, limit: 1}]}`, audit.ScatterGather, []audit.Kind{audit.Scatter}},
	{`{findAndModify: "h", query: {k: 1}, remove: true}`, audit.SingleShard, nil},
	{`{update: "h", updates: [{q: {_id: 1}, u: {$set: {k: 1}}, upsert: true}]}`, audit.ScatterGather, []audit.Kind{audit.DuplicateID, audit.Scatter}},
	{`{aggregate: "c", pipeline: [{$match: {k: 1}}, {$limit: 5}, {$count: "n"}], cursor: {}}`, audit.MultiShard, nil},
	{`{aggregate: "c", pipeline: [{$match: {k: 1}}, {$group: {_id: 1, a: {$last: "$n"}}}], cursor: {}}`, audit.MultiShard, []audit.Kind{audit.UnsortedPage}},
	{`{aggregate: "u", pipeline: [{$lookup: {from: "h", localField: "a", foreignField: "k", as: "b"}}], cursor: {}}`, audit.Unsharded, nil},
	{`{aggregate: "u", pipeline: [{$lookup: {from: "h", let: {a: "$a"}, pipeline: [{$match: {$expr: {$eq: ["$k", "$$a"]}}}], as: "b"}}], cursor: {}}`, audit.Unsharded, nil},
	{`{aggregate: "u", pipeline: [{$facet: {f: [{$lookup: {from: "h", localField: "a", foreignField: "x", as: "b"}}]}}], cursor: {}}`, audit.Unsharded, []audit.Kind{audit.JoinAcrossShards}},
	{`{aggregate: "u", pipeline: [{$unionWith: "h"}], cursor: {}}`, audit.Unsharded, []audit.Kind{audit.JoinAcrossShards}},
}

func TestOperationsAreJudgedByTheKeyAndNotByTheData(t *testing.T) {
	r := newRig(t, rules, cluster.Options{}, audit.Options{})
	r.must(seeded)
	for _, c := range judged {
		r.Reset()
		r.must(c.command)
		report := r.Report()
		require.Len(t, report.Shapes, 1, c.command)
		assert.Equal(t, c.route, report.Shapes[0].Route, c.command)
		assert.Equal(t, c.kinds, kindsOf(report), c.command)
	}
}

func TestTheCureOfAScatterFitsItsFilter(t *testing.T) {
	r := newRig(t, rules+`  t*.i: '{_id: "hashed"}'`, cluster.Options{}, audit.Options{})
	for command, cure := range map[string]string{
		`{find: "h", filter: {}}`:                                  "meant to reach every document",
		`{find: "h", filter: {x: 1}}`:                              "Add an equality on k",
		`{find: "h", filter: {k: {$gt: 1}}}`:                       "a key that does not hash it",
		`{find: "h", filter: {$or: [{k: 1}, {x: 1}]}}`:             "every branch",
		`{find: "c", filter: {k: {$exists: true}}}`:                "Narrow k",
		`{find: "i", filter: {x: 1}}`:                              "shard on a field that it filters on",
		`{find: "h", filter: {k: "a"}, collation: {locale: "en"}}`: "simple",
	} {
		r.Reset()
		r.must(command)
		require.Len(t, r.Report().Findings, 1, command)
		assert.Contains(t, r.Report().Findings[0].Cure, cure, command)
	}
}

func TestSavedOperationsGiveTheSameReport(t *testing.T) {
	var saved bytes.Buffer
	r := newRig(t, rules, cluster.Options{}, audit.Options{Save: &saved})
	r.must(seeded)
	for _, c := range judged {
		r.must(c.command)
	}
	log, err := workload.ReadQueries(t.Context(), &saved)
	require.NoError(t, err)
	live, replayed := r.Report(), newRig(t, rules, cluster.Options{}, audit.Options{}).Replay(log)
	assert.Equal(t, live.Shapes, replayed.Shapes)
	assert.Equal(t, kindsOf(live), kindsOf(replayed))
}

func TestARepeatedIDIsFoundWhetherOrNotItIsRefused(t *testing.T) {
	refused := map[bool]int{}
	for k := range 12 {
		r := newRig(t, rules, cluster.Options{}, audit.Options{})
		r.must(`{insert: "h", documents: [{_id: 1, k: -1}]}`)
		refused[r.run(t.Context(), fmt.Sprintf(`{insert: "h", documents: [{_id: 1, k: %d}]}`, k)) != nil]++
		assert.Equal(t, []audit.Kind{audit.DuplicateID}, kindsOf(r.Report()))
	}
	assert.Len(t, refused, 2)
}

func TestATransactionUnderTwoKeyValuesSpansShards(t *testing.T) {
	r := newRig(t, rules, cluster.Options{}, audit.Options{})
	session, err := r.client.StartSession()
	require.NoError(t, err)
	defer session.EndSession(t.Context())
	transact := func(commands ...string) {
		require.NoError(t, session.StartTransaction())
		for _, command := range commands {
			require.NoError(t, r.run(mongo.NewSessionContext(t.Context(), session), command))
		}
		require.NoError(t, session.CommitTransaction(t.Context()))
	}
	const change = `{update: "c", updates: [{q: {k: %d, n: 1}, u: {$inc: {x: 1}}}]}`
	transact(seeded, fmt.Sprintf(change, 1)) // it creates the collection
	assert.Empty(t, r.Report().Findings)
	transact(fmt.Sprintf(change, 1), fmt.Sprintf(change, 2))
	transact(fmt.Sprintf(change, 1), `{insert: "h", documents: [{k: 1}]}`)

	report := r.Report()
	assert.Equal(t, audit.Transactions{SingleShard: 1, MultiShard: 2}, report.Transactions)
	require.Len(t, report.Findings, 2)
	assert.Equal(t, "update c {k: ?, n: ?}", report.Findings[0].Shape)
	assert.Equal(t, "update c {k: ?, n: ?}; insert h", report.Findings[1].Shape)
}

func TestShapesCarryNoValuesAndNoOrderOfFields(t *testing.T) {
	r := newRig(t, rules, cluster.Options{}, audit.Options{})
	r.must(
		`{find: "h", filter: {b: "secret", a: {$in: ["secret"]}, $or: [{x: 1}]}, comment: "report"}`,
		`{find: "h", filter: {$or: [{x: 2}, {x: 3}], a: {$in: [1, 2]}, b: 5}}`,
	)
	report := r.Report()
	assert.Equal(t, []audit.Shape{{
		Namespace: "t.h", Command: "find", Shape: "{$or: [{x: ?}], a: {$in: ?}, b: ?}", Key: `{k: "hashed"}`, Count: 2, Route: audit.ScatterGather,
	}}, report.Shapes)
	assert.Contains(t, report.Findings[0].Example, "secret")
	assert.Equal(t, []string{"report"}, report.Findings[0].Comments)
	assert.Equal(t, []string{"t*.c"}, report.UnusedRules)
	report.Findings[0].Example = ""
	assert.NotContains(t, fmt.Sprintf("%#v", *report), "secret")
}

func TestWhatIsNotSupportedIsCountedOnce(t *testing.T) {
	r := newRig(t, rules, cluster.Options{}, audit.Options{})
	for _, command := range []string{
		`{mapReduce: "c"}`, `{find: "c", filter: {$where: "true"}}`, `{delete: "c", deletes: [{q: {$where: "true"}, limit: 0}]}`,
	} {
		require.Error(t, r.run(t.Context(), command))
	}
	refused := r.Report().Refused
	require.Len(t, refused, 2)
	assert.Contains(t, refused[0].Feature, "$where")
	assert.EqualValues(t, 2, refused[0].Count)
	assert.Contains(t, refused[1].Feature, "mapReduce")
}

func TestAnAcceptedShapeHoldsInAnyDatabaseOfTheWildcard(t *testing.T) {
	first := newRig(t, rules, cluster.Options{}, audit.Options{})
	first.must(`{find: "h", filter: {x: 1}}`)
	var list bytes.Buffer
	require.NoError(t, first.Report().WriteAccepted(&list))
	require.Equal(t, "t*.h find {x: ?}\n", list.String())

	path := filepath.Join(t.TempDir(), "accepted.txt")
	require.NoError(t, os.WriteFile(path, []byte("\ufeff# Why\r\n t*.h  find {x: ?} # a report\r\n"), 0o600))
	accepted, err := audit.ReadAccepted(path)
	require.NoError(t, err)
	r := newRig(t, rules, cluster.Options{}, audit.Options{Accepted: accepted})
	for _, field := range []string{"x", "x", "k", "y"} {
		_, err := r.cluster.Collection("t2.h").Find(bson.M{field: 1})
		require.NoError(t, err)
	}
	assert.InDelta(t, 0.25, r.Report().NewScatter(), 0)
	assert.Len(t, r.Report().Unaccepted(audit.Slower), 1)
}

func TestMemoryFollowsShapes(t *testing.T) {
	r := newRig(t, rules, cluster.Options{}, audit.Options{})
	heapAfter := func(from, to int) int64 {
		for i := from; i < to; i++ {
			handle := r.cluster.Collection(fmt.Sprintf("t%d.h", i)).With(cluster.CallOptions{Comment: fmt.Sprint(i)})
			_, err := handle.Find(bson.M{"x": i})
			require.NoError(t, err)
		}
		runtime.GC()
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	const operations = 20_000
	before := heapAfter(0, 100)
	assert.Less(t, heapAfter(100, operations)-before, int64(4*operations), "under 4 bytes an operation")
	report := r.Report()
	assert.Len(t, report.Shapes, 11)
	assert.Equal(t, "t*.h", report.Shapes[1].Wildcard)
	require.Len(t, report.Findings, 1)
	assert.Equal(t, "t*.h", report.Findings[0].Namespace)
	assert.EqualValues(t, operations, report.Findings[0].Count)
}

func TestStirringSpreadsTheDataAndLosesNoneOfIt(t *testing.T) {
	stir := func(version cluster.Version, seed uint64) *audit.Stir {
		r := newRig(t, rules, cluster.Options{Version: version, Seed: seed}, audit.Options{Stir: true})
		c := r.client.Database("t").Collection("c")
		const documents = 30
		for i := range documents {
			r.must(fmt.Sprintf(`{insert: "c", documents: [{_id: %d, k: %d, n: 1}]}`, i, i))
		}
		cursor, err := c.Find(t.Context(), bson.M{}, options.Find().SetBatchSize(2).SetSort(bson.M{"k": 1}))
		require.NoError(t, err)
		read := 0
		for ; cursor.Next(t.Context()); read++ {
			require.EqualValues(t, read, cursor.Current.Lookup("k").AsInt64())
		}
		require.NoError(t, cursor.Err())
		assert.Equal(t, documents, read)
		updated, err := c.UpdateMany(t.Context(), bson.M{}, bson.M{"$set": bson.M{"x": 1}})
		require.NoError(t, err)
		assert.EqualValues(t, documents, updated.ModifiedCount)
		estimate, err := c.EstimatedDocumentCount(t.Context())
		require.NoError(t, err)
		assert.EqualValues(t, documents, estimate)
		assert.Greater(t, len(r.cluster.Collection("t.c").Table().Shards()), 1)
		return r.Report().Stir
	}
	for _, version := range []cluster.Version{cluster.MongoDB80, cluster.MongoDB50} {
		for seed := range uint64(5) {
			assert.Equal(t, stir(version, seed), stir(version, seed))
		}
	}
	assert.NotEqual(t, stir(cluster.MongoDB70, 1).Latest, stir(cluster.MongoDB70, 2).Latest)
}

func TestClientsSteerTheSimulation(t *testing.T) {
	r := newRig(t, rules, cluster.Options{}, audit.Options{})
	admin := func(command string) (bson.Raw, error) {
		return r.client.Database("admin").RunCommand(t.Context(), r.doc(command)).Raw()
	}
	must := func(command string) bson.Raw {
		reply, err := admin(command)
		require.NoError(t, err, command)
		return reply
	}
	members := func() string {
		set, err := r.cluster.ReplicaSet("shard1")
		require.NoError(t, err)
		return set.String()
	}
	start := r.cluster.Now()
	must(`{shardariumAdvance: 1.5}`)
	assert.InDelta(t, 1.5, r.cluster.Now().Sub(start).Seconds(), 0)
	must(`{shardariumStop: "shard1", primary: true}`)
	assert.Equal(t, "2 of 3 members up, no primary", members())
	must(`{shardariumSettle: 1}`)
	must(`{shardariumStart: "shard1", member: 0}`)
	assert.Equal(t, "3 of 3 members up, member 1 is primary", members())

	r.must(`{find: "h", filter: {x: 1}}`)
	assert.Equal(t, "scatter-gather", must(`{shardariumAudit: 1, reset: true}`).Lookup("shapes", "0", "route").StringValue())
	assert.Zero(t, must(`{shardariumAudit: 1}`).Lookup("operations", "total").AsInt64())
	for _, command := range []string{`{shardariumAdvance: -1}`, `{shardariumAdvance: "1h"}`, `{shardariumStop: "shard9"}`, `{shardariumStop: "shard1", member: 3}`} {
		_, err := admin(command)
		assert.Error(t, err, command)
	}
}
