package command

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/deployment"
)

func TestViews(t *testing.T) {
	r := newRig(t)
	r.finds(`[{what: "shardCollection.start"}, {what: "shardCollection.end"}, {what: "split"}, `+
		`{what: "moveChunk.start"}, {what: "moveChunk.to"}, {what: "moveChunk.commit"}, {what: "moveChunk.from"}]`,
		"config", `{find: "changelog", filter: {ns: "t.c"}, projection: {_id: 0, what: 1}}`)
	r.shows(`["shard0", "shard1"]`, "config", `{distinct: "chunks", key: "shard"}`, "values")
	r.finds(`[{mongoVersion: "8.0.23"}]`, "config", `{find: "mongos", projection: {_id: 0, mongoVersion: 1}}`)
	r.finds(`[]`, "admin", `{aggregate: "atlascli", pipeline: [], cursor: {}}`)
	for _, name := range deployment.ConfigCollections {
		r.ok("config", `{find: "`+name+`"}`)
	}
	assert.Contains(t, r.refused("config", `{find: "rangeDeletions"}`, 115), "rangeDeletions")

	r.ok("admin", `{balancerStart: 1}`)
	require.NoError(t, r.cluster.Stop("shard2"))
	r.cluster.Advance(time.Hour)
	r.shows("5", "config", `{count: "actionlog", query: {"details.errorOccurred": true}, limit: 5}`, "n") // as sh.status() asks
}

func TestWritesToSettings(t *testing.T) {
	r := newRig(t)
	set := func(id, fields string) string {
		return `{update: "settings", updates: [{q: {_id: "` + id + `"}, u: {$set: ` + fields + `}, upsert: true}]}`
	}
	replace := func(fields string) string {
		return `{update: "settings", updates: [{q: {_id: "balancer"}, u: ` + fields + `}]}`
	}
	refused := func(text string, code int32) string {
		failure := r.ok("config", text).Lookup("writeErrors", "0").Document()
		assert.Equal(t, code, failure.Lookup("code").Int32(), text)
		return failure.Lookup("errmsg").StringValue()
	}
	for _, step := range []struct {
		text string
		want cluster.Settings
	}{
		{set("balancer", `{stopped: false}`), cluster.Settings{ChunkSize: 128 << 20}}, // the mode is still off
		{replace(`{stopped: true}`), cluster.Settings{ChunkSize: 128 << 20}},
		{replace(`{stopped: true}`), cluster.Settings{ChunkSize: 128 << 20}},
		{replace(`{mode: "off"}`), cluster.Settings{ChunkSize: 128 << 20}},
		{set("balancer", `{stopped: false, mode: "full"}`), cluster.Settings{ChunkSize: 128 << 20, Balancer: true}},
		{set("balancer", `{mode: "off"}`), cluster.Settings{ChunkSize: 128 << 20}},
		{`{insert: "settings", documents: [{_id: "chunksize", value: 8}]}`, cluster.Settings{ChunkSize: 8 << 20}},
		{set("chunksize", `{value: 0.5}`), cluster.Settings{ChunkSize: 512 << 10}},
		{set("automerge", `{enabled: true}`), cluster.Settings{ChunkSize: 512 << 10, AutoMerge: true}},
		{`{delete: "settings", deletes: [{q: {}, limit: 0}]}`, cluster.Settings{ChunkSize: 128 << 20, Balancer: true, AutoMerge: true}},
	} {
		r.ok("config", step.text)
		assert.Equal(t, step.want, r.cluster.Settings(), step.text)
	}

	before := r.cluster.Settings()
	assert.Contains(t, refused(set("balancer", `{stopped: true, window: "nights"}`), 121), "window")
	assert.Contains(t, refused(set("other", `{enabled: true}`), 121), "other")
	refused(set("chunksize", `{value: 1025}`), 121)
	refused(set("chunksize", `{value: 0}`), 121)
	refused(`{update: "collections", updates: [{q: {}, u: {$set: {key: {j: 1}}}}]}`, 115)
	refused(`{delete: "chunks", deletes: [{q: {}, limit: 0}]}`, 115)
	r.refused("config", `{dropDatabase: 1}`, 115)
	assert.Equal(t, before, r.cluster.Settings())
}
