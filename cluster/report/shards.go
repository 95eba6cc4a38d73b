package report

import (
	"slices"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/bytesize"
	"github.com/shardarium/shardarium/internal/prose"
)

// Shards draws each shard's bytes of a collection as a bar, with its number of chunks.
func Shards(collection *cluster.Collection) Picture {
	if collection == nil {
		return notice("Data on each shard", "There is no collection to draw.")
	}
	d := collection.Distribution()
	var rows [][]string
	most := fullest(d.Shards)
	for _, s := range d.Shards {
		rows = append(rows,
			[]string{string(s.Name), prose.Bar(prose.Ratio(s.Bytes, most), barWidth), holding(s.Bytes, s.Chunks)})
	}
	return Picture{
		"Data of " + collection.FullName() + " on each shard",
		drawHoldings(newLanes(shardNames(d.Shards)), d.Shards, most),
		columns(rows),
	}
}

func fullest(shards []cluster.ShardShare) (bytes int64) {
	for _, s := range shards {
		bytes = max(bytes, s.Bytes)
	}
	return bytes
}

func holding(bytes int64, chunks int) string {
	if chunks == 0 {
		return bytesize.Format(bytes)
	}
	return bytesize.Format(bytes) + " in " + prose.Count(chunks, "chunk")
}

// barSpan is how much of the plot the longest bar takes. The rest is for its label.
func (l lanes) barSpan() float64 {
	const labelWidth = 140
	if l.named() {
		return 1 - float64(labelWidth)/plotWidth
	}
	return 1
}

// drawHoldings draws bars on which most bytes are the longest.
func drawHoldings(l lanes, shards []cluster.ShardShare, most int64) drawing {
	var c canvas
	l.draw(&c, 0, l.barSpan())
	for lane, share := range l.peaks(func(i int) float64 { return prose.Ratio(shards[i].Bytes, most) }) {
		y, colour := lane*l.pitch, cool
		if l.named() {
			colour = l.colour(lane)
			c.text(across(1), y+l.thickness()/2+4, ` class="holding"`+toEnd, holding(shards[lane].Bytes, shards[lane].Chunks))
		}
		c.rect(0, share*l.barSpan(), y, l.thickness(), ` class="bar"`+fill(colour))
	}
	if l.named() {
		return c.finish(l.height())
	}
	c.ends(l.height()+lineHeight, "0", bytesize.Format(most))
	return c.finish(l.height() + lineHeight + 4)
}

// highest is slices.Max, and 0 of nothing.
func highest(values []float64) float64 {
	if len(values) == 0 {
		return 0
	}
	return slices.Max(values)
}
