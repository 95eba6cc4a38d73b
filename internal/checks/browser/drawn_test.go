package browser

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/report"
	"github.com/shardarium/shardarium/cluster/report/live"
	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/shardkey"
)

// A shape is something on the stage: its lane, its ends from 0 to 1, and for a migration the lane that it left.
type shape struct {
	Lane, Donor int
	Left, Right float64
}

// A drawing is what readStage finds.
type drawing struct {
	Chunks, Moves, Cuts []shape
	Lines               []string
}

// slack allows for the few pixels that the narrowest chunk is given.
const slack = 0.007

// runs has each version, and 100 shards.
var runs = []cluster.Options{
	{Version: cluster.MongoDB80, Shards: 4, ChunkSize: 8 << 10},
	{Version: cluster.MongoDB70, Shards: 4, ChunkSize: 8 << 10},
	{Version: cluster.MongoDB50, Shards: 4, ChunkSize: 8 << 10},
	{Version: cluster.MongoDB80, Shards: 100, ChunkSize: 2 << 10},
}

func eachRun(t *testing.T, check func(*testing.T, cluster.Options)) {
	for _, options := range runs {
		options.EventLimit = 100_000
		t.Run(fmt.Sprintf("%s on %d shards", options.Version, options.Shards), func(t *testing.T) { check(t, options) })
	}
}

// A ruler says where things belong, from the collection alone: a key lies as far along as the data below it.
type ruler struct {
	t          *testing.T
	collection *cluster.Collection
	places     map[string]float64
}

func newRuler(t *testing.T, collection *cluster.Collection) ruler {
	return ruler{t, collection, map[string]float64{}}
}

func (r ruler) at(k shardkey.Key) float64 {
	if _, known := r.places[k.Ordered()]; !known && !k.IsMin() {
		below, err := r.collection.DataSize(cluster.Bounds{Min: r.collection.Key().Min(), Max: k})
		require.NoError(r.t, err)
		r.places[k.Ordered()] = float64(below.Bytes) / float64(r.collection.Distribution().Bytes)
	}
	return r.places[k.Ordered()]
}

func (r ruler) lane(name cluster.ShardID) int {
	return slices.IndexFunc(r.collection.Cluster().Shards(), func(s cluster.Shard) bool { return s.Name == name })
}

func (r ruler) chunks(table *chunk.Table) (shapes []shape) {
	for ch := range table.All() {
		shapes = append(shapes, shape{Lane: r.lane(ch.Shard), Left: r.at(ch.Min), Right: r.at(ch.Max)})
	}
	return shapes
}

// marks returns the migrations and the cuts among some events.
func (r ruler) marks(events []cluster.Event) (moves, cuts []shape) {
	for _, e := range events {
		switch e.Kind {
		case cluster.MigrationCommitted:
			moves = append(moves, shape{r.lane(e.To), r.lane(e.Shard), r.at(e.Range.Min), r.at(e.Range.Max)})
		case cluster.ChunkSplit:
			for _, piece := range e.Chunks[1:] {
				cuts = append(cuts, shape{Lane: r.lane(e.Shard), Left: r.at(piece.Min), Right: r.at(piece.Min)})
			}
		}
	}
	return moves, cuts
}

func alike(want, drawn []shape) bool {
	return slices.EqualFunc(want, drawn, func(a, b shape) bool {
		return a.Lane == b.Lane && a.Donor == b.Donor &&
			max(a.Left-b.Left, b.Left-a.Left, a.Right-b.Right, b.Right-a.Right) < slack
	})
}

func TestAReportDrawsTheClustersOwnEvents(t *testing.T) {
	docs, err := workload.Orders().Documents(5000)
	require.NoError(t, err)
	eachRun(t, func(t *testing.T, options cluster.Options) {
		o, err := workload.Simulate(
			t.Context(),
			workload.Simulation{Docs: docs, Key: shardkey.MustParse("{createdAt: 1}"), Cluster: options},
		)
		require.NoError(t, err)
		require.Greater(t, o.Migrations, 30)
		film := eval[[]drawing](open(t, save(t, pageOf(t, report.WriteSimulation, o))), `readFilm()`)
		require.Len(t, film, len(o.History.Intervals))

		// The events are the cluster's, not the history's. The cluster's counts tell which step each belongs to.
		r := newRuler(t, o.Collection)
		moves, cuts := r.marks(o.Collection.Cluster().Events())
		for step, drawn := range film {
			in := o.History.Intervals[step]
			assert.True(t, alike(r.chunks(in.Table), drawn.Chunks), "the chunks of step %d", step)
			assert.True(
				t,
				alike(moves[:in.Migrations], drawn.Moves),
				"step %d moves %v, and draws %v",
				step,
				moves[:in.Migrations],
				drawn.Moves,
			)
			assert.Equal(t, in.Migrations, strings.Count(strings.Join(drawn.Lines, "\n"), "Moved "))
			moves = moves[in.Migrations:]
			if options.Version == cluster.MongoDB50 { // later versions split only as a part of a migration
				assert.True(t, alike(cuts[:in.Splits], drawn.Cuts), "the splits of step %d", step)
				cuts = cuts[in.Splits:]
			}
		}
		assert.Empty(t, moves)
	})
}

func TestTheLivePageDrawsTheClustersOwnEvents(t *testing.T) {
	docs, err := workload.Orders().Documents(1200)
	require.NoError(t, err)
	eachRun(t, func(t *testing.T, options cluster.Options) {
		options.OrphanDelay = cluster.NoDelay
		c, err := cluster.New(options)
		require.NoError(t, err)
		orders, err := c.ShardCollection("shop.orders", shardkey.MustParse("{createdAt: 1}"))
		require.NoError(t, err)
		b := openLive(t, live.Watch(c))
		eval[any](b, `noteMoves()`)
		for batch := range slices.Chunk(docs, 120) {
			for _, doc := range batch {
				_, err := orders.InsertOne(doc)
				require.NoError(t, err)
				c.Advance(time.Second)
			}
			r := newRuler(t, orders)
			want := r.chunks(orders.Table())
			moves, _ := r.marks(c.Events())
			b.waitUntil("the chunks and the migrations", func() bool {
				return alike(want, eval[drawing](b, `readStage()`).Chunks) && len(eval[[]shape](b, `moves`)) >= len(moves)
			})
			// The axis has shifted under the earlier ones as the data grew, so only their lanes can be compared.
			drawn := eval[[]shape](b, `moves`)
			require.Len(t, drawn, len(moves))
			for i, move := range moves {
				assert.Equal(t, [2]int{move.Donor, move.Lane}, [2]int{drawn[i].Donor, drawn[i].Lane})
			}
		}
		assert.Greater(t, orders.Distribution().Migrations, 8)
	})
}
