package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/internal/bytesize"
	"github.com/shardarium/shardarium/internal/prose"
)

// A player is the key space and the shards' data as they ended, and a film of how they came to be so.
type player struct {
	KeySpace, Holdings drawing
	// Sampled is set if some frame has more chunks than it can draw.
	Sampled bool
	// Oversized is set if there is a row for values too big to move, and Scaled if bounds may lie between keys.
	Oversized, Scaled bool
	Film              film
}

// A film is what player.js needs to redraw a player at any step. Its measures are those of a keySpace.
type film struct {
	Colours       []string `json:"colours"` // of each lane
	Columns       int      `json:"columns"`
	Thinnest      int      `json:"thinnest"`
	StripTop      int      `json:"stripTop"`
	StripHeight   int      `json:"stripHeight"`
	MarkTops      []int    `json:"markTops"`
	MarkHeight    int      `json:"markHeight"`
	LanesTop      int      `json:"lanesTop"`
	LanePitch     int      `json:"lanePitch"`
	LaneThickness int      `json:"laneThickness"`
	Frames        []frame  `json:"frames"`
}

// A frame is the end of one step of a history.
type frame struct {
	State   string `json:"state"`
	Changes string `json:"changes"`
	// Blocks has three numbers for each: the columns since the last one's start, its width, and its lane.
	Blocks []int `json:"blocks"`
	// Marks has a digit for each block, in which a bit stands for each mark. Zeros at the end are left out.
	Marks string `json:"marks,omitempty"`
	// Thinned blocks are a sample that differs from frame to frame, so a change of lane there is no migration.
	Thinned bool `json:"thinned,omitempty"`
	// Bars are in thousandths of the width.
	Bars     []int    `json:"bars"`
	Holdings []string `json:"holdings,omitempty"`
	Events   []entry  `json:"events,omitempty"`
}

// An entry tells of one event.
type entry struct {
	What  string `json:"what"`
	Where string `json:"where,omitempty"`
	Why   string `json:"why"`
}

// eventBytes is the room for all of a film's events.
const eventBytes = 400 << 10

func newPlayer(o *workload.Outcome) *player {
	h := o.History
	var tables []*chunk.Table
	for _, in := range h.Intervals {
		tables = append(tables, in.Table)
	}
	weigh := byWrites(h)
	if o.Collection != nil {
		weigh = byBytes(o.Collection)
	}
	k, most := newKeySpace(weigh, h.Shards, h.Zones, tables...), gauges[Data].peak(h)
	var oversized []oversizedValue
	for _, value := range o.Oversized {
		oversized = append(oversized, oversizedValue{value.Key, min(value.TooBigAt, o.Bytes)})
	}
	k.markOversized(oversized)
	p := &player{
		KeySpace: k.draw(tables[len(tables)-1]), Holdings: drawHoldings(k.lanes, o.Shards, most, k.lanesTop, narrowWidth),
		Oversized: len(o.Oversized) > 0, Scaled: o.Scale > 1,
		Film: film{
			Columns: keyColumns, Thinnest: k.lanes.thinnest(),
			StripTop: k.stripTop, StripHeight: stripHeight, MarkTops: k.markTops[:], MarkHeight: markHeight,
			LanesTop: k.lanesTop, LanePitch: k.lanes.pitch, LaneThickness: k.lanes.thickness(),
		},
	}
	for lane := range k.lanes.count {
		p.Film.Colours = append(p.Film.Colours, k.lanes.colour(lane))
	}
	for step, in := range h.Intervals {
		f := newFrame(k, in, most)
		f.State = stateText(h, step)
		f.Changes, f.Events = tell(in, eventBytes/len(h.Intervals))
		p.Film.Frames, p.Sampled = append(p.Film.Frames, f), p.Sampled || in.Table.Len() > keyColumns
	}
	return p
}

// Last is the step at which the player opens.
func (p *player) Last() int { return len(p.Film.Frames) - 1 }

func (p *player) bytes() int { return p.KeySpace.bytes() + p.Holdings.bytes() + encodedSize(p.Film) }

func encodedSize[T film | entry](value T) int {
	encoded, _ := json.Marshal(value) // it holds only numbers and strings
	return len(encoded)
}

func newFrame(k keySpace, in workload.Interval, mostBytes int64) frame {
	f, column := frame{Thinned: in.Thinned}, 0
	var marks []byte
	for _, b := range k.blocks(in.Table, in.Size().Bytes) {
		digit := byte('0')
		for m, set := range b.marks {
			if set {
				digit += 1 << m
			}
		}
		f.Blocks, marks, column = append(f.Blocks, b.column-column, b.width, b.lane), append(marks, digit), b.column
	}
	f.Marks = strings.TrimRight(string(marks), "0")
	for lane, share := range k.lanes.peaks(func(i int) float64 { return prose.Ratio(in.Shards[i].Bytes, mostBytes) }) {
		if f.Bars = append(f.Bars, int(1000*share*k.lanes.barSpan(narrowWidth)+0.5)); k.lanes.named() {
			f.Holdings = append(f.Holdings, holding(in.Shards[lane].Bytes, in.Shards[lane].Chunks))
		}
	}
	return f
}

func stateText(h *workload.History, step int) string {
	in, chunks := h.Intervals[step], 0
	for _, s := range in.Shards {
		chunks += s.Chunks
	}
	when := "After " + timeLabel(h, step)
	if step == 0 {
		when = "At the start"
	}
	return when + ": " + holding(in.Size().Bytes, chunks)
}

// tell sums up a step, and lists as many of its events as there is room for, the rarest kinds first.
func tell(in workload.Interval, room int) (summary string, entries []entry) {
	events := slices.DeleteFunc(slices.Clone(in.Events), func(e cluster.Event) bool {
		return e.Kind == cluster.MigrationStarted || e.Kind == cluster.RangeDeleted // a migration's commit implies both
	})
	rank, seen := map[int64]int{}, map[string]int{}
	for _, e := range events {
		rank[e.Serial] = seen[string(e.Kind)+e.Reason]
		seen[string(e.Kind)+e.Reason]++
	}
	slices.SortStableFunc(events, func(a, b cluster.Event) int { return cmp.Compare(rank[a.Serial], rank[b.Serial]) })
	listed, splits, migrations := 0, 0, 0
	for ; listed < len(events); listed++ {
		if room -= encodedSize(newEntry(events[listed])); room < 0 {
			break
		}
		switch e := events[listed]; e.Kind {
		case cluster.ChunkSplit:
			splits += len(e.Chunks) - 1
		case cluster.MigrationCommitted:
			migrations++
		}
	}
	partial := listed < len(events) || in.EventsOmitted > 0 && (splits < in.Splits || migrations < in.Migrations)
	events = events[:listed]
	slices.SortFunc(events, func(a, b cluster.Event) int { return cmp.Compare(a.Serial, b.Serial) })
	for _, e := range events {
		entries = append(entries, newEntry(e))
	}
	if in.Splits+in.Migrations == 0 {
		return "No split or migration in this step.", entries
	}
	summary = fmt.Sprintf("%s and %s in this step.", prose.Count(in.Splits, "split"), prose.Count(in.Migrations, "migration"))
	switch {
	case partial:
		summary += " Some of them:"
	case splits < in.Splits:
		summary += " A migration splits its range off the donor's chunk."
	}
	return summary, entries
}

func newEntry(e cluster.Event) entry {
	from, to := prose.Abridged(string(e.Shard)), prose.Abridged(string(e.To))
	var what, where string
	switch e.Kind {
	case cluster.MigrationCommitted:
		what = fmt.Sprintf("Moved %s from %s to %s", bytesize.Format(e.Size.Bytes), from, to)
	case cluster.MigrationAborted:
		what, e.Reason = fmt.Sprintf("Failed to move from %s to %s", from, to), fmt.Sprint(e.Err)
	case cluster.ChunkSplit:
		what = fmt.Sprintf("Split in %d on %s", len(e.Chunks), from)
	default:
		if what = strings.ToUpper(string(e.Kind[:1])) + string(e.Kind[1:]); from != "" {
			what += " on " + from
		}
	}
	if !e.Range.Min.IsZero() {
		where = rangeText(e.Range)
	}
	return entry{pageText(what), pageText(where), pageText(e.Reason)}
}
