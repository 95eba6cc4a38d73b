package live

import (
	"slices"
	"time"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/report/internal/page"
	"github.com/shardarium/shardarium/cluster/report/internal/scene"
	"github.com/shardarium/shardarium/internal/bytesize"
	"github.com/shardarium/shardarium/internal/prose"
	"github.com/shardarium/shardarium/shardkey"
)

// A sketch is a side's view while it is being made. The source adds what it knows of the traffic.
type sketch struct {
	sideView
	*scene.Builder
	frame        scene.Frame
	table        *chunk.Table
	sizes        []chunk.Size
	distribution cluster.Distribution
	// done is each shard's activity since the last view.
	done []cluster.Activity
}

// sketch draws the collection, on an axis that has a place for some keys. It returns nil if the collection is not
// sharded, or if another goroutine changed its chunks meanwhile.
func (s *side) sketch(keys []shardkey.Key) *sketch {
	s.takeEvents()
	table, sizes, d := s.collection.Table(), s.collection.ChunkSizes(), s.collection.Distribution()
	zones, shards := s.collection.Zones(), s.cluster.Shards()
	moving := slices.DeleteFunc(s.cluster.Migrations(), func(m cluster.MigrationStatus) bool {
		return m.Namespace != s.collection.Namespace()
	})
	names := make([]cluster.ShardID, len(shards))
	for i, shard := range shards {
		names[i] = shard.Name
	}
	isGone := func(name cluster.ShardID) bool { return !slices.Contains(names, name) }
	if table == nil || table.Len() != len(sizes) || len(shards) != len(d.Shards) {
		return nil
	}
	if slices.ContainsFunc(table.Shards(), isGone) {
		return nil
	}
	var cuts scene.Cuts
	cuts.Add(keys...)
	cuts.AddZones(zones)
	cuts.AddEvents(s.events)
	for _, m := range moving {
		cuts.Add(m.Range.Min, m.Range.Max)
	}
	k := &sketch{table: table, sizes: sizes, distribution: d}
	k.Builder = scene.NewBuilder(scene.NewAxis(table, sizes, &cuts, scene.DataIn(s.collection)), names, zones)
	k.Holds = "holds"
	k.describeLanes(shards)
	k.frame = k.Frame(table, d.Shards, nil)
	k.frame.Orphans = scene.ByLane(len(shards), func(i int) int64 { return d.Shards[i].Orphans.Bytes })
	for _, e := range s.events {
		k.frame.Events = append(k.frame.Events, k.Event(e))
	}
	for _, m := range moving {
		k.frame.Moving = append(k.frame.Moving, k.Moving(m))
	}
	k.done = s.takeActivity(d)
	k.frame.Reads = scene.ByLane(len(shards), func(i int) int64 { return k.done[i].Reads + k.done[i].Writes })
	k.markJumbo()

	k.Namespace, k.Key = s.collection.FullName(), scene.Brief(table.Pattern().String(), 120)
	k.Clock = scene.Clock(s.cluster.Now().Sub(s.began), time.Second)
	k.Documents, k.Migrations, k.Failed = d.Documents, d.Migrations, d.FailedMigrations
	k.Balancer, k.Compliant = s.balancerText()
	k.Query = s.route(k.Builder, len(shards))
	return k
}

func (k *sketch) describeLanes(shards []cluster.Shard) {
	if len(shards) > len(k.Lanes) {
		return // they share lanes
	}
	for i, shard := range shards {
		members := slices.Repeat([]scene.Member{scene.Secondary}, shard.ReplicaSet.Members)
		for _, stopped := range shard.ReplicaSet.Stopped {
			members[stopped] = scene.Stopped
		}
		if shard.ReplicaSet.Primary != cluster.NoPrimary {
			members[shard.ReplicaSet.Primary] = scene.Primary
		}
		k.Lanes[i].Members, k.Lanes[i].Zones, k.Lanes[i].Draining = members, shard.Zones, shard.Draining
	}
}

// markJumbo counts the flagged chunks, and points at the largest.
func (k *sketch) markJumbo() {
	var largest chunk.Chunk
	var most int64
	sizes := k.sizes
	for ch := range k.table.All() {
		if ch.Jumbo {
			k.Jumbo++
			if sizes[0].Bytes >= most {
				largest, most = ch, sizes[0].Bytes
			}
		}
		sizes = sizes[1:]
	}
	if k.Jumbo > 0 {
		k.frame.Causes = append(k.frame.Causes, k.Cause(largest, "Jumbo: one key value, so it cannot be split"))
	}
}

// setInserts gives each shard its share of the inserts, from counts in the order of the distribution's shards.
func (k *sketch) setInserts(counts []float64) {
	shares := scene.Shares(scene.ByLane(len(counts), func(i int) float64 { return counts[i] }))
	k.frame.Inserts, k.frame.Hot = shares, scene.Overloaded(shares)
	tile := page.Tile{Value: "–", Name: "of inserts on one shard", Remark: k.evenShare()}
	if shares != nil {
		tile.Value, tile.Tone = prose.Percent(slices.Max(shares)), scene.Load(slices.Max(shares), len(shares))
	}
	k.Tiles = slices.Insert(k.Tiles, 0, tile)
}

func (k *sketch) evenShare() string {
	return "an even share is " + prose.Percent(1/float64(len(k.Lanes)))
}

// finish adds the figures that need no knowledge of the traffic.
func (k *sketch) finish() sideView {
	d := k.distribution
	fullest := prose.Ratio(slices.Max(k.frame.Bytes), d.Bytes)
	data := page.Tile{
		Value:  prose.Percent(fullest),
		Name:   "of data on one shard",
		Remark: "of " + bytesize.Format(d.Bytes) + " in all",
	}
	if d.Bytes > 0 {
		data.Tone = scene.Load(fullest, len(k.Lanes))
	}
	k.Tiles = append(k.Tiles, data, page.Tile{
		Value:  bytesize.Format(d.Migrated.Bytes),
		Name:   "moved by the balancer",
		Remark: "in " + prose.Count(d.Migrations, "migration"),
	})
	k.Frames = []scene.Frame{k.frame}
	k.sideView.Scene = &k.Builder.Scene
	return k.sideView
}
