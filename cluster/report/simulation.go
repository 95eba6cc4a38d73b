package report

import (
	"fmt"
	"io"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/internal/bytesize"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/prose"
)

type simulationPage struct {
	Opening opening
	Outcome *workload.Outcome
	Tiles   []tile
	Player  *player
	HeatMap figure
	Series  []figure
	// Roaming is set for a hotspot that visits many shards within a step.
	Roaming   bool
	Queries   list[queryRow]
	ShardAxis drawing
	Oversized list[workload.OversizedValue]
	Chunks    list[chunkRow]
	Stays     list[string]
	Notes     []string
}

// A tile is one figure of the few that sum up a run.
type tile struct {
	Value, Name, Remark string
	Alarming            bool
}

type queryRow struct {
	Shape, Reach string
	Share        float64
	Drawing      drawing
}

type chunkRow struct {
	Range, Shard string
	Jumbo        bool
}

// WriteSimulation writes one self-contained HTML page on what [workload.Simulate] returned.
func WriteSimulation(w io.Writer, o *workload.Outcome) error {
	if o == nil || o.History == nil || len(o.Windows) == 0 {
		return mongoerr.New(mongoerr.BadValue, "the outcome has no history; pass one that workload.Simulate returned")
	}
	page := simulationPage{
		Opening: newOpening(fmt.Sprintf("%s sharded on %s", o.Namespace, o.Key), o.Conclusion, o.Setting()...),
		Outcome: o, Tiles: tilesOf(o), Player: newPlayer(o), HeatMap: figureOf(heatMap(o.History, 288)),
		Oversized: listOf(o.Oversized, listedValues), Notes: slices.Concat(o.Notes, o.Doubts),
	}
	for _, metric := range []Metric{Data, Operations, Donated, Received} {
		page.Series = append(page.Series, figureOf(Series(o.History, metric)))
	}
	last := o.Windows[len(o.Windows)-1]
	page.Roaming = o.Hotspot && last.Momentary > 2*last.Share
	page.addQueries(o)
	page.addChunks(o)
	return writePage(w, "simulation.html", page)
}

func tilesOf(o *workload.Outcome) []tile {
	even := "even is " + prose.Percent(1/float64(len(o.Shards)))
	tiles := []tile{
		{prose.Percent(o.BusiestShare), "of inserts on the busiest shard", even, o.Hotspot},
		{prose.Percent(prose.Ratio(fullest(o.Shards), o.Bytes)), "of data on the fullest shard", even, false},
		{bytesize.Format(o.Migrated.Bytes), "moved by the balancer", "in " + prose.Count(o.Migrations, "migration"), false},
		{humanize.Comma(int64(o.Chunks)), "chunks at the end", "after " + prose.Count(o.Splits, "split"), false},
		{humanize.Comma(int64(len(o.Oversized))), "key values too big to move", humanize.Comma(int64(len(o.Jumbo))) + " flagged jumbo", len(o.Oversized) > 0},
	}
	if len(o.Queries) > 0 {
		tiles = append(tiles, tile{prose.Percent(o.Routes.SingleShard), "of queries go to one shard", prose.Percent(o.Routes.ScatterGather) + " scatter-gather", false})
	}
	return tiles
}

func (p *simulationPage) addQueries(o *workload.Outcome) {
	l, shapes := newLanes(shardNames(o.Shards)), listOf(o.Queries, listedShapes)
	for _, q := range shapes.Rows {
		var c canvas
		drawReach(&c, 0, l, q.Routes)
		p.Queries.Rows = append(p.Queries.Rows, queryRow{shapeText(q), reachText(q.Routes, len(o.Shards)), q.Share, c.finish(reachHeight)})
	}
	var c canvas
	drawShardAxis(&c, 13, l)
	p.Queries.More, p.ShardAxis = shapes.More, c.finish(lineHeight)
}

func (p *simulationPage) addChunks(o *workload.Outcome) {
	for ch := range o.History.Intervals[len(o.History.Intervals)-1].Table.All() {
		if len(p.Chunks.Rows) == describedChunks {
			break
		}
		p.Chunks.Rows = append(p.Chunks.Rows, chunkRow{rangeText(ch.Range), string(ch.Shard), ch.Jumbo})
	}
	p.Chunks.More = int64(o.Chunks - len(p.Chunks.Rows))
	var stays []string
	for _, stay := range o.Stays {
		stays = append(stays, stay.String())
	}
	p.Stays = listOf(stays, 8)
}
