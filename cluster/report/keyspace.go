package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/prose"
)

// KeySpace draws a collection's chunks from MinKey to MaxKey: as one strip, and again in a lane for each shard.
// A chunk is about as wide as the data that it holds. Zones and jumbo chunks have rows of their own.
func KeySpace(collection *cluster.Collection) Picture {
	table := collection.Table()
	if table == nil {
		return notice("Chunks of "+string(collection.Namespace()), "It is not sharded, so it has none.")
	}
	k := newKeySpace(byBytes(collection), shardNames(collection.Distribution().Shards), collection.Zones(), table)
	title := fmt.Sprintf("%s of %s, by %s", prose.Count(table.Len(), "chunk"), collection.Namespace(), table.Pattern())
	return Picture{title, k.draw(table), k.text(table)}
}

// A keySpace lays out some routing tables of one collection alike, so that one can follow another in the same place.
type keySpace struct {
	axis   keyAxis
	lanes  lanes
	laneOf map[cluster.ShardID]int
	zones  []chunk.Zone

	stripTop, jumboTop, lanesTop int // jumboTop is 0 if no table has a jumbo chunk
}

const (
	stripHeight = 24
	jumboHeight = 10
	// A chunk in a lane gets at least this many columns, so that it shows on a phone.
	thinnestChunk = 3
	// Up to this many chunks have their ranges as tooltips.
	describedChunks = 200
)

func newKeySpace(weigh scale, shards []cluster.ShardID, zones []chunk.Zone, tables ...*chunk.Table) keySpace {
	k := keySpace{axis: newKeyAxis(weigh, zones, tables...), lanes: newLanes(shards), laneOf: map[cluster.ShardID]int{}, zones: zones}
	for i, name := range shards {
		k.laneOf[name] = k.lanes.of(i)
	}
	if len(zones) > 0 {
		k.stripTop = 24
	}
	k.lanesTop = k.stripTop + stripHeight + 14
	if slices.ContainsFunc(tables, hasJumbo) {
		k.jumboTop = k.stripTop + stripHeight + 6
		k.lanesTop += jumboHeight + 6
	}
	return k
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
}

// blocks returns about keyColumns blocks at most. Where chunks outnumber the columns, a column shows
// the chunk at its middle, or a jumbo one.
func (k keySpace) blocks(table *chunk.Table) (blocks []block) {
	from := 0
	for ch := range table.All() {
		to := k.axis.column(ch.Max)
		width := to - from
		gap := min(width/3, 2) // shows the bound between two chunks of one shard
		b := block{ch, min(from, keyColumns-1), max(width-gap, 1), k.laneOf[ch.Shard]}
		switch last := len(blocks) - 1; {
		case table.Len() <= keyColumns:
			blocks = append(blocks, b)
		case width == 0 && !ch.Jumbo:
		case last < 0 || blocks[last].column < b.column || width > 1:
			blocks = append(blocks, b)
		case !blocks[last].Jumbo:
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
	if k.jumboTop > 0 {
		c.label(k.jumboTop+jumboHeight/2, bold, "jumbo")
	}
	k.lanes.draw(&c, k.lanesTop)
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
	wide := max(b.width, thinnestChunk)
	c.printf(`<path fill="%s" d="%s%s">`, laneColour(b.lane), box(k.stripTop, b.width, stripHeight), box(k.lanesTop+b.lane*k.lanes.pitch, wide, k.lanes.thickness()))
	if described {
		c.printf("<title>%s</title>", escape(rangeText(b.Range)+" on "+prose.Abridged(string(b.Shard))))
	}
	c.WriteString("</path>\n")
	if b.Jumbo {
		c.printf(`<path class="jumbo" d="%s"/>`+"\n", box(k.jumboTop, wide, jumboHeight))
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
		drawnTo = k.axis.column(zone.Max) + thinnestChunk
		from, to := k.axis.share(zone.Min), k.axis.share(zone.Max)
		c.rect(from, to-from, 2, 17, ` opacity=".12"`)
		c.tick(from, 2, 20)
		c.tick(to, 2, 20)
		if name := fit(zone.Name, int((to-from)*narrowWidth)); name == zone.Name {
			c.text(across((from+to)/2), 15, centred+bold, name)
		} else if name := fit(zone.Name, int((to-from)*plotWidth)); name != "" {
			c.ifWide().text(across((from+to)/2), 15, centred+bold, name)
		}
	}
}

func rangeText(r chunk.Range) string {
	return fmt.Sprintf("[%s, %s)", prose.Abridged(r.Min.String()), prose.Abridged(r.Max.String()))
}

// text draws the lanes in characters. A half block begins a chunk that follows one of the same shard.
func (k keySpace) text(table *chunk.Table) string {
	blank := func() []rune { return []rune(strings.Repeat("·", stripWidth)) }
	paint := func(row []rune, r chunk.Range, mark rune) (from, to int) {
		from = min(k.axis.column(r.Min)*stripWidth/keyColumns, stripWidth-1)
		to = max(k.axis.column(r.Max)*stripWidth/keyColumns, from+1)
		for i := from; i < to; i++ {
			row[i] = mark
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
	jumbo, strips, previous := blank(), make([][]rune, k.lanes.count), -1
	for lane := range strips {
		strips[lane] = blank()
	}
	for _, b := range k.blocks(table) {
		if from, to := paint(strips[b.lane], b.Range, '█'); b.lane == previous && to-from > 1 {
			strips[b.lane][from] = '▐'
		}
		if previous = b.lane; b.Jumbo {
			paint(jumbo, b.Range, '▲')
		}
	}
	for lane, strip := range strips {
		rows = append(rows, []string{k.lanes.name(lane), string(strip)})
	}
	if k.jumboTop > 0 {
		rows = append(rows, []string{"jumbo", string(jumbo)})
	}
	return columns(append(rows, []string{"", textEnds("MinKey", "MaxKey", stripWidth)}))
}

func textEnds(left, right string, width int) string {
	return fmt.Sprintf("%s %*s", left, max(width-len(left)-1, 0), right)
}
