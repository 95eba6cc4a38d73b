package report

import (
	"fmt"
	"slices"

	"github.com/shardarium/shardarium/cluster/report/internal/page"
	"github.com/shardarium/shardarium/cluster/report/internal/scene"
	"github.com/shardarium/shardarium/cluster/workload"
)

func heatChart(h *workload.History, times []string) page.Chart {
	c := page.Chart{
		Title: "Writes by key range", Unit: page.Share, Steps: times, Peak: 1,
		Lead: "An even wash is good. A strong line is a hotspot: diagonal if the key rises, level if one value is popular.",
	}
	for _, band := range slices.Backward(h.Bands) {
		c.Bands = append(c.Bands,
			fmt.Sprintf("of the writes have keys from %s up to %s", scene.KeyText(band.Min), scene.KeyText(band.Max)))
	}
	for _, in := range h.Intervals {
		var writes []float64
		for _, n := range slices.Backward(in.Writes) {
			writes = append(writes, float64(n))
		}
		c.Values = append(c.Values, scene.Shares(writes))
	}
	return c
}

func insertsChart(o *workload.Outcome, times []string) page.Chart {
	c := page.Chart{
		Title: "Share of the inserts",
		Unit:  page.Share,
		Lanes: scene.Lanes(o.History.Shards),
		Steps: times,
		Peak:  1,
	}
	if hops(o) {
		c.Lead = "The hotspot hops from shard to shard, also between the moments shown."
	}
	for step := range o.History.Intervals {
		c.Values = append(c.Values, insertShares(o, following(o.History, step)))
	}
	return c
}

func bytesChart(h *workload.History, times []string, metric Metric, title string) page.Chart {
	c := page.Chart{Title: title, Unit: page.Bytes, Lanes: scene.Lanes(h.Shards), Steps: times}
	for _, in := range h.Intervals {
		values := scene.ByLane(len(in.Shards), func(i int) float64 { return float64(gauges[metric].read(in.Shards[i])) })
		c.Values = append(c.Values, values)
		c.Peak = max(c.Peak, highest(values))
	}
	return c
}
