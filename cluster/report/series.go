package report

import (
	"cmp"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/internal/bytesize"
	"github.com/shardarium/shardarium/internal/prose"
)

// A Metric is something that a history measures of each shard, step by step.
type Metric string

// The metrics. The first two are what a shard held at a step's end; the others, what it did during the step.
const (
	Data       Metric = "Data"
	Chunks     Metric = "Chunks"
	Inserts    Metric = "Inserts"
	Operations Metric = "Operations" // inserts, reads, updates and deletes
	Donated    Metric = "Data migrated away"
	Received   Metric = "Data migrated in"
)

type gauge struct {
	read   func(workload.ShardInterval) int64
	format func(int64) string
	// flows is set for what happens during a step. It comes in bursts, so its shades go by doublings.
	flows bool
}

var gauges = map[Metric]gauge{
	Data:    {func(s workload.ShardInterval) int64 { return s.Bytes }, bytesize.Format, false},
	Chunks:  {func(s workload.ShardInterval) int64 { return int64(s.Chunks) }, counted("chunk"), false},
	Inserts: {func(s workload.ShardInterval) int64 { return s.Inserts }, counted("insert"), true},
	Operations: {
		func(s workload.ShardInterval) int64 { return s.Inserts + s.Reads + s.Writes },
		counted("operation"),
		true,
	},
	Donated:  {func(s workload.ShardInterval) int64 { return s.Donated }, bytesize.Format, true},
	Received: {func(s workload.ShardInterval) int64 { return s.Received }, bytesize.Format, true},
}

func counted(noun string) func(int64) string {
	return func(n int64) string {
		if n < 1e6 {
			return prose.Count(n, noun)
		}
		return humanize.Comma((n+5e5)/1e6) + "M " + noun + "s"
	}
}

// Series draws a metric over time, with a lane for each shard and one scale for all.
// Where the lanes are too many to have a height, they are shaded instead.
func Series(h *workload.History, metric Metric) Picture {
	h = cmp.Or(h, &workload.History{})
	l := newLanes(h.Shards)
	title := string(metric) + ", by shard and time"
	g, known := gauges[metric]
	if !known {
		return notice(title, "There is no such metric; use one of the package's constants.")
	}
	peak := g.peak(h)
	if peak == 0 {
		return notice(title, "None, on any shard.")
	}
	shares := make([][]float64, l.count)
	for _, in := range stepsOf(h) {
		for lane, value := range l.peaks(func(i int) float64 { return float64(g.read(in.Shards[i])) }) {
			shares[lane] = append(shares[lane], value/float64(peak))
		}
	}
	var c canvas
	l.draw(&c, 0, 1)
	scale, shadeOf := g.format(peak), shadeOfPeak
	if g.flows {
		scale, shadeOf = scale+" in "+g.busiestStep(h), shadeOfShare
	}
	var bottom int
	if l.named() {
		drawAreas(&c, l, shares)
		bottom = drawTimeAxis(&c, l.height(), h) + lineHeight
		c.label(bottom-8, muted, "full lane")
		c.text(across(0), bottom-4, muted, scale)
	} else {
		drawShades(&c, 0, l.height(), cool, shares, shadeOf)
		bottom = drawLegend(&c, drawTimeAxis(&c, l.height(), h), cool, "little", scale)
	}
	var rows [][]string
	for lane, row := range shares {
		rows = append(rows, []string{l.name(lane), sparkline(row, []rune("·▁▂▃▄▅▆▇█"))})
	}
	return Picture{title, c.finish(bottom), columns(append(rows, timeText(h), []string{"", "█ is " + scale}))}
}

func (g gauge) peak(h *workload.History) (peak int64) {
	for _, in := range stepsOf(h) {
		for _, s := range in.Shards {
			peak = max(peak, g.read(s))
		}
	}
	return peak
}

// busiestStep says how long the step with the peak took.
func (g gauge) busiestStep(h *workload.History) string {
	peak := g.peak(h)
	for _, in := range stepsOf(h) {
		if in.End.After(in.Start) &&
			slices.ContainsFunc(in.Shards, func(s workload.ShardInterval) bool { return g.read(s) == peak }) {
			return briefly(in.End.Sub(in.Start))
		}
	}
	return "one step"
}

// drawAreas fills each lane to a height for each step. Anything above none shows.
func drawAreas(c *canvas, l lanes, shares [][]float64) {
	const fine = 2 // heights to a pixel
	c.stretched(0, l.height(), len(shares[0]), fine*l.height(), func() {
		for lane, row := range shares {
			floor := fine * (lane*l.pitch + l.thickness())
			c.printf(`<path fill="%s" d="M0 %d`, l.colour(lane), floor)
			level := 0
			for step, share := range row {
				next := int(share*float64(fine*l.thickness()) + 0.5)
				if share > 0 {
					next = max(next, fine)
				}
				if next != level {
					c.printf("H%dV%d", step, floor-next)
				}
				level = next
			}
			c.printf(`H%dV%dz"/>`+"\n", len(row), floor)
		}
	})
}
