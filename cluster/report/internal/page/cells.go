package page

import (
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/shardarium/shardarium/cluster/report/internal/scene"
	"github.com/shardarium/shardarium/internal/bytesize"
	"github.com/shardarium/shardarium/internal/prose"
)

// MaxRows is the most rows that a table embeds.
const MaxRows = 500

// Text is a cell of a few words, such as a name or a key.
func Text(text any) Cell { return Cell{Text: scene.Brief(fmt.Sprint(text), 200)} }

// Count is a cell with a whole number.
func Count[N int | int64](n N) Cell {
	return Cell{Text: humanize.Comma(int64(n)), Order: new(float64(n))}
}

// Size is a cell with a number of bytes.
func Size(bytes int64) Cell { return Cell{Text: bytesize.Format(bytes), Order: new(float64(bytes))} }

// Percent is a cell with a share, as a figure and a bar.
func Percent(share float64) Cell {
	return Cell{Text: prose.Percent(share), Order: new(scene.Round(share)), Bar: new(scene.Round(share))}
}

// Load is a cell with one shard's share of some work, judged against an even share.
func Load(share float64, shards int) Cell {
	c := Percent(share)
	c.Even, c.Tone = scene.Round(1/float64(shards)), scene.Load(share, shards)
	return c
}

// Toned returns the cell with a tone.
func (c Cell) Toned(tone scene.Tone) Cell {
	c.Tone = tone
	return c
}

// Noted returns the cell with smaller text beneath it.
func (c Cell) Noted(note string) Cell {
	c.Note = scene.Brief(note, 1000)
	return c
}

// TableOf makes a row of each item, up to MaxRows. Rest names where the others are to be found.
func TableOf[T any](items []T, rest string, columns []string, row func(T) []Cell) *Table {
	t := &Table{Columns: columns, Rows: [][]Cell{}}
	for _, item := range items[:min(len(items), MaxRows)] {
		t.Rows = append(t.Rows, row(item))
	}
	if len(items) > MaxRows {
		t.Beyond = fmt.Sprintf("These are the first %s of %s. %s has them all.",
			humanize.Comma(MaxRows), humanize.Comma(int64(len(items))), rest)
	}
	return t
}
