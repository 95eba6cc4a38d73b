package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/internal/bytesize"
	"github.com/shardarium/shardarium/internal/prose"
)

// How many rows a list gets. --json has them all.
const (
	listedShards = 16
	listedRows   = 8
	barWidth     = 16
)

// printOutcome ends on the conclusion, where the eye is when the command returns.
func printOutcome(out io.Writer, o *workload.Outcome) error {
	var p page
	for _, note := range o.Setting() {
		p.say(note)
	}
	p.shards(o)
	p.windows(o)
	p.balancing(o)
	p.oversized(o)
	p.queries(o)
	if len(o.Doubts) > 0 {
		p.heading("What the sample cannot prove")
		p.items(o.Doubts)
	}
	p.assumptions(o.Assumptions, o.Notes)
	p.heading("%s", o.Conclusion)
	p.say(o.Remedy)
	p.say(sizeHint(o))
	_, err := io.WriteString(out, p.String())
	return err
}

// assumptions adds what a result rests on, and then the notes on its input.
func (p *page) assumptions(assumptions []workload.Assumption, notes []string) {
	const labelWidth = len("retention") + 1
	if len(assumptions)+len(notes) == 0 {
		return
	}
	p.heading("What was assumed")
	add := func(label workload.Topic, text string) { p.wrap(fmt.Sprintf("  %-*s", labelWidth, label), text) }
	for _, a := range assumptions {
		add(a.Topic, a.Text)
	}
	for _, note := range notes {
		add("note", note)
	}
}

func (p *page) shards(o *workload.Outcome) {
	p.heading("Where the data ended up, and where the inserts went")
	shards := slices.Clone(o.Shards)
	if len(shards) > listedShards {
		slices.SortStableFunc(shards, func(a, b cluster.ShardShare) int {
			return cmp.Compare(b.Inserts+b.Documents, a.Inserts+a.Documents)
		})
		shards = slices.Delete(shards, listedShards/2, len(shards)-listedShards/2)
	}
	var inserted int64
	for _, s := range o.Shards {
		inserted += s.Inserts
	}
	var most float64 // both bars have one scale, and the longest fills the width
	for _, s := range shards {
		most = max(most, prose.Ratio(s.Inserts, inserted), prose.Ratio(s.Bytes, o.Bytes))
	}
	stretch := 1 / most
	rows := [][]string{{"shard", "chunks", "documents", "size", "data", "", "inserts", ""}}
	for i, s := range shards {
		if hidden := len(o.Shards) - len(shards); hidden > 0 && i == listedShards/2 {
			rows = append(rows, []string{fmt.Sprintf("… %d more", hidden)})
		}
		data, inserts := prose.Ratio(s.Bytes, o.Bytes), prose.Ratio(s.Inserts, inserted)
		rows = append(rows, []string{
			string(s.Name), humanize.Comma(int64(s.Chunks)), humanize.Comma(s.Documents), bytesize.Format(s.Bytes),
			percent(data), prose.Bar(data*stretch, barWidth), percent(inserts), prose.Bar(inserts*stretch, barWidth),
		})
	}
	p.table("lrrrrlrl", rows)
}

func (p *page) windows(o *workload.Outcome) {
	if len(o.Shards) == 1 || len(o.Windows) == 1 || o.TooSmall {
		return
	}
	p.heading("The busiest shard's share of the inserts, as the collection grew (even is %s)",
		percent(1/float64(len(o.Shards))))
	rows := [][]string{{"up to", "shard", "share", "", "at a time"}}
	for _, w := range o.Windows {
		rows = append(rows, []string{
			bytesize.Format(w.Bytes),
			string(w.Shard),
			percent(w.Share),
			prose.Bar(w.Share, barWidth),
			percent(w.Momentary),
		})
	}
	// Only a hotspot that moves within the windows needs the last column.
	if last := o.Windows[len(o.Windows)-1]; !o.Hotspot || last.Momentary < last.Share+0.1 {
		for i := range rows {
			rows[i] = rows[i][:4]
		}
	}
	p.table("rlrlr", rows)
}

func (p *page) balancing(o *workload.Outcome) {
	if o.Loading < time.Second {
		p.heading("What the balancer did")
	} else {
		p.heading("What the balancer did, at %s inserts a second for %s of virtual time",
			prose.Rounded(o.Rate), prose.Roughly(o.Loading))
	}
	lines := []string{
		fmt.Sprintf("%s and %s left %s.", prose.Count(o.Splits, "split"), prose.Count(o.Merges, "merge"),
			prose.Count(o.Chunks, "chunk")),
		fmt.Sprintf("%s moved %s.", prose.Count(o.Migrations, "migration"), bytesize.Format(o.Migrated.Bytes)),
		fmt.Sprintf("It flagged %s as jumbo.", prose.Count(len(o.Jumbo), "chunk")),
	}
	if o.Spreading > 0 {
		lines = append(lines, fmt.Sprintf("It took %s to spread the data that the collection had.",
			prose.Roughly(o.Spreading)))
	}
	if o.Expired.Documents > 0 {
		lines = append(lines, fmt.Sprintf("%s expired, which left %s empty.",
			bytesize.Format(o.Expired.Bytes), prose.Count(o.EmptyChunks, "chunk")))
	}
	if o.Settling > time.Hour && o.Unsettled == "" {
		lines = append(lines, fmt.Sprintf("It fell behind, and went on for %s after the last insert.",
			prose.Roughly(o.Settling)))
	}
	for _, stay := range o.Stays[:min(len(o.Stays), listedRows)] {
		lines = append(lines, fmt.Sprintf("It rests: %s.", stay))
	}
	p.items(lines)
}

func (p *page) oversized(o *workload.Outcome) {
	if len(o.Oversized) == 0 {
		return
	}
	p.heading("Key values too big to move: %s (MongoDB flags one as jumbo only if the balancer tries it)",
		humanize.Comma(int64(len(o.Oversized))))
	rows := [][]string{{"value", "documents", "size", "shard", "flagged", "too big from"}}
	for _, v := range o.Oversized {
		flagged := "no"
		if v.Flagged {
			flagged = "jumbo"
		}
		rows = append(rows, []string{
			v.Value,
			humanize.Comma(v.Documents),
			bytesize.Format(v.Bytes),
			string(v.Shard),
			flagged,
			bytesize.Format(v.TooBigAt) + " in all",
		})
	}
	p.longTable("lrrllr", rows, 6*listedRows)
}

func (p *page) queries(o *workload.Outcome) {
	if len(o.Queries) == 0 {
		return
	}
	p.heading("Where the queries go: %s to one shard, %s to several, %s scatter-gather",
		percent(o.Routes.SingleShard), percent(o.Routes.MultiShard), percent(o.Routes.ScatterGather))
	rows := [][]string{{"query", "share", "one shard", "scattered", "shards"}}
	for _, q := range o.Queries {
		rows = append(rows, []string{
			string(q.Kind) + " " + q.Shape,
			percent(q.Share),
			percent(q.SingleShard),
			percent(q.ScatterGather),
			fmt.Sprintf("%.1f", q.MeanShards),
		})
	}
	p.longTable("lrrrr", rows, listedRows)
	for _, q := range o.Queries[:min(len(o.Queries), listedRows)] {
		if q.Refused > 0 {
			p.items([]string{fmt.Sprintf("Refused: %s of %s %s: %s", percent(q.Refused), q.Kind, q.Shape, q.Refusal)})
		}
	}
	p.traffic(o)
}

// traffic lists the shards' shares of the queries, the busiest first.
func (p *page) traffic(o *workload.Outcome) {
	share := func(t workload.Traffic, shard int) float64 {
		if t.Shares == nil {
			return 0
		}
		return t.Shares[shard]
	}
	shards := make([]int, len(o.Shards))
	for i := range shards {
		shards[i] = i
	}
	busiest := func(shard int) float64 { return max(share(o.Reads, shard), share(o.Updates, shard)) }
	slices.SortStableFunc(shards, func(a, b int) int { return cmp.Compare(busiest(b), busiest(a)) })
	rows := [][]string{{"shard", "reads", "updates and deletes"}}
	for _, i := range shards {
		rows = append(rows,
			[]string{string(o.Shards[i].Name), percent(share(o.Reads, i)), percent(share(o.Updates, i))})
	}
	p.heading("Each shard's share of the queries")
	p.longTable("lrr", rows, listedRows)
}

func percent(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) }
