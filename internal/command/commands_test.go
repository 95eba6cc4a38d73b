package command

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// A sample is a command that works on a new rig.
type sample struct{ database, text string }

var samples = []sample{
	{"admin", `{ping: 1}`},
	{"admin", `{isdbgrid: 1}`},
	{"admin", `{buildinfo: 1}`},
	{"admin", `{connectionStatus: 1, showPrivileges: true}`},
	{"admin", `{getLog: "startupWarnings"}`},
	{"admin", `{hostInfo: 1}`},
	{"admin", `{killOp: 1, op: 7}`},
	{"admin", `{configureFailPoint: "failCommand", mode: {times: 1}, data: {failCommands: ["find"], errorCode: 6}}`},
	{"admin", `{endSessions: [{id: UUID("00000000-0000-4000-8000-000000000001")}]}`},
	{"t", `{find: "c", filter: {k: {$in: [1, 15]}}, sort: {k: -1}, projection: {k: 1}, skip: 1, limit: 5, hint: {k: 1}, batchSize: 0}`},
	{"t", `{count: "c", query: {k: {$gt: 3}}, collation: {locale: "simple"}, readConcern: {level: "majority"}}`},
	{"t", `{distinct: "c", key: "k", comment: "why", maxTimeMS: 5}`},
	{"t", `{aggregate: "c", pipeline: [{$match: {k: 1}}, {$group: {_id: "$k", n: {$sum: 1}}}], cursor: {batchSize: 1}}`},
	{"t", `{aggregate: "c", pipeline: [{$collStats: {storageStats: {scale: 2}, count: {}}}], cursor: {}}`},
	{"t", `{aggregate: 1, pipeline: [{$documents: [{a: 1}]}, {$limit: 1}], cursor: {}}`},
	{"admin", `{aggregate: 1, pipeline: [{$shardedDataDistribution: {}}], cursor: {}}`},
	{"t", `{killCursors: "c", cursors: [7]}`},
	{"t", `{insert: "c", documents: [{k: 1}], ordered: false, writeConcern: {w: "majority"}}`},
	{"t", `{update: "c", updates: [{q: {k: 1}, u: {$set: {k: 12}}, upsert: true}], txnNumber: 1, lsid: {id: UUID("00000000-0000-4000-8000-000000000001")}}`},
	{"admin", `{bulkWrite: 1, ops: [{insert: 0, document: {k: 1}}, {delete: 0, filter: {}}], nsInfo: [{ns: "t.c"}], cursor: {batchSize: 1}}`},
	{"t", `{find: "c", min: {k: 1}, max: {k: 12}, hint: {k: 1}, apiVersion: "1"}`},
	{"t", `{delete: "c", deletes: [{q: {}, limit: 0}]}`},
	{"t", `{findAndModify: "c", query: {}, sort: {k: 1}, update: {$inc: {v: 1}}, new: true, fields: {v: 1}}`},
	{"t", `{explain: {find: "c", filter: {k: 1}}, verbosity: "executionStats"}`},
	{"t", `{explain: {aggregate: "c", pipeline: [{$match: {}}], cursor: {}}}`},
	{"t", `{explain: {update: "c", updates: [{q: {}, u: {$set: {v: 1}}}]}}`},
	{"t", `{create: "d", capped: false}`},
	{"t", `{drop: "c"}`},
	{"t", `{dropDatabase: 1}`},
	{"t", `{createIndexes: "c", indexes: [{key: {v: 1}, name: "v", partialFilterExpression: {v: 1}}]}`},
	{"t", `{dropIndexes: "c", index: "*"}`},
	{"t", `{listIndexes: "c", cursor: {}}`},
	{"t", `{listCollections: 1, filter: {name: "c"}}`},
	{"admin", `{listDatabases: 1}`},
	{"t", `{collStats: "c"}`},
	{"t", `{dbStats: 1}`},
	{"t", `{dataSize: "t.c", keyPattern: {k: 1}, min: {k: 1}, max: {k: 12}}`},
	{"admin", `{enableSharding: "u", primaryShard: "shard2"}`},
	{"admin", `{movePrimary: "t", to: "shard2"}`},
	{"admin", `{shardCollection: "t.h", key: {k: "hashed"}, numInitialChunks: 4}`},
	{"admin", `{refineCollectionShardKey: "t.c", key: {k: 1}}`},
	{"admin", `{reshardCollection: "t.c", key: {_id: 1}, numInitialChunks: 2, zones: []}`},
	{"admin", `{split: "t.c", bounds: [{k: MinKey}, {k: 10}]}`},
	{"admin", `{mergeChunks: "t.c", bounds: [{k: MinKey}, {k: 10}]}`},
	{"admin", `{moveChunk: "t.c", find: {k: 1}, to: "shard2"}`},
	{"admin", `{moveRange: "t.c", min: {k: 12}, toShard: "shard2"}`},
	{"admin", `{clearJumboFlag: "t.c", find: {k: 1}}`},
	{"admin", `{listShards: 1}`},
	{"admin", `{addShard: "extra/db.example:27018"}`},
	{"admin", `{removeShard: "shard1"}`},
	{"admin", `{addShardToZone: "shard1", zone: "z"}`},
	{"admin", `{removeShardFromZone: "shard1", zone: "z"}`},
	{"admin", `{updateZoneKeyRange: "t.c", min: {k: 1}, max: {k: 2}, zone: null}`},
	{"admin", `{balancerStart: 1}`},
	{"admin", `{balancerStop: 1}`},
	{"admin", `{balancerStatus: 1}`},
	{"admin", `{balancerCollectionStatus: "t.c"}`},
	{"admin", `{configureCollectionBalancing: "t.c", chunkSize: 2, enableAutoMerger: false}`},
	{"admin", `{flushRouterConfig: "t"}`},
	{"config", `{find: "chunks", sort: {min: 1}}`},
	{"config", `{count: "changelog"}`},
	{"config", `{update: "settings", updates: [{q: {_id: "balancer"}, u: {$set: {stopped: false}}, upsert: true}]}`},
	{"config", `{update: "collections", updates: [{q: {_id: "t.c"}, u: {$set: {noBalance: true}}}]}`},
}

func TestAnUnknownFieldIsRefusedBeforeAnythingIsDone(t *testing.T) {
	for _, s := range samples {
		r := newRig(t)
		before := fmt.Sprint(r.cluster.Status(), r.cluster.Events())
		assert.Contains(t, r.refused(s.database, strings.TrimSuffix(s.text, "}")+`, surprise: false}`, 115), "surprise")
		assert.Equal(t, before, fmt.Sprint(r.cluster.Status(), r.cluster.Events()), s.text)
		r.ok(s.database, s.text)
	}
}

func TestAFieldOfAnyTypeGetsAnAnswer(t *testing.T) {
	odd, err := rawbson.ParseShell(`{a: null, b: -1, c: "", d: {}, e: [], f: [1], g: [{}], h: true, i: 1e300, j: NaN, k: NumberDecimal("1"), l: {$x: 1}}`)
	require.NoError(t, err)
	for _, s := range samples {
		r, body := newRig(t), commandBody(t, s.database, s.text)
		for changed := range rawbson.Elements(body) {
			for _, replacement := range rawbson.Elements(odd) {
				var o rawbson.Object
				for name, v := range rawbson.Elements(body) {
					if string(name) == string(changed) {
						v = replacement
					}
					o = o.Value(string(name), v)
				}
				requireSound(t, r.Run(t.Context(), &Connection{}, &Message{Body: o.Raw()}), o.Raw())
			}
		}
		require.NoError(t, r.cluster.Check())
	}
}

// requireSound fails on a reply that is not BSON, or that tells of a panic.
func requireSound(t testing.TB, reply rawbson.Object, sent bson.Raw) {
	require.NoError(t, reply.Raw().Validate())
	if code, _ := reply.Raw().Lookup("code").Int32OK(); code == 1 {
		t.Fatalf("%s: %s", sent, reply.Raw())
	}
}

func TestWhatIsUnsupportedIsNamed(t *testing.T) {
	r := newRig(t)
	for text, name := range map[string]string{
		`{find: "c", tailable: true}`:                                                  "tailable",
		`{find: "c", limit: 1, limit: 2}`:                                              "limit",
		`{saslStart: 1, mechanism: "SCRAM-SHA-256"}`:                                   "authentication",
		`{aggregate: "c", pipeline: [{$search: {}}], cursor: {}}`:                      "$search",
		`{aggregate: "c", pipeline: [{$collStats: {queryExecStats: {}}}], cursor: {}}`: "queryExecStats",
		`{explain: {insert: "c"}}`:                                                     "insert",
	} {
		assert.Contains(t, r.refused("t", text, 115), name)
	}
	assert.Contains(t, r.refused("t", `{mapReduce: "c"}`, 59), "mapReduce")
	r.refused("admin", `{getParameter: "foo"}`, 72)
	r.refused("t", `{listShards: 1}`, 13)
	r.refused("t", `{find: "c", filter: 1}`, 14)
	r.refused("t", `{insert: "c", documents: []}`, 16)
}

func TestOutagesTakeMongoDBsShapes(t *testing.T) {
	r := newRig(t)
	require.NoError(t, r.cluster.Stop("shard1"))
	r.finds(`[{_id: 1, k: 1}]`, "t", `{find: "c", filter: {k: 1}}`)
	r.ok("admin", `{listShards: 1}`)
	r.refused("t", `{find: "c"}`, 133)
	r.refused("t", `{count: "c"}`, 133)
	r.refused("t", `{collStats: "c"}`, 133)
	r.refused("t", `{find: "c", maxTimeMS: 2000}`, 50)
	r.refused("t", `{find: "c", maxTimeMS: 20000}`, 133)
	r.refused("admin", `{moveChunk: "t.c", find: {k: 1}, to: "shard1"}`, 133)
	r.shows("true", "t", `{find: "c", allowPartialResults: true}`, "cursor", "partialResultsReturned")

	writes := func(text string) string {
		reply := r.ok("t", text)
		outcome := rawbson.Format(reply.Lookup("n"))
		for _, e := range rawbson.Elements(reply.Lookup("writeErrors").Value) {
			outcome += fmt.Sprintf(" %d:%d", e.Document().Lookup("index").Int32(), e.Document().Lookup("code").Int32())
		}
		return outcome
	}
	assert.Equal(t, "10 0:133", writes(`{update: "c", updates: [{q: {}, u: {$set: {v: 1}}, multi: true}]}`))
	assert.Equal(t, "0 0:133", writes(`{insert: "c", documents: [{k: 15}]}`))
	assert.Equal(t, "1 1:133", writes(`{insert: "c", documents: [{k: 1}, {k: 15}, {k: 2}]}`))
	assert.Equal(t, "2 1:133 3:133", writes(`{insert: "c", documents: [{k: 1}, {k: 15}, {k: 2}, {k: 16}], ordered: false}`))

	require.NoError(t, r.cluster.Stop(cluster.ConfigServer, 0, 1))
	r.ok("t", `{find: "c", filter: {k: 1}}`)
	r.ok("admin", `{listShards: 1}`)
	r.ok("config", `{find: "chunks", $readPreference: {mode: "secondaryPreferred"}}`)
	r.refused("config", `{find: "chunks"}`, 133)
	r.refused("admin", `{split: "t.c", middle: {k: 5}}`, 133)
	r.refused("fresh", `{insert: "c", documents: [{}]}`, 133)

	require.NoError(t, r.cluster.Stop(cluster.ConfigServer))
	r.refused("t", `{find: "c", filter: {k: 1}}`, 133)
	r.refused("admin", `{listShards: 1}`, 133)
	assert.Equal(t, "0 0:133", writes(`{insert: "c", documents: [{k: 1}]}`))
}

func TestExplain(t *testing.T) {
	r := newRig(t)
	r.ok("admin", `{moveRange: "t.c", min: {k: 7}, max: {k: 10}, toShard: "shard2"}`)
	const scan = `{explain: {find: "c"}, verbosity: "executionStats"}`
	r.shows("20", "t", scan, "executionStats", "nReturned")
	r.shows("23", "t", scan, "executionStats", "totalDocsExamined")
	r.shows(`{stage: "SHARDING_FILTER", nReturned: 7, chunkSkips: 3, inputStage: {stage: "COLLSCAN", nReturned: 10, docsExamined: 10}}`,
		"t", scan, "executionStats", "executionStages", "shards", "0", "executionStages")
	assert.True(t, r.ok("t", `{explain: {find: "c"}, verbosity: "queryPlanner"}`).Lookup("executionStats").IsZero())
	r.refused("t", `{explain: {find: "c"}, verbosity: "loud"}`, 2)

	for text, stage := range map[string]string{
		`{count: "c"}`:                                                     "RECORD_STORE_FAST_COUNT",
		`{count: "c", query: {k: 1}}`:                                      "COUNT",
		`{distinct: "c", key: "k"}`:                                        "SHARDING_FILTER",
		`{find: "c", sort: {other: 1}}`:                                    "SORT",
		`{delete: "c", deletes: [{q: {}, limit: 0}]}`:                      "DELETE",
		`{update: "c", updates: [{q: {k: 99}, u: {k: 99}, upsert: true}]}`: "UPDATE",
		`{findAndModify: "c", query: {k: 1}, remove: true}`:                "DELETE",
	} {
		r.shows(`"`+stage+`"`, "t", `{explain: `+text+`}`, "executionStats", "executionStages", "shards", "0", "executionStages", "stage")
	}
	r.finds(`[{n: 20}]`, "t", `{aggregate: "c", pipeline: [{$count: "n"}], cursor: {}}`)

	const pipeline = `aggregate: "c", pipeline: [{$match: {k: {$gte: 9}}}, {$limit: 1}], cursor: {}`
	r.shows(`[{$limit: 1}]`, "t", `{`+pipeline+`, explain: true}`, "splitPipeline", "mergerPart")
	r.shows("1", "t", `{explain: {`+pipeline+`}}`, "shards", "shard1", "executionStats", "nReturned")
}

func TestSizes(t *testing.T) {
	r := newRig(t) // each document has 21 bytes
	r.ok("admin", `{moveRange: "t.c", min: {k: 7}, max: {k: 10}, toShard: "shard1"}`)
	r.shows("23", "t", `{collStats: "c"}`, "count")
	r.shows("3", "t", `{collStats: "c"}`, "shards", "shard0", "numOrphanDocs")
	r.shows("483", "t", `{dbStats: 1}`, "dataSize")
	r.shows(`[{name: "t", sizeOnDisk: 483, empty: false, shards: {shard0: 210, shard1: 273}}]`, "admin", `{listDatabases: 1, filter: {name: "t"}}`, "databases")
	r.shows(`{shardName: "shard0", numOrphanedDocs: 3, numOwnedDocuments: 7, ownedSizeBytes: 147, orphanedSizeBytes: 63}`,
		"admin", `{aggregate: 1, pipeline: [{$shardedDataDistribution: {}}], cursor: {}}`, "cursor", "firstBatch", "0", "shards", "0")
	r.shows("420", "admin", `{reshardCollection: "t.c", key: {_id: 1}, numInitialChunks: 2}`, "bytesRewritten")
}

func TestAChosenRouterIsStaleUntilFlushed(t *testing.T) {
	first := newRig(t)
	second := rig{t, NewService(first.cluster.NewRouter())}
	refreshes := func() int {
		profiler := first.cluster.Profile()
		second.finds(`[{_id: 1, k: 1}]`, "t", `{find: "c", filter: {k: 1}}`)
		return profiler.Stop()[0].Route.Refreshes
	}
	refreshes()
	first.ok("admin", `{moveChunk: "t.c", find: {k: 1}, to: "shard1"}`)
	second.ok("admin", `{flushRouterConfig: "other"}`)
	assert.Equal(t, 1, refreshes())
	first.ok("admin", `{moveChunk: "t.c", find: {k: 1}, to: "shard2"}`)
	second.ok("admin", `{flushRouterConfig: 1}`)
	assert.Equal(t, 0, refreshes())
}

func TestTheRouterThatCarriesAChangeLearnsOfIt(t *testing.T) {
	first := newRig(t)
	second := rig{t, NewService(first.cluster.NewRouter())}
	profiler := first.cluster.Profile()
	second.ok("t", `{find: "c", filter: {k: 1}}`)
	second.ok("admin", `{moveChunk: "t.c", find: {k: 1}, to: "shard2"}`)
	second.ok("t", `{find: "c", filter: {k: 1}}`)
	first.ok("t", `{find: "c", filter: {k: 1}}`)
	reads := profiler.Stop()
	assert.Equal(t, 0, reads[1].Route.Refreshes)
	assert.Equal(t, 1, reads[2].Route.Refreshes)
}
