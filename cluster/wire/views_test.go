package wire

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shardarium/shardarium/cluster"
)

func TestViews(t *testing.T) {
	r := newRig(t)
	r.finds(`[{what: "shardCollection.end"}, {what: "split"}, {what: "moveChunk.start"}, {what: "moveChunk.commit"}, {what: "moveChunk.from"}]`,
		"config", `{find: "changelog", filter: {ns: "t.c"}, projection: {_id: 0, what: 1}}`)
	r.shows(`["shard0", "shard1"]`, "config", `{distinct: "chunks", key: "shard"}`, "values")
	r.finds(`[{mongoVersion: "8.0.23"}]`, "config", `{find: "mongos", projection: {_id: 0, mongoVersion: 1}}`)
	r.finds(`[]`, "admin", `{aggregate: "atlascli", pipeline: [], cursor: {}}`)
	for name := range views {
		r.ok("config", `{find: "`+name+`"}`)
	}
	assert.Contains(t, r.refused("config", `{find: "rangeDeletions"}`, 115), "rangeDeletions")

	r.ok("admin", `{balancerStart: 1}`)
	require.NoError(t, r.cluster.Stop("shard2"))
	r.cluster.Advance(time.Hour)
	r.shows("5", "config", `{count: "actionlog", query: {"details.errorOccurred": true}}`, "n")
}

func TestWritesToSettings(t *testing.T) {
	r := newRig(t)
	set := func(id, fields string) string {
		return `{update: "settings", updates: [{q: {_id: "` + id + `"}, u: {$set: ` + fields + `}, upsert: true}]}`
	}
	for _, step := range []struct {
		text string
		want cluster.Settings
	}{
		{set("balancer", `{stopped: false}`), cluster.Settings{ChunkSize: 128 << 20, Balancer: true}},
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
	assert.Contains(t, r.refused("config", set("balancer", `{stopped: true, activeWindow: {start: "23:00", stop: "6:00"}}`), 115), "activeWindow")
	assert.Contains(t, r.refused("config", set("autosplit", `{enabled: true}`), 115), "autosplit")
	r.refused("config", set("chunksize", `{value: 1025}`), 72)
	r.refused("config", set("chunksize", `{value: 0}`), 72)
	r.refused("config", `{update: "collections", updates: [{q: {}, u: {$set: {key: {j: 1}}}}]}`, 115)
	r.refused("config", `{delete: "chunks", deletes: [{q: {}, limit: 0}]}`, 115)
	r.refused("config", `{dropDatabase: 1}`, 115)
	assert.Equal(t, before, r.cluster.Settings())
}
