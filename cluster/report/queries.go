package report

import (
	"fmt"

	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/internal/prose"
)

// drawnShapes is how many query shapes a picture has room for.
const drawnShapes = 10

// Queries draws, for the heaviest shapes among a simulation's queries, how often each shard is asked.
// A scatter-gather query fills its row. A targeted one adds up to one shard's worth.
func Queries(o *workload.Outcome) Picture {
	const title, pitch = "The shards that each query shape reaches", 46
	if o == nil {
		return notice(title, "Nothing was simulated.")
	}
	if len(o.Queries) == 0 {
		return notice(title, "The simulation had no queries.")
	}
	var c canvas
	var rows [][]string
	shapes, l := o.Queries[:min(len(o.Queries), drawnShapes)], newLanes(shardNames(o.Shards))
	for i, q := range shapes {
		y, reach := i*pitch, reachText(q.Routes, len(o.Shards))
		c.label(y+26, bold, prose.Percent(q.Share))
		c.text(across(0), y+12, plain, fit(shapeText(q), plotWidth-len(reach)*letterWidth))
		c.text(across(1), y+12, muted+toEnd, reach)
		drawReach(&c, y+17, l, q.Routes)
		rows = append(rows,
			[]string{shapeText(q), prose.Percent(q.Share), prose.Bar(q.MeanShards/float64(len(o.Shards)), barWidth/2), reach})
	}
	bottom := len(shapes)*pitch + 4
	drawShardAxis(&c, bottom, l)
	if more := len(o.Queries) - len(shapes); more > 0 {
		rest := "and " + prose.Count(more, "lighter shape")
		bottom, rows = bottom+lineHeight, append(rows, []string{rest})
		c.text(across(0), bottom, muted, rest)
	}
	return Picture{title, c.finish(bottom + 4), columns(rows)}
}

func shapeText(q workload.QueryShape) string { return string(q.Kind) + " " + q.Shape }

func reachText(r workload.Routes, shards int) string {
	return fmt.Sprintf("%s of %s", prose.Rounded(r.MeanShards), prose.Count(shards, "shard"))
}

const reachHeight = 18

// drawReach draws a cell for each shard, filled to the share of the queries that reach it.
func drawReach(c *canvas, y int, l lanes, r workload.Routes) {
	cell := 5 // with a gap of 1
	if l.named() {
		cell = 160 / l.count
	}
	c.stretched(y, reachHeight, l.count*cell-1, reachHeight, func() {
		var ground, filled canvas
		for lane, share := range l.peaks(func(i int) float64 { return r.Reach[i] }) {
			ground.printf("M%d 0h%dv%dh-%[2]dz", lane*cell, cell-1, reachHeight)
			if share > 0 {
				filled.printf("M%d %dh%dv-%dh-%[3]dz", lane*cell, reachHeight, cell-1, max(int(share*reachHeight+0.5), 1))
			}
		}
		c.printf(`<path opacity=".08" d="%s"/><path fill="%s" d="%s"/>`+"\n", ground.String(),
			loadColour(r.MeanShards/float64(len(l.shards)), len(l.shards)), filled.String())
	})
}

// drawShardAxis names the cells of drawReach, or the first and the last if they are narrow.
func drawShardAxis(c *canvas, baseline int, l lanes) {
	if l.count > plotWidth/(7*letterWidth) {
		c.ends(baseline, fit(l.name(0), plotWidth/2), fit(string(l.shards[len(l.shards)-1]), plotWidth/2))
		return
	}
	for lane := range l.count {
		c.text(across((float64(lane)+0.5)/float64(l.count)), baseline, muted+centred, fit(l.name(lane), plotWidth/l.count))
	}
}
