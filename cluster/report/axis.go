package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/shardkey"
)

// keyColumns is how finely the key space is drawn.
const keyColumns = 800

// A keyAxis places keys from left to right. Keys have an order but no distances, so a range is about as wide as the
// data that it holds. A little of the width is shared out equally, so that empty chunks show too.
type keyAxis struct {
	cuts    []shardkey.Key // in order, from the lowest key to the highest
	columns []int          // of each cut
}

// A scale weighs the ranges between cuts, in any unit.
type scale func(cuts []shardkey.Key) []float64

func byBytes(collection *cluster.Collection) scale {
	return func(cuts []shardkey.Key) []float64 {
		weights := make([]float64, len(cuts)-1)
		for i := range weights {
			size, _ := collection.DataSize(cluster.Bounds{Min: cuts[i], Max: cuts[i+1]}) // a shard that is down shows as empty
			weights[i] = float64(size.Bytes)
		}
		return weights
	}
}

// byWrites does without the collection: it shares each band's writes among the ranges that overlap it.
func byWrites(h *workload.History) scale {
	return func(cuts []shardkey.Key) []float64 {
		weights := make([]float64, len(cuts)-1)
		for band, r := range h.Bands {
			var writes int64
			for _, in := range h.Intervals {
				writes += in.Writes[band]
			}
			first, starts := slices.BinarySearchFunc(cuts, r.Min, shardkey.Key.Compare)
			if !starts {
				first--
			}
			end, _ := slices.BinarySearchFunc(cuts, r.Max, shardkey.Key.Compare)
			for i := first; i < end; i++ {
				weights[i] += float64(writes) / float64(end-first)
			}
		}
		return weights
	}
}

// newKeyAxis makes room for the zones and the chunks of tables.
func newKeyAxis(weigh scale, zones []chunk.Zone, tables ...*chunk.Table) keyAxis {
	var a keyAxis
	seen := map[string]bool{}
	cutAround := func(r chunk.Range) {
		for _, k := range [...]shardkey.Key{r.Min, r.Max} {
			if !seen[k.Ordered()] {
				seen[k.Ordered()], a.cuts = true, append(a.cuts, k)
			}
		}
	}
	for _, zone := range zones {
		cutAround(zone.Range)
	}
	for _, table := range tables {
		for ch := range table.All() {
			cutAround(ch.Range)
		}
	}
	slices.SortFunc(a.cuts, shardkey.Key.Compare)

	below := []float64{0} // the weight under each cut
	for i, weight := range weigh(a.cuts) {
		below = append(below, below[i]+weight)
	}
	last := len(a.cuts) - 1
	spare := max(below[last]/8, 1)
	for i := range a.cuts {
		place := (below[i] + spare*float64(i)/float64(last)) / (below[last] + spare)
		a.columns = append(a.columns, int(math.Round(place*keyColumns)))
	}
	return a
}

func (a keyAxis) column(k shardkey.Key) int {
	i, _ := slices.BinarySearchFunc(a.cuts, k, shardkey.Key.Compare)
	return a.columns[min(i, len(a.cuts)-1)]
}

func (a keyAxis) share(k shardkey.Key) float64 { return float64(a.column(k)) / keyColumns }

// draw labels as many of the table's bounds as fit: first for a phone, and then more for a wide screen.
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
			column, bounds = at, append(bounds, label{a.share(ch.Min), fit(keyLabel(table.Pattern(), ch.Min), 24*letterWidth)})
		}
	}
	// Halves come before quarters, and so on, so that the labels spread out.
	slices.SortStableFunc(bounds, func(p, q label) int { return cmp.Compare(fineness(p.at), fineness(q.at)) })
	for _, pass := range []struct {
		layer *canvas
		width float64
	}{{c, narrowWidth}, {c.ifWide(), plotWidth}} {
		for _, b := range bounds {
			if !slices.ContainsFunc(placed, func(p label) bool {
				return math.Abs(p.at-b.at)*pass.width < float64((len([]rune(p.text+b.text))+2)*letterWidth)/2
			}) {
				placed = append(placed, b)
				pass.layer.tick(b.at, y, 5)
				pass.layer.text(across(b.at), y+lineHeight, muted+centred, b.text)
			}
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

// keyLabel prints a key's values as briefly as an axis needs.
func keyLabel(pattern shardkey.Pattern, k shardkey.Key) string {
	var values []string
	for _, v := range rawbson.Elements(k.Document()) {
		switch {
		case v.Type == bson.TypeInt64 && len(values) == pattern.HashedField():
			values = append(values, strings.Replace(fmt.Sprintf("hash %.2g", float64(v.Int64())), "e+", "e", 1))
		case v.Type == bson.TypeDateTime:
			values = append(values, v.Time().UTC().Format(time.DateTime[:16]))
		case v.Type == bson.TypeObjectID:
			values = append(values, fit(v.ObjectID().Hex(), 14*letterWidth))
		default:
			values = append(values, rawbson.Format(v))
		}
	}
	for len(values) > 1 && values[len(values)-1] == "MinKey" { // padding, as in a zone's bounds
		values = values[:len(values)-1]
	}
	return strings.Join(values, ", ")
}
