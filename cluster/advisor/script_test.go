package advisor_test

import (
	"math"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/advisor"
	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/shardkey"
)

// internal/checks/advice runs such scripts in mongosh, on MongoDB.

func scriptOf(t *testing.T, p advisor.Plan) string {
	t.Helper()
	script, err := p.Script()
	require.NoError(t, err)
	return script
}

func TestScriptKeepsTypes(t *testing.T) {
	for want, value := range map[string]any{
		`7`: int32(7), `Long("9007199254740993")`: int64(1<<53 + 1), `Double(2)`: 2.0, `Double(-Infinity)`: math.Inf(-1), `null`: nil,
		`new Date("1970-01-01T00:00:00.001Z")`: bson.DateTime(1), `new Date(-70368744177664)`: bson.DateTime(-1 << 46),
		`ObjectId("010000000000000000000000")`: bson.ObjectID{1}, `BinData(0, "AP8=")`: bson.Binary{Data: []byte{0, 255}},
		`"\"\\\u000a\u2028\ud83d\ude00"`: "\"\\\n\u2028😀",
		`{ "a": [MinKey(), true] }`:      bson.M{"a": bson.A{bson.MinKey{}, true}},
		`new Map([["b", 1], ["0", 2]])`:  bson.D{{Key: "b", Value: 1}, {Key: "0", Value: 2}},
		`new Map([["__proto__", 1]])`:    bson.M{"__proto__": 1},
	} {
		script := scriptOf(t, advisor.Plan{Namespace: "a.b", Key: shardkey.MustParse(`{k: 1}`), Presplits: []workload.Presplit{{At: bson.M{"k": value}}}})
		assert.Contains(t, script, `middle: { "k": `+want+` } });`)
	}
}

func TestUsersTextStaysInsideStrings(t *testing.T) {
	const hostile = "x\"'`\\\n\u2028*/);quit(3);//"
	key, err := shardkey.FromDocument(bson.D{{Key: hostile, Value: 1}})
	require.NoError(t, err)
	script := scriptOf(t, advisor.Plan{Namespace: "a." + hostile, Key: key, Zones: []workload.Zone{
		{Name: hostile, Shards: []cluster.ShardID{"shard2"}, Min: bson.M{hostile: hostile}, Max: bson.M{hostile: bson.MaxKey{}}},
	}})
	assert.Equal(t, 8, strings.Count(script, "quit"))
	assert.NotContains(t, regexp.MustCompile(`"(\\.|[^"\\\n])*"`).ReplaceAllString(script, ""), "quit")
	assert.Regexp(t, `^[ -~\n]*$`, script)
	assert.Contains(t, script, "addShardToZone: shards[2]")
}

func TestPlanIsWhatWasSimulated(t *testing.T) {
	r := advisor.Request{Namespace: "a.b", Size: small, Presplit: true, Data: dataset(400, func(i int) bson.M { return bson.M{"k": i * 7919 % 400} })}
	advice := advise(t, r, `{k: 1}`, `{k: "hashed"}`)
	ranged := candidate(t, advice, `{k: 1}`)
	assert.Len(t, ranged.Outcome.History.Intervals[0].Table.Shards(), 4)
	script := scriptOf(t, advice.Plan(ranged))
	assert.Equal(t, 3, strings.Count(script, "split: ns"))
	assert.Contains(t, script, `bounds: [{ "k": MinKey() }, { "k": 100 }], to: shards[0]`)
	assert.Contains(t, script, `bounds: [{ "k": 100 }, { "k": 200 }], to: shards[1]`)
	assert.Contains(t, script, `bounds: [{ "k": 300 }, { "k": MaxKey() }], to: shards[3]`)
	assert.Empty(t, advice.Plan(candidate(t, advice, `{k: "hashed"}`)).Presplits)
}

func TestScriptSetsTheChunkSizeOfOneCollectionOnly(t *testing.T) {
	plan := advisor.Plan{Namespace: "a.b", Key: shardkey.MustParse(`{k: 1}`)}
	assert.NotContains(t, scriptOf(t, plan), "chunkSize")
	plan.Cluster.ChunkSize = 2 << 20
	assert.Contains(t, scriptOf(t, plan), "\nadmin.runCommand({ configureCollectionBalancing: ns, chunkSize: 2 });")
	plan.Cluster.Version = cluster.MongoDB50
	assert.NotContains(t, scriptOf(t, plan), "configureCollectionBalancing")
}

func TestScriptRefusesWhatCouldNotRun(t *testing.T) {
	key := shardkey.MustParse(`{k: 1}`)
	for message, plan := range map[string]advisor.Plan{
		"is not both": {Namespace: "orders", Key: key},
		"empty":       {Namespace: "a.b"},
		"pre-split 1": {Namespace: "a.b", Key: key, Presplits: []workload.Presplit{{At: bson.M{"k": 1}, To: "shard9"}}},
		"symbol":      {Namespace: "a.b", Key: key, Presplits: []workload.Presplit{{At: bson.M{"k": bson.Symbol("s")}}}},
	} {
		_, err := plan.Script()
		assert.ErrorContains(t, err, message)
	}
}
