package report

import (
	"cmp"
	"math"
	"slices"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/report/internal/scene"
	"github.com/shardarium/shardarium/shardkey"
)

// keyColumns is how finely the key space is drawn.
const keyColumns = 800

// A keyAxis is a scene's axis in whole columns. A picture cannot be zoomed or pointed at, so a little of the
// width is shared out equally, and empty chunks show too.
type keyAxis struct {
	scene.Axis
	bytes int64
}

func newKeyAxis(collection *cluster.Collection, table *chunk.Table, zones []chunk.Zone) keyAxis {
	var cuts scene.Cuts
	cuts.AddZones(zones)
	var sizes []chunk.Size
	measure := scene.DataIn(collection)
	for ch := range table.All() {
		sizes = append(sizes, chunk.Size{Bytes: measure(ch.Range)})
	}
	a := keyAxis{Axis: scene.NewAxis(table, sizes, &cuts, measure)}
	_, a.bytes = a.Locate(table.Pattern().Max())
	return a
}

func (a keyAxis) column(k shardkey.Key) int {
	cuts, below := a.Locate(k)
	spare := max(float64(a.bytes)/8, 1)
	place := (float64(below) + spare*float64(cuts)/float64(a.Len()-1)) / (float64(a.bytes) + spare)
	return int(math.Round(place * keyColumns))
}

func (a keyAxis) share(k shardkey.Key) float64 { return float64(a.column(k)) / keyColumns }

// draw labels as many of the table's bounds as fit.
func (a keyAxis) draw(c *canvas, y int, table *chunk.Table) {
	c.ends(y+lineHeight, "MinKey", "MaxKey")
	type label struct {
		at   float64
		text string
	}
	placed := []label{{0, "MinKeyMinKey"}, {1, "MaxKeyMaxKey"}} // doubled, as they are not centred
	var bounds []label
	column := 0
	for ch := range table.All() {
		if at := a.column(ch.Min); at > column {
			column = at
			bounds = append(bounds, label{a.share(ch.Min), fit(scene.KeyLabel(table.Pattern(), ch.Min), 24*letterWidth)})
		}
	}
	// Halves come before quarters, and so on, so that the labels spread out.
	slices.SortStableFunc(bounds, func(p, q label) int { return cmp.Compare(fineness(p.at), fineness(q.at)) })
	for _, b := range bounds {
		if !slices.ContainsFunc(placed, func(p label) bool {
			return math.Abs(p.at-b.at)*plotWidth < float64((len([]rune(p.text+b.text))+2)*letterWidth)/2
		}) {
			placed = append(placed, b)
			c.tick(b.at, y, 5)
			c.text(across(b.at), y+lineHeight, muted+centred, b.text)
		}
	}
}

// fineness is how often a line must be halved for a cut to fall near a place.
func fineness(at float64) (halvings int) {
	for parts := 1.0; math.Abs(at-math.Round(at*parts)/parts) > 0.02; parts *= 2 {
		halvings++
	}
	return halvings
}
