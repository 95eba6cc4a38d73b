package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/report/internal/page"
	"github.com/shardarium/shardarium/cluster/report/internal/scene"
	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/internal/bytesize"
	"github.com/shardarium/shardarium/internal/prose"
)

// A diagnosis explains the verdicts of an outcome. It reaches none of its own.
type diagnosis struct {
	*workload.Outcome
	key      string
	headline string
	findings []page.Finding // the gravest first
}

const tryAdvise = "`shardarium advise` ranks keys for your data."

func diagnose(o *workload.Outcome) *diagnosis {
	d := &diagnosis{Outcome: o, key: brief(o.Key.String())}
	d.onHotspot()
	d.onOversized()
	d.onRefusals()
	d.onRestlessness()
	d.onHotQueries(o.Reads, "reads")
	d.onScatter()
	d.onHotQueries(o.Updates, "updates and deletes")
	d.onSmallness()
	d.onUncertainties()
	d.onUnevenness()
	if len(d.findings) == 0 {
		d.onSuccess()
	}
	return d
}

// add notes a finding. The first gives the page its headline.
func (d *diagnosis) add(headline string, f page.Finding) {
	d.headline = cmp.Or(d.headline, headline)
	d.findings = append(d.findings, f)
}

func (d *diagnosis) onOversized() {
	if len(d.Oversized) == 0 {
		return
	}
	largest := d.Oversized[0]
	d.add(d.key+" is a poor shard key: it makes chunks too big to move", page.Finding{
		Tone: scene.Bad,
		What: fmt.Sprintf("%s grew too big to move, and %s ends with %s of the data.",
			prose.Count(len(d.Oversized), "key value"), prose.Abridged(string(fullestShard(d.Outcome).Name)),
			prose.Percent(fullestShare(d.Outcome))),
		Why: fmt.Sprintf("A [[chunk]], a range of keys on one shard, can be split only between two key values. "+
			"The documents with %s take %s, where a chunk should hold %s, so theirs can only grow.",
			brief(largest.Value), bytesize.Format(largest.Bytes), bytesize.Format(d.ChunkSize)),
		Do: "Add a field to the end of the key that tells such documents apart, such as `_id`. " +
			"On a collection that is sharded already, `refineCollectionShardKey` does that without rewriting it.",
	})
}

func (d *diagnosis) onRefusals() {
	if d.Routes.Refused == 0 {
		return
	}
	why := "Some writes must name the whole shard key, and these do not."
	if i := slices.IndexFunc(d.Queries, func(q workload.QueryShape) bool { return q.Refusal != "" }); i >= 0 {
		why = sentence(brief(shapeText(d.Queries[i])) + " gets this error: " + d.Queries[i].Refusal)
	}
	d.add(fmt.Sprintf("Under %s, MongoDB %s refuses some of the queries", d.key, d.Version), page.Finding{
		Tone: scene.Bad, What: prose.Percent(d.Routes.Refused) + " of the queries would fail.", Why: why,
		Do: "Add the key's fields to their filters, or choose a key that they name.",
	})
}

func (d *diagnosis) onRestlessness() {
	if d.Unsettled != "" {
		d.add("Under "+d.key+", the balancer never comes to rest", page.Finding{
			Tone: scene.Bad, What: "The balancer went on moving data, so the figures are those of one moment.",
			Why: sentence(d.Unsettled), Do: "Add a field to the key that parts the large documents, or raise the chunk size.",
		})
	}
}

func (d *diagnosis) onHotQueries(t workload.Traffic, queries string) {
	if t.Hotspot {
		d.add(fmt.Sprintf("%s is a poor shard key: it makes a hotspot of %s", d.key, queries), page.Finding{
			Tone: scene.Bad,
			What: fmt.Sprintf("%s takes %s of the %s.", prose.Abridged(string(t.Shard)), prose.Percent(t.Share), queries),
			Why: "Most of them ask for keys that lie together. The balancer evens out data, not work, so it leaves those " +
				"on one shard.",
			Do: "Begin the key with a field in which the busiest queries differ.",
		})
	}
}

func (d *diagnosis) onUncertainties() {
	for _, open := range d.CannotTell {
		what := "The input cannot show whether this key spreads inserts."
		switch {
		case open.Topic == workload.OnValues:
			what = "The input cannot show whether a key value grows too big to move."
		case open.Topic == workload.OnQueries:
			what = "The input cannot show where the application's queries go."
		case d.HotspotInDoubt():
			what = fmt.Sprintf("In the order that was tried, one shard at a time takes %s of the inserts.",
				prose.Percent(d.BusiestShare))
		}
		d.add("Cannot tell whether "+d.key+" is a good shard key",
			page.Finding{Tone: scene.Care, What: what, Why: sentence(open.Reason), Do: open.Remedy})
	}
}

func (d *diagnosis) onScatter() {
	tone := scene.Scatter(d.Routes.ScatterGather)
	if tone == scene.Good || len(d.Queries) == 0 {
		return
	}
	heaviest := slices.MaxFunc(d.Queries, func(a, b workload.QueryShape) int {
		return cmp.Compare(a.Share*a.ScatterGather, b.Share*b.ScatterGather)
	})
	share := prose.Percent(d.Routes.ScatterGather)
	why := fmt.Sprintf(
		"Their filters do not narrow %s, so the router cannot tell which shard has the answer, and asks them all.", d.key)
	if d.Key.HashedField() >= 0 {
		why += " A hashed field is narrowed only by an exact value."
	}
	d.add(fmt.Sprintf("Under %s, %s of the queries ask every shard", d.key, share), page.Finding{
		Tone: tone, Why: why,
		What: fmt.Sprintf("%s of the queries ask every shard, so more shards would not speed them up.", share),
		Do: fmt.Sprintf("Begin the key with a field that they name. The heaviest is %s, with %s of all queries.",
			brief(shapeText(heaviest)), prose.Percent(heaviest.Share)),
	})
}

func (d *diagnosis) onSmallness() {
	switch {
	case len(d.Shards) == 1:
		d.add("One shard cannot show how "+d.key+" spreads", page.Finding{
			Tone: scene.Care, What: "All the data and every operation went to the one shard.",
			Why: "With one shard there is nothing to balance.", Do: "Run it again with several, as with `--shards 4`.",
		})
	case d.TooSmall:
		d.add("Too little data to judge "+d.key, page.Finding{
			Tone: scene.Care, What: "The balancer did not get to use every shard, so the spread says little about the key.",
			Why: fmt.Sprintf("It waits for one shard to get several chunks ahead. With chunks of %s, %s is too little.",
				bytesize.Format(d.ChunkSize), bytesize.Format(d.Bytes)),
			Do: "Let the documents stand for your real collection with `--size`, or lower `--chunk-size`.",
		})
	}
}

func (d *diagnosis) onUnevenness() {
	if d.TooSmall || d.Hotspot || len(d.Oversized) > 0 || !d.Uneven() {
		return
	}
	why := "Some ranges of keys get more inserts than others, and the balancer evens out data, not work."
	if len(d.History.Zones) > 0 {
		why = "Zones tie ranges of keys to certain shards, and the balancer evens out only within each zone."
	}
	if len(d.Stays) > 0 {
		why += " " + sentence("It rests because "+d.Stays[0].String())
	}
	d.add(d.key+" spreads unevenly", page.Finding{
		Tone: scene.Care,
		Why:  why,
		What: fmt.Sprintf(
			"The busiest shard takes %s of the inserts and the fullest holds %s of the data. An even share is %s.",
			prose.Percent(d.BusiestShare), prose.Percent(fullestShare(d.Outcome)),
			prose.Percent(1/float64(len(d.Shards)))),
		Do: "Size the shards for the busiest one, or try a key with more values. " + tryAdvise,
	})
}

func (d *diagnosis) onSuccess() {
	f := page.Finding{
		Tone: scene.Good, What: sentence(d.Conclusion),
		Why: "Documents that arrive together have keys far apart, so they fall in different [[chunks]]: ranges of keys, " +
			"each on one shard. No key value is too big to move.",
		Do: "Give your queries with `--queries`: without them, this says nothing of reads.",
	}
	headline := []string{d.key, "spreads inserts and data evenly"}
	if len(d.Queries) > 0 {
		f.Do = "Nothing here speaks against this key. To see whether another does better, " + tryAdvise
		headline = append(headline,
			fmt.Sprintf("and sends %s of the queries to one shard", prose.Percent(d.Routes.SingleShard)))
	}
	d.add(strings.Join(headline, " "), f)
}

func insertsTone(o *workload.Outcome) scene.Tone {
	switch {
	case o.HotspotInDoubt():
		return scene.Care
	case o.Hotspot:
		return scene.Bad
	}
	return unevenTone(o, o.BusiestShare)
}

func dataTone(o *workload.Outcome) scene.Tone { return unevenTone(o, fullestShare(o)) }

// unevenTone passes no judgement where the outcome has none, and none harsher than the outcome's.
func unevenTone(o *workload.Outcome, share float64) scene.Tone {
	switch {
	case o.TooSmall || len(o.Shards) == 1:
		return ""
	case !o.Uneven():
		return scene.Good
	}
	return scene.Load(share, len(o.Shards))
}

func shardNames(shards []cluster.ShardShare) []cluster.ShardID {
	names := make([]cluster.ShardID, len(shards))
	for i, s := range shards {
		names[i] = s.Name
	}
	return names
}
