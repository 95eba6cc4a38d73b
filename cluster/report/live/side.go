package live

import (
	"fmt"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/report/internal/page"
	"github.com/shardarium/shardarium/cluster/report/internal/scene"
	"github.com/shardarium/shardarium/internal/bytesize"
	"github.com/shardarium/shardarium/internal/prose"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/router"
	"github.com/shardarium/shardarium/shardkey"
)

const (
	keptEvents = 40
	// dotsPerFrame is how many of a frame's inserts are drawn.
	dotsPerFrame = 24
)

// A side follows one collection of one cluster. The page has two when it compares keys.
type side struct {
	cluster    *cluster.Cluster
	collection *cluster.Collection // nil while none is sharded
	began      time.Time

	events   []cluster.Event // the latest that are worth a line
	serial   int64           // of the last event seen
	activity map[cluster.ShardID]cluster.Activity
	draining []cluster.ShardID

	filter bson.Raw // the reader's query, or nil
}

func newSide(c *cluster.Cluster) *side { return &side{cluster: c, began: c.Now()} }

// follow turns to a collection.
func (s *side) follow(collection *cluster.Collection) {
	s.collection, s.events, s.serial, s.activity, s.filter = collection, nil, 0, nil, nil
}

// takeEvents returns the new events of the collection and of the whole cluster, and keeps the latest for the page.
func (s *side) takeEvents() []cluster.Event {
	events := s.cluster.EventsAfter(s.serial)
	if len(events) == 0 {
		return nil
	}
	s.serial = events[len(events)-1].Serial
	events = slices.DeleteFunc(events, func(e cluster.Event) bool {
		return e.Namespace != "" && e.Namespace != s.collection.Namespace()
	})
	for _, e := range events {
		if !e.Key.IsZero() { // the key has changed, so earlier ranges have no place on the axis
			for i := range s.events {
				s.events[i].Range = chunk.Range{}
				s.events[i].Chunks = slices.Repeat([]chunk.Chunk{{}}, len(s.events[i].Chunks))
			}
		}
		if scene.Telling(e) {
			s.events = append(s.events[max(len(s.events)-keptEvents+1, 0):], e)
		}
	}
	return events
}

func (s *side) ask(text string) error {
	if text == "" {
		s.filter = nil
		return nil
	}
	filter, err := rawbson.ParseShell(text)
	if err != nil {
		return err
	}
	if _, err := s.collection.Target(filter); err != nil {
		return err
	}
	s.filter = filter
	return nil
}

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
	if table == nil || table.Len() != len(sizes) || len(shards) != len(d.Shards) {
		return nil
	}
	var cuts scene.Cuts
	cuts.Add(keys...)
	cuts.AddZones(zones)
	cuts.AddEvents(s.events)
	for _, m := range moving {
		cuts.Add(m.Range.Min, m.Range.Max)
	}
	names := make([]cluster.ShardID, len(shards))
	for i, shard := range shards {
		names[i] = shard.Name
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

func (s *side) takeActivity(d cluster.Distribution) []cluster.Activity {
	done := make([]cluster.Activity, len(d.Shards))
	now := make(map[cluster.ShardID]cluster.Activity, len(d.Shards))
	for i, shard := range d.Shards {
		now[shard.Name] = shard.Activity
		if before, seen := s.activity[shard.Name]; seen {
			done[i] = cluster.Activity{
				Inserts: max(shard.Inserts-before.Inserts, 0),
				Reads:   max(shard.Reads-before.Reads, 0),
				Writes:  max(shard.Writes-before.Writes, 0),
			}
		}
	}
	s.activity = now
	return done
}

func (s *side) balancerText() (text string, compliant bool) {
	plan, err := s.cluster.BalancerCollectionStatus(s.collection.FullName())
	switch {
	case err != nil:
		return "The balancer cannot plan: " + err.Error(), false
	case len(plan.Splits) > 0:
		return "The balancer will cut chunks at the zones' bounds.", false
	case len(plan.Moves) > 0:
		return fmt.Sprintf("The balancer wants to move a range from %s to %s.", plan.Moves[0].Chunk.Shard, plan.Moves[0].To), false
	case len(plan.Stays) > 0:
		return scene.Brief("The balancer rests: "+plan.Stays[0].String()+".", 400), true
	}
	return "The balancer has nothing to do.", true
}

// route asks the router afresh for each frame, so the lit shards follow the migrations.
func (s *side) route(b *scene.Builder, shards int) *queryView {
	if s.filter == nil {
		return nil
	}
	q := &queryView{Text: rawbson.FormatDocument(s.filter), Lanes: []int{}}
	route, err := s.collection.Target(s.filter)
	if err != nil {
		q.Route, q.Tone = err.Error(), scene.Bad
		return q
	}
	for _, shard := range route.Shards {
		q.Lanes = append(q.Lanes, b.Lane(shard))
	}
	reach := fmt.Sprintf("It reaches %d of %s", len(route.Shards), prose.Count(shards, "shard"))
	switch {
	case route.Kind == router.ScatterGather:
		q.Route, q.Tone = reach+": scatter-gather, since the filter does not narrow the key.", scene.Bad
	case route.Untargeted:
		q.Route, q.Tone = reach+", but only as no other has a chunk yet: the filter does not narrow the key.", scene.Care
	case route.Kind == router.SingleShard:
		q.Route, q.Tone = reach+", which the key picks.", scene.Good
	default:
		q.Route = reach + ", which the key picks."
	}
	return q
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
	return "even is " + prose.Percent(1/float64(len(k.Lanes)))
}

// finish adds the figures that need no knowledge of the traffic.
func (k *sketch) finish() sideView {
	d := k.distribution
	fullest := prose.Ratio(slices.Max(k.frame.Bytes), d.Bytes)
	data := page.Tile{Value: prose.Percent(fullest), Name: "of data on one shard", Remark: "of " + bytesize.Format(d.Bytes) + " in all"}
	if d.Bytes > 0 {
		data.Tone = scene.Load(fullest, len(k.Lanes))
	}
	k.Tiles = append(k.Tiles, data, page.Tile{
		Value: bytesize.Format(d.Migrated.Bytes), Name: "moved by the balancer", Remark: "in " + prose.Count(d.Migrations, "migration"),
	})
	k.Frames = []scene.Frame{k.frame}
	k.sideView.Scene = &k.Builder.Scene
	return k.sideView
}
