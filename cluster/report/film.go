package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/report/internal/page"
	"github.com/shardarium/shardarium/cluster/report/internal/scene"
	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/internal/prose"
	"github.com/shardarium/shardarium/shardkey"
)

// filmBytes is the room for a film. Its events get what the rest leaves.
const filmBytes = 2200 << 10

// A filming turns each interval of a simulation's history into a frame.
type filming struct {
	*scene.Builder
	outcome *workload.Outcome
	history *workload.History
	axis    scene.Axis
	times   []string
	room    int // for the events of the frames to come
}

func filmOf(o *workload.Outcome) *page.Film {
	h := o.History
	f := &filming{outcome: o, history: h, axis: finalAxis(o), times: timesOf(h)}
	f.Builder = scene.NewBuilder(f.axis, h.Shards, h.Zones)
	if hasAllData(o) {
		f.Holds = "ends up with"
	}
	film := &page.Film{Scene: &f.Scene, Opening: len(h.Intervals) - 1}
	for step := range h.Intervals {
		f.Frames = append(f.Frames, f.frame(step))
		if len(f.Frames[step].Dots) > 0 {
			film.Opening = step // the last with inserts, which shows where they go
		}
	}
	f.markWritten()
	film.Caption = f.caption()
	film.Charts = []page.Chart{
		heatChart(h, f.times), insertsChart(o, f.times),
		bytesChart(h, f.times, Data, "Data on each shard"), bytesChart(h, f.times, Donated, "Data migrated away"),
	}
	f.room = filmBytes - scene.EncodedSize(film)
	for step, in := range h.Intervals {
		f.tell(&f.Frames[step], in, len(h.Intervals)-step)
	}
	return film
}

func hasAllData(o *workload.Outcome) bool { return o.Collection != nil && o.Expired.Bytes == 0 }

// finalAxis makes each range as wide as the data that it ends up with, so that nothing shifts from step to step.
func finalAxis(o *workload.Outcome) scene.Axis {
	var cuts scene.Cuts
	var written []shardkey.Key
	cuts.AddZones(o.History.Zones)
	for _, in := range o.History.Intervals {
		cuts.AddTable(in.Table)
		cuts.AddEvents(in.Events)
		written = append(written, in.Keys...)
	}
	cuts.Add(written...)
	if hasAllData(o) {
		return scene.NewAxis(o.Collection.Table(), o.Collection.ChunkSizes(), &cuts, scene.DataIn(o.Collection))
	}
	// Otherwise the history's sample of the writes has to do.
	slices.SortFunc(written, shardkey.Key.Compare)
	count := func(r chunk.Range) int64 {
		from, _ := slices.BinarySearchFunc(written, r.Min, shardkey.Key.Compare)
		to, _ := slices.BinarySearchFunc(written, r.Max, shardkey.Key.Compare)
		return int64(to-from) << 10
	}
	var sizes []chunk.Size
	for ch := range lastTable(o.History).All() {
		sizes = append(sizes, chunk.Size{Bytes: count(ch.Range)})
	}
	return scene.NewAxis(lastTable(o.History), sizes, &cuts, count)
}

// timesOf says when each step ends, finely enough to tell it from its neighbours.
func timesOf(h *workload.History) []string {
	times := []string{"at the start"}
	for step := 1; step < len(h.Intervals); step++ {
		gap := time.Hour
		for _, in := range h.Intervals[step:min(step+2, len(h.Intervals))] {
			gap = min(gap, cmp.Or(in.End.Sub(in.Start), gap))
		}
		times = append(times, "after "+scene.Clock(elapsed(h, step), gap))
	}
	if last := len(times) - 1; last > 0 && times[last] == times[last-1] {
		times[last] = "at the end" // the balancer had nothing left to do
	}
	return times
}

// following returns the interval after a step, or an empty one. A frame shows the inserts that are about to arrive,
// since those go by the routing table that it draws.
func following(h *workload.History, step int) workload.Interval {
	if step+1 == len(h.Intervals) {
		return workload.Interval{}
	}
	return h.Intervals[step+1]
}

func (f *filming) frame(step int) scene.Frame {
	in, next := f.history.Intervals[step], following(f.history, step)
	shares := make([]cluster.ShardShare, len(in.Shards))
	for i, s := range in.Shards {
		shares[i] = cluster.ShardShare{Bytes: s.Bytes, Chunks: s.Chunks}
	}
	var tooBig []workload.OversizedValue
	var tooBigKeys []shardkey.Key
	for _, value := range f.outcome.Oversized {
		if min(value.TooBigAt, f.outcome.Bytes) <= in.Size().Bytes {
			tooBig, tooBigKeys = append(tooBig, value), append(tooBigKeys, value.Key)
		}
	}
	frame := f.Frame(in.Table, shares, tooBigKeys)
	frame.When = f.times[step]
	frame.Inserts = insertShares(f.outcome, next)
	if f.outcome.Hotspot {
		frame.Hot = scene.Overloaded(frame.Inserts)
	}
	for i, k := range next.Keys {
		frame.Dots = append(frame.Dots, f.Dot(k, in.Table.Find(k).Shard, i))
	}
	if hot, share := scene.BusiestChunk(in.Table, next.Keys); f.outcome.Hotspot && share > 0.5 {
		frame.Causes = append(frame.Causes, f.Cause(hot, trendOf(f.history).label()))
	}
	if len(tooBig) > 0 {
		largest := tooBig[0]
		text := brief(largest.Value) + " is one key value, so its chunk cannot be split"
		frame.Causes = append(frame.Causes, f.Cause(in.Table.Find(largest.Key), text))
	}
	return frame
}

// insertShares gives each lane's share of a step's inserts, or nil if it had none.
// A hotspot that hops may visit many shards within a step, so its shares are those of the step's first moment.
func insertShares(o *workload.Outcome, in workload.Interval) []float64 {
	hopping := hops(o)
	shares := scene.ByLane(len(in.Shards), func(i int) float64 {
		if hopping {
			return in.Shards[i].Momentary
		}
		return float64(in.Shards[i].Inserts)
	})
	return scene.Shares(shares)
}

// tell gives a frame its events, and sums them up. Where its share of the room is too little, it takes the rarest
// kinds first, and then migrations.
func (f *filming) tell(frame *scene.Frame, in workload.Interval, framesLeft int) {
	events := slices.DeleteFunc(slices.Clone(in.Events), func(e cluster.Event) bool { return !scene.Telling(e) })
	routine := []cluster.EventKind{
		cluster.MigrationCommitted,
		cluster.ChunkSplit,
		cluster.MigrationAborted,
		cluster.ChunksMerged,
	}
	slices.SortStableFunc(events, func(a, b cluster.Event) int {
		return cmp.Compare(slices.Index(routine, a.Kind), slices.Index(routine, b.Kind))
	})
	migrations, keepFree := 0, f.room-f.room/framesLeft
	for _, e := range events {
		if f.room < keepFree {
			break
		}
		known := len(f.Bounds)
		placed := f.Event(e)
		frame.Events = append(frame.Events, placed)
		f.room -= scene.EncodedSize(placed) + scene.EncodedSize(f.Bounds[known:])
		if e.Kind == cluster.MigrationCommitted {
			migrations++
		}
	}
	slices.SortFunc(frame.Events, func(a, b scene.Event) int { return cmp.Compare(a.Serial, b.Serial) })

	frame.Summary = fmt.Sprintf("%s and %s.", prose.Count(in.Migrations, "migration"), prose.Count(in.Splits, "split"))
	switch {
	case in.Splits+in.Migrations == 0:
		frame.Summary = "No migration or split."
	case migrations < in.Migrations:
		frame.Summary += fmt.Sprintf(" The first %d migrations are drawn and listed; a smaller run shows each.", migrations)
	case in.Splits > 0 && !slices.ContainsFunc(events, func(e cluster.Event) bool { return e.Kind == cluster.ChunkSplit }):
		frame.Summary += " A migration splits its range off the donor's chunk."
	}
}

// markWritten lets the stage fade the part of the axis that no document has reached yet.
func (f *filming) markWritten() {
	if f.history.Intervals[0].Size().Bytes > 0 {
		return
	}
	low, high := 1.0, 0.0
	for step := range f.history.Intervals {
		if keys := following(f.history, step).Keys; len(keys) > 0 {
			low, high = min(low, f.axis.At(keys[0])), max(high, f.axis.End(keys[len(keys)-1]))
		}
		if low <= high && high-low < 1 {
			f.Frames[step].Written = []float64{low, high}
		}
	}
}

func (f *filming) caption() string {
	parts := []string{
		"Keys rise from left to right. Each block is a chunk, in the lane of its shard, and as wide as the data " +
			"that its range gets in the whole run. An arrow is a migration in this step, and ▾ a split.",
	}
	if slices.ContainsFunc(f.Frames, func(frame scene.Frame) bool { return frame.Sampled }) {
		parts = append(parts, "Where chunks are too many to draw, each hairline is the chunk at that place.")
	}
	if f.outcome.Scale > 1 {
		parts = append(parts, "A bound that ends in “+25%” lies that far towards the sample’s next key.")
	}
	return strings.Join(parts, " ")
}
