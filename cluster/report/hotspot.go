package report

import (
	"fmt"
	"slices"

	"github.com/shardarium/shardarium/cluster/report/internal/page"
	"github.com/shardarium/shardarium/cluster/report/internal/scene"
	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/internal/prose"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/shardkey"
)

// A trend is how the keys of a run's later writes move on. The zero value is none.
type trend struct {
	// field is the first of the key that changes. Those before it keep one value.
	field int
	verb  string // "rises" or "falls"
	end   string // "top" or "bottom"
}

func trendOf(h *workload.History) trend {
	var medians []shardkey.Key
	for _, in := range h.Intervals {
		if len(in.Keys) > 0 {
			medians = append(medians, in.Keys[len(in.Keys)/2])
		}
	}
	medians = medians[len(medians)/2:]
	if len(medians) < 3 {
		return trend{}
	}
	first, last := medians[0].Document(), medians[len(medians)-1].Document()
	field := slices.IndexFunc(h.Key.Fields(), func(f shardkey.Field) bool {
		return !rawbson.Lookup(first, f.Path).Equal(rawbson.Lookup(last, f.Path))
	})
	switch {
	case field < 0 || field == h.Key.HashedField():
		return trend{}
	case slices.IsSortedFunc(medians, shardkey.Key.Compare):
		return trend{field, "rises", "top"}
	case slices.IsSortedFunc(medians, func(a, b shardkey.Key) int { return b.Compare(a) }):
		return trend{field, "falls", "bottom"}
	}
	return trend{}
}

// label is for the hot chunk on the stage.
func (t trend) label() string {
	if t.verb == "" || t.field > 0 {
		return "The hotspot: most new documents land in this chunk"
	}
	return fmt.Sprintf("The hotspot: the key only %s, so new documents land in the %s chunk", t.verb, t.end)
}

func (d *diagnosis) onHotspot() {
	if !d.Hotspot || d.HotspotInDoubt() {
		return
	}
	const tooLate = " The balancer moves data only after it has landed."
	name := func(field int) string { return "`" + brief(d.Key.Fields()[field].Path) + "`" }
	f := page.Finding{
		Tone: scene.Bad,
		What: fmt.Sprintf("One shard at a time takes %s of the inserts, so more shards would not speed up writes.",
			prose.Percent(d.BusiestShare)),
		Why: "Keys that arrive together fall in one [[chunk]], a range of keys that lives on one shard." + tooLate,
		Do: "Begin the key with a field that differs between documents that arrive together, and that your " +
			"queries name. " + tryAdvise,
	}
	switch t := trendOf(d.History); {
	case t.verb != "":
		where := fmt.Sprintf("%s only %s, so each new document falls in the %s [[chunk]]: the range of keys at that end",
			name(t.field), t.verb, t.end)
		if t.field > 0 {
			where = fmt.Sprintf("Most new documents have the same %s, and %s only %s. So they fall in one [[chunk]]: "+
				"the range of keys at that value's %s end", name(t.field-1), name(t.field), t.verb, t.end)
		}
		f.Why = where + ", which lives on one shard." + tooLate
		f.Do = fmt.Sprintf("Put a field with many values, which your queries name, before %s in the key. Or hash %[1]s, "+
			"though a query for a range of it then asks every shard. %s", name(t.field), tryAdvise)
	case len(d.Oversized) > 0 && prose.Ratio(d.Oversized[0].Bytes, d.Bytes) > d.BusiestShare/2:
		common := d.Oversized[0]
		f.Why = fmt.Sprintf("%s of the data has the one key value %s. A value lies in one [[chunk]], "+
			"a range of keys that lives on one shard.", prose.Percent(prose.Ratio(common.Bytes, d.Bytes)), brief(common.Value))
	case d.Key.HashedField() == 0:
		f.Why = fmt.Sprintf("Documents that arrive together have the same %s, and so the same hash. "+
			"They fall in one [[chunk]], a range of keys that lives on one shard.", name(0))
	}
	if hops(d.Outcome) {
		f.Why += " The hotspot hops from shard to shard, so totals over time only look even."
	}
	d.add(d.key+" is a poor shard key: it makes a hotspot", f)
}

// hops reports whether a hotspot visited so many shards that their totals hide it.
func hops(o *workload.Outcome) bool {
	var most, all int64
	for _, s := range o.Shards {
		most, all = max(most, s.Inserts), all+s.Inserts
	}
	return o.Hotspot && scene.Load(prose.Ratio(most, all), len(o.Shards)) != scene.Bad
}
