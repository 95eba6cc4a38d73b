package live

import (
	"fmt"
	"math/bits"
	"slices"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/report/internal/page"
	"github.com/shardarium/shardarium/cluster/report/internal/scene"
	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/internal/keystats"
	"github.com/shardarium/shardarium/internal/prose"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/router"
	"github.com/shardarium/shardarium/shardkey"
)

// A run's cluster is made small and slow enough to watch: a chunk fills in seconds, and a migration can be seen.
const (
	documentsPerChunk = 40 // or up to twice that, since the chunk size is a power of two
	copyTime          = 8 * time.Second
	orphanDelay       = 20 * time.Second
	keptLandmarks     = 48
	keptRoutes        = 200
)

// A run is a side whose cluster the page made, and sends operations to.
type run struct {
	*side
	// arrived has the latest inserts since the last view, for the dots.
	arrived []arrival
	// landmarks are documents from all through the run, whose keys label the axis.
	landmarks []bson.Raw
	inserts   int
	scattered []bool                    // for each of the latest queries
	reads     map[cluster.ShardID]int64 // since the last view
	down      map[cluster.ShardID]bool  // the shards without a primary
	refused   int
	refusal   error // the latest
	last      string
}

type arrival struct {
	doc     bson.Raw
	refused bool
	shard   cluster.ShardID
}

func parseKey(text string) (shardkey.Pattern, error) {
	key, err := shardkey.Parse(text)
	if err != nil {
		return key, fmt.Errorf("the key %s: %w", prose.Abridged(text), err)
	}
	return key, nil
}

func newRun(s script, key shardkey.Pattern, options cluster.Options) (*run, error) {
	options.ChunkSize = min(int64(1)<<bits.Len(uint(s.typical*documentsPerChunk)), cluster.MaxChunkSize)
	options.MigrationRate = max(options.ChunkSize/int64(copyTime.Seconds()), 1)
	options.OrphanDelay, options.EventLimit = orphanDelay, 1000
	c, err := cluster.New(options)
	if err != nil {
		return nil, err
	}
	collection, err := c.ShardCollection(s.namespace, key)
	if err != nil {
		return nil, err
	}
	r := &run{side: newSide(c), reads: map[cluster.ShardID]int64{}, down: map[cluster.ShardID]bool{}}
	// An operation that waited for a primary would take the whole election in one step, and nobody would see it.
	r.follow(collection.With(cluster.CallOptions{MaxTime: operationTime}))
	return r, nil
}

// checkFields refuses a key with a field that none of some documents has, which is most likely misspelt.
func checkFields(key shardkey.Pattern, docs []bson.Raw, s script) error {
	for _, field := range key.Fields() {
		if keystats.CheckPresent(docs, field.Path) != nil {
			return fmt.Errorf("none of the first documents has the field %s; they have %s",
				prose.Abridged(field.Path), prose.FirstFew(s.Fields, 12))
		}
	}
	return nil
}

// send sends an operation, and lets its time pass.
func (r *run) send(op workload.Operation) (route router.Route, err error) {
	if op.Kind == workload.Insert {
		route, err = r.insert(op.Document)
	} else {
		route, err = r.find(op.Filter)
	}
	if err != nil {
		r.refused, r.refusal = r.refused+1, err
	}
	r.last = ""
	r.cluster.Advance(operationTime)
	return route, err
}

func (r *run) insert(doc bson.Raw) (route router.Route, err error) {
	result, err := r.collection.InsertOne(doc)
	a := arrival{doc: doc, refused: err != nil}
	if err == nil {
		route, a.shard = result.Route, result.Route.Shards[0]
		r.keepLandmark(doc)
	}
	r.arrived = append(r.arrived[max(len(r.arrived)-dotsPerFrame+1, 0):], a)
	return route, err
}

// keepLandmark keeps every nth document, and halves those kept whenever n doubles.
func (r *run) keepLandmark(doc bson.Raw) {
	every := 1 << bits.Len(uint(r.inserts/keptLandmarks))
	if r.inserts%every == 0 {
		if len(r.landmarks) == keptLandmarks {
			for i := range keptLandmarks / 2 {
				r.landmarks[i] = r.landmarks[2*i]
			}
			r.landmarks = r.landmarks[:keptLandmarks/2]
		}
		r.landmarks = append(r.landmarks, slices.Clone(doc))
	}
	r.inserts++
}

// find only routes a query, since the page shows no more than where it goes, and to run a scatter-gather on
// 100 shards would take most of the time. One that needs a shard that is down is sent, for the cluster to refuse.
func (r *run) find(filter bson.Raw) (router.Route, error) {
	route, err := r.collection.Target(filter)
	if err != nil {
		return route, err
	}
	if len(r.down) > 0 && slices.ContainsFunc(route.Shards, func(name cluster.ShardID) bool { return r.down[name] }) {
		if _, err := r.collection.FindOne(filter); err != nil {
			return route, err
		}
	}
	for _, name := range route.Shards {
		r.reads[name]++
	}
	r.scattered = append(r.scattered[max(len(r.scattered)-keptRoutes+1, 0):], route.Untargeted)
	return route, nil
}

// note keeps track of which shards are down.
func (r *run) note(e cluster.Event) {
	switch e.Kind {
	case cluster.PrimaryLost:
		r.down[e.Shard] = true
	case cluster.PrimaryElected:
		delete(r.down, e.Shard)
	}
}

// step sends an operation, and keeps a sentence on where it went.
func (r *run) step(op workload.Operation) {
	route, err := r.send(op)
	what := "A find for " + scene.Brief(rawbson.FormatDocument(op.Filter), 200)
	if op.Kind == workload.Insert {
		what = "An insert"
		if key, err := r.collection.Key().KeyOf(op.Document); err == nil {
			what += " with the key " + scene.KeyText(key)
		}
	}
	switch {
	case err != nil:
		r.last = fmt.Sprintf("%s was refused: %v.", what, err)
	case len(route.Shards) == 1:
		r.last = fmt.Sprintf("%s went to %s.", what, route.Shards[0])
	default:
		r.last = fmt.Sprintf("%s went to %d shards (%s).", what, len(route.Shards), route.Kind)
	}
}

func keysOf(key shardkey.Pattern, docs []bson.Raw) (keys []shardkey.Key) {
	for _, doc := range docs {
		if k, err := key.KeyOf(doc); err == nil { // the cluster refuses the others, and the page says so then
			keys = append(keys, k)
		}
	}
	return keys
}

// view draws the run. Where the coming documents would go now shows a hotspot even while it hops between shards.
func (r *run) view(coming []bson.Raw) sideView {
	key := r.collection.Key()
	marks := slices.Clone(r.landmarks)
	for _, a := range r.arrived {
		marks = append(marks, a.doc)
	}
	k := r.sketch(keysOf(key, marks))
	for i, a := range r.arrived {
		if at, err := key.KeyOf(a.doc); err == nil {
			dot := k.Dot(at, k.table.Find(at).Shard, r.inserts+i)
			if lane := k.Lane(a.shard); lane >= 0 {
				dot.Lane = lane
			}
			dot.Refused = a.refused
			k.frame.Dots = append(k.frame.Dots, dot)
		}
	}
	for i, shard := range k.distribution.Shards {
		k.frame.Reads[i] = r.reads[shard.Name]
	}
	r.arrived = nil
	clear(r.reads)

	next := keysOf(key, coming)
	counts := make([]float64, len(k.Lanes))
	for _, at := range next {
		counts[k.Lane(k.table.Find(at).Shard)]++
	}
	k.setInserts(counts)
	hot, share := scene.BusiestChunk(k.table, next)
	if len(k.frame.Hot) > 0 && share > 0.5 && k.table.Len() > 1 && !hot.Jumbo {
		k.frame.Causes = append(k.frame.Causes, k.Cause(hot, "Hotspot: new documents land here"))
	}
	if len(r.scattered) > 0 {
		k.Tiles = append(k.Tiles, r.scatterTile())
	}
	k.Last = r.last
	v := k.finish()
	if r.refused > 0 {
		v.Refused = fmt.Sprintf("Refused so far: %s. The last: %s.",
			prose.Count(r.refused, "operation"), scene.Brief(r.refusal.Error(), 300))
	}
	return v
}

func (r *run) scatterTile() page.Tile {
	var scattered int64
	for _, untargeted := range r.scattered {
		if untargeted {
			scattered++
		}
	}
	share := prose.Ratio(scattered, int64(len(r.scattered)))
	return page.Tile{
		Value:  prose.Percent(share),
		Name:   "of queries ask every shard",
		Remark: "the key is no help to them",
		Tone:   scene.Scatter(share),
	}
}
