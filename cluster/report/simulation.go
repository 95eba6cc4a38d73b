package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/report/internal/page"
	"github.com/shardarium/shardarium/cluster/report/internal/scene"
	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/internal/bytesize"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/prose"
)

// WriteSimulation writes one self-contained HTML page on what [workload.Simulate] returned.
func WriteSimulation(w io.Writer, o *workload.Outcome) error {
	if o == nil || o.History == nil || len(o.History.Intervals) == 0 {
		return mongoerr.New(mongoerr.BadValue, "the outcome has no history; pass one that workload.Simulate returned")
	}
	d := diagnose(o)
	r := &page.Report{
		Subject:  fmt.Sprintf("%s sharded on %s", o.Namespace, o.Key),
		Headline: d.headline, Tone: d.findings[0].Tone, Findings: d.findings,
		Setting: sentences(o.Setting()), Assumptions: assumed(o.Assumptions, slices.Concat(o.Doubts, o.Notes)),
		Tiles:    tilesOf(o),
		Sections: []page.Section{{Title: "Where the inserts and the chunks went", Film: filmOf(o)}},
		Still:    Series(o.History, Data).SVG(),
	}
	if len(o.Queries) > 0 {
		r.Sections = append(r.Sections, queriesSection(o))
	}
	if len(o.Oversized) > 0 {
		r.Sections = append(r.Sections, oversizedSection(o))
	}
	r.Sections = append(r.Sections, shardsSection(o), chunksSection(o))
	return page.Write(w, r)
}

func tilesOf(o *workload.Outcome) []page.Tile {
	even := "an even share is " + prose.Percent(1/float64(len(o.Shards)))
	tiles := []page.Tile{
		{Value: prose.Percent(o.BusiestShare), Name: "of inserts on one shard at a time", Remark: even, Tone: insertsTone(o)},
	}
	if len(o.Queries) > 0 {
		tiles = append(tiles, page.Tile{
			Value: prose.Percent(o.Routes.ScatterGather), Name: "of queries are scatter-gather",
			Remark: prose.Percent(o.Routes.SingleShard) + " go to one shard", Tone: scene.Scatter(o.Routes.ScatterGather),
		})
	}
	moved := page.Tile{
		Value: bytesize.Format(o.Migrated.Bytes),
		Name:  "moved by the balancer",
		Remark: fmt.Sprintf("%s of the data, in %s",
			prose.Percent(prose.Ratio(o.Migrated.Bytes, o.Bytes)), prose.Count(o.Migrations, "migration")),
	}
	if 2*o.Migrated.Bytes > o.Bytes {
		moved.Tone = scene.Care
	}
	oversized := page.Tile{
		Value: humanize.Comma(int64(len(o.Oversized))), Name: "key values too big to move",
		Remark: prose.Count(len(o.Jumbo), "chunk") + " flagged jumbo", Tone: scene.Good,
	}
	if len(o.Oversized) > 0 {
		oversized.Tone = scene.Bad
	}
	data := page.Tile{
		Value:  prose.Percent(fullestShare(o)),
		Name:   "of data on the fullest shard",
		Remark: even,
		Tone:   dataTone(o),
	}
	return append(tiles, moved, data, oversized)
}

func queriesSection(o *workload.Outcome) page.Section {
	shards := len(o.Shards)
	columns := []string{"Query", "Share of queries", "Route", "Shards reached"}
	table := page.TableOf(o.Queries, "`--json`", columns, func(q workload.QueryShape) []page.Cell {
		route := routeCell(q.Routes, shards)
		reach := page.Cell{Text: reachText(q.Routes, shards), Order: new(q.MeanShards), Tone: route.Tone}
		sharing := float64(scene.Sharing(shards))
		reach.Reach = scene.ByLane(shards, func(i int) float64 { return scene.Round(q.Reach[i] / sharing) })
		return []page.Cell{page.Text(shapeText(q)), page.Percent(q.Share), route, reach}
	})
	for _, lane := range scene.Lanes(shardNames(o.Shards)) {
		table.Lanes = append(table.Lanes, lane.Name)
	}
	return page.Section{
		Title: "Where the queries go", Table: table,
		Lead: "The router can pick shards only if a filter narrows the shard key. If it does not, every shard " +
			"that has a chunk is asked, which is called [[scatter-gather]]. " +
			"Each cell below is a shard, filled to the share of such queries that reach it.",
	}
}

// routeCell goes by the router's own word: a query that reaches every shard by its key is no scatter-gather.
func routeCell(r workload.Routes, shards int) page.Cell {
	switch max(r.Refused, r.ScatterGather, r.MultiShard, r.SingleShard) {
	case r.Refused:
		return page.Text("refused").Toned(scene.Bad)
	case r.ScatterGather:
		return page.Text("scatter-gather").Toned(scene.Bad).Noted("the filter does not narrow the key")
	case r.MultiShard:
		c := page.Text("multi-shard").Noted("the keys that it asks for lie on several shards")
		if scene.Load(r.MeanShards/float64(shards), shards) == scene.Bad {
			c.Tone = scene.Care
		}
		return c
	}
	return page.Text("single-shard").Toned(scene.Good)
}

func oversizedSection(o *workload.Outcome) page.Section {
	columns := []string{"Value", "Size", "Documents", "Shard", "Flagged", "Too big once the collection holds"}
	return page.Section{
		Title: "Key values too big to move",
		Lead:  "MongoDB flags a chunk as [[jumbo]] only once the balancer has tried to move it.",
		Table: page.TableOf(o.Oversized, "`--json`", columns, func(v workload.OversizedValue) []page.Cell {
			flagged := page.Text("not yet")
			if v.Flagged {
				flagged = page.Text("jumbo").Toned(scene.Bad)
			}
			return []page.Cell{
				page.Text(v.Value), page.Size(v.Bytes), page.Count(v.Documents), page.Text(v.Shard), flagged, page.Size(v.TooBigAt),
			}
		}),
	}
}

func shardsSection(o *workload.Outcome) page.Section {
	s := page.Section{Title: "Each shard at the end", Folded: true}
	if hops(o) {
		s.Lead = fmt.Sprintf("The shards took turns as the hotspot. So their totals of inserts are close, "+
			"though one at a time took %s.", prose.Percent(o.BusiestShare))
	}
	columns := []string{"Shard", "Chunks", "Data", "Documents", "Inserts in the whole run", "Migrated in", "Migrated away"}
	s.Table = page.TableOf(o.Shards, "`--json`", columns, func(s cluster.ShardShare) []page.Cell {
		return []page.Cell{
			page.Text(s.Name), page.Count(s.Chunks), page.Size(s.Bytes), page.Count(s.Documents),
			page.Count(s.Inserts), page.Size(s.Received), page.Size(s.Donated),
		}
	})
	for _, stay := range o.Stays[:min(len(o.Stays), page.MaxRows)] {
		s.Sentences = append(s.Sentences, sentence("The balancer rests: "+stay.String()))
	}
	return s
}

func chunksSection(o *workload.Outcome) page.Section {
	chunks := slices.Collect(lastTable(o.History).All())
	place := 0
	row := func(ch chunk.Chunk) []page.Cell {
		place++
		shard := page.Text(ch.Shard)
		if ch.Jumbo {
			shard = shard.Toned(scene.Bad).Noted("jumbo")
		}
		return []page.Cell{page.Count(place), page.Text(scene.KeyText(ch.Min)), shard}
	}
	return page.Section{
		Title: "Each chunk at the end", Folded: true,
		Lead:  "Each runs from its lowest key up to that of the next.",
		Table: page.TableOf(chunks, "In Go, `outcome.Collection.Chunks()`", []string{"Chunk", "Lowest key", "Shard"}, row),
	}
}

func lastTable(h *workload.History) *chunk.Table { return h.Intervals[len(h.Intervals)-1].Table }

func fullestShard(o *workload.Outcome) cluster.ShardShare {
	return slices.MaxFunc(o.Shards, func(a, b cluster.ShardShare) int { return cmp.Compare(a.Bytes, b.Bytes) })
}

func fullestShare(o *workload.Outcome) float64 { return prose.Ratio(fullestShard(o).Bytes, o.Bytes) }
