package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/prose"
	"github.com/shardarium/shardarium/shardkey"
)

// KeySpace draws a collection's chunks from MinKey to MaxKey: as one strip, and again in a lane for each shard.
// A chunk is about as wide as the data that it holds. Zones have a row of their own, and so do jumbo chunks.
// The row "too big" marks those that hold a value too big to move, but that the balancer has not flagged yet.
func KeySpace(collection *cluster.Collection) Picture {
	if collection == nil {
		return notice("Chunks", "There is no collection to draw.")
	}
	table := collection.Table()
	if table == nil {
		return notice("Chunks of "+collection.FullName(), "It is not sharded, so it has none.")
	}
	k := newKeySpace(collection, table)
	title := fmt.Sprintf("%s of %s, by %s", prose.Count(table.Len(), "chunk"), collection.Namespace(), table.Pattern())
	return Picture{title, k.draw(table), k.text(table)}
}

// A keySpace lays out a routing table.
type keySpace struct {
	axis   keyAxis
	lanes  lanes
	laneOf map[cluster.ShardID]int
	zones  []chunk.Zone

	// oversized has the values too big to move that are not flagged yet, in key order.
	oversized []shardkey.Key

	stripTop, lanesTop int
	markTops           [len(markNames)]int // 0 for a row that no chunk needs
}

// A mark is a warning on a chunk, drawn in a row under the strip.
type mark int

const (
	jumbo mark = iota
	tooBig
)

var markNames = [...]string{jumbo: "jumbo", tooBig: "too big"}

const (
	stripHeight = 24
	markHeight  = 10
	// Up to this many chunks have their ranges as tooltips.
	describedChunks = 200
)

func newKeySpace(collection *cluster.Collection, table *chunk.Table) keySpace {
	shards, zones := shardNames(collection.Distribution().Shards), collection.Zones()
	k := keySpace{
		axis:   newKeyAxis(collection, table, zones),
		lanes:  newLanes(shards),
		laneOf: map[cluster.ShardID]int{},
		zones:  zones,
	}
	for i, name := range shards {
		k.laneOf[name] = k.lanes.of(i)
	}
	if len(zones) > 0 {
		k.stripTop = 24
	}
	k.lanesTop = k.stripTop + stripHeight + 14
	if hasJumbo(table) {
		k.makeRoomFor(jumbo)
	}
	for _, value := range collection.Oversized() {
		if !value.Flagged {
			k.makeRoomFor(tooBig)
			k.oversized = append(k.oversized, value.Key)
		}
	}
	slices.SortFunc(k.oversized, shardkey.Key.Compare)
	return k
}

func (k *keySpace) makeRoomFor(m mark) {
	if k.markTops[m] == 0 {
		k.markTops[m] = k.lanesTop - 8
		k.lanesTop += markHeight + 6
	}
}

func hasJumbo(table *chunk.Table) bool {
	for ch := range table.All() {
		if ch.Jumbo {
			return true
		}
	}
	return false
}

// A block is a chunk as it is drawn.
type block struct {
	chunk.Chunk
	column, width, lane int
	marks               [len(markNames)]bool
}

func (b block) marked() bool { return b.marks[jumbo] || b.marks[tooBig] }

// blocks returns about keyColumns blocks at most. Where chunks outnumber the columns, a column shows
// the chunk at its middle, or a marked one.
func (k keySpace) blocks(table *chunk.Table) (blocks []block) {
	from, oversized := 0, k.oversized
	for ch := range table.All() {
		to := k.axis.column(ch.Max)
		width := to - from
		gap := min(width/3, 2) // shows the bound between two chunks of one shard
		b := block{Chunk: ch, column: min(from, keyColumns-1), width: max(width-gap, 1), lane: k.laneOf[ch.Shard]}
		b.marks[jumbo] = ch.Jumbo
		for ; len(oversized) > 0 && ch.Contains(oversized[0]); oversized = oversized[1:] {
			b.marks[tooBig] = !ch.Jumbo
		}
		switch last := len(blocks) - 1; {
		case table.Len() <= keyColumns:
			blocks = append(blocks, b)
		case width == 0 && !b.marked():
		case last < 0 || blocks[last].column < b.column || width > 1:
			blocks = append(blocks, b)
		case !blocks[last].marked():
			blocks[last] = b
		}
		from = to
	}
	return blocks
}

func (k keySpace) draw(table *chunk.Table) drawing {
	var c canvas
	k.drawZones(&c)
	c.label(k.stripTop+stripHeight/2, muted, "chunks")
	for m, top := range k.markTops {
		if top > 0 {
			c.label(top+markHeight/2, bold, markNames[m])
		}
	}
	k.lanes.draw(&c, k.lanesTop, 1)
	bottom := k.lanesTop + k.lanes.height()
	c.stretched(0, bottom, keyColumns, bottom, func() {
		c.WriteString(`<g class="chunks">` + "\n")
		for _, b := range k.blocks(table) {
			k.drawBlock(&c, b, table.Len() <= describedChunks)
		}
		c.WriteString("</g>\n")
	})
	k.axis.draw(&c, bottom, table)
	return c.finish(bottom + lineHeight + 4)
}

func (k keySpace) drawBlock(c *canvas, b block, described bool) {
	box := func(y, width, height int) string {
		return fmt.Sprintf("M%d %dh%dv%dh-%[3]dz", min(b.column, keyColumns-width), y, width, height)
	}
	wide := max(b.width, k.lanes.thinnest())
	c.printf(`<path fill="%s" d="%s%s">`, k.lanes.colour(b.lane), box(k.stripTop, b.width, stripHeight),
		box(k.lanesTop+b.lane*k.lanes.pitch, wide, k.lanes.thickness()))
	if described {
		c.printf("<title>%s</title>", escape(rangeText(b.Range)+" on "+prose.Abridged(string(b.Shard))))
	}
	c.WriteString("</path>\n")
	for m, top := range k.markTops {
		if b.marks[m] {
			c.printf(`<path class="mark" d="%s"/>`+"\n", box(top, wide, markHeight))
		}
	}
}

// drawZones brackets each zone's range, under its name.
func (k keySpace) drawZones(c *canvas) {
	if len(k.zones) > 0 {
		c.label(10, muted, "zones")
	}
	drawnTo := 0
	for _, zone := range k.zones {
		if k.axis.column(zone.Max) < drawnTo {
			continue // too close to the last to tell apart
		}
		drawnTo = k.axis.column(zone.Max) + k.lanes.thinnest()
		from, to := k.axis.share(zone.Min), k.axis.share(zone.Max)
		c.rect(from, to-from, 2, 17, ` opacity=".12"`)
		c.tick(from, 2, 20)
		c.tick(to, 2, 20)
		if name := fit(zone.Name, int((to-from)*plotWidth)); name != "" {
			c.text(across((from+to)/2), 15, centred+bold, name)
		}
	}
}

func rangeText(r chunk.Range) string {
	return fmt.Sprintf("[%s, %s)", brief(r.Min.String()), brief(r.Max.String()))
}

// text draws the lanes in characters. A half block begins a chunk that follows one of the same shard.
func (k keySpace) text(table *chunk.Table) string {
	blank := func() []rune { return []rune(strings.Repeat("·", stripWidth)) }
	paint := func(row []rune, r chunk.Range, with rune) (from, to int) {
		from = min(k.axis.column(r.Min)*stripWidth/keyColumns, stripWidth-1)
		to = max(k.axis.column(r.Max)*stripWidth/keyColumns, from+1)
		for i := from; i < to; i++ {
			row[i] = with
		}
		return from, to
	}
	var rows [][]string
	if zones := blank(); len(k.zones) > 0 {
		for _, zone := range k.zones {
			from, to := paint(zones, zone.Range, '─')
			copy(zones[from:to], []rune("├"+zone.Name))
		}
		rows = append(rows, []string{"zones", string(zones)})
	}
	marks, strips, previous := [...][]rune{jumbo: blank(), tooBig: blank()}, make([][]rune, k.lanes.count), -1
	for lane := range strips {
		strips[lane] = blank()
	}
	for _, b := range k.blocks(table) {
		if from, to := paint(strips[b.lane], b.Range, '█'); b.lane == previous && to-from > 1 {
			strips[b.lane][from] = '▐'
		}
		previous = b.lane
		for m, row := range marks {
			if b.marks[m] {
				paint(row, b.Range, '▲')
			}
		}
	}
	for lane, strip := range strips {
		rows = append(rows, []string{k.lanes.name(lane), string(strip)})
	}
	for m, row := range marks {
		if k.markTops[m] > 0 {
			rows = append(rows, []string{markNames[m], string(row)})
		}
	}
	return columns(append(rows, []string{"", textEnds("MinKey", "MaxKey", stripWidth)}))
}

func textEnds(left, right string, width int) string {
	return fmt.Sprintf("%s %*s", left, max(width-len(left)-1, 0), right)
}
