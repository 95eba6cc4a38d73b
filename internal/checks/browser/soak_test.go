package browser

import (
	"flag"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/heapprofiler"
	"github.com/chromedp/cdproto/performance"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	soak       = flag.Duration("soak", 0, "leave the live page running for so long, and measure it")
	soakPace   = flag.Int("pace", 10_000, "operations a second, for -soak")
	soakShards = flag.Int("shards", 100, "shards, for -soak")
)

// metrics measures the tab after a collection of its garbage.
func (c *chromium) metrics(t *testing.T) map[string]float64 {
	_, err := chromedp.Call(c.ctx, performance.Enable, performance.EnableParams{
		TimeDomain: performance.EnableTimeDomainThreadTicks,
	})
	require.NoError(t, err)
	_, err = chromedp.Call(c.ctx, heapprofiler.CollectGarbage, cdp.Empty{})
	require.NoError(t, err)
	result, err := chromedp.Call(c.ctx, performance.GetMetrics, cdp.Empty{})
	require.NoError(t, err)
	values := map[string]float64{}
	for _, m := range result.Metrics {
		values[m.Name] = m.Value
	}
	return values
}

func TestARestartLeavesNothingBehindInTheTab(t *testing.T) {
	c, ok := browser.(*chromium)
	if !ok {
		t.Skip("only Chromium's protocol counts nodes")
	}
	b := openPlay(t)
	restart := func() {
		eval[any](b, `fetch("command", {method: "POST", body: JSON.stringify({do: "restart", setup: {
			workload: "orders", keys: ["{_id: 1}"], shards: 30, version: "8.0", paused: true}})})`)
		b.waitUntil("a new stage", func() bool { return b.count(".stage.old") == 0 && b.count(".track") == 30 })
		eval[any](b, `find(".stage").classList.add("old")`)
	}
	restart()
	before := c.metrics(t)["Nodes"]
	for range 5 {
		restart()
	}
	stage := float64(b.count(".stage *"))
	b.waitUntil("the old stages to be freed", func() bool { return c.metrics(t)["Nodes"] < before+2*stage })
}

// TestSoak logs how smooth the live page is, and requires that its memory stays level. The server's memory rises
// with each run's documents and falls when the run starts again, so the two halves' peaks are compared.
// Each half must be long enough for a whole run, of about 220,000 operations.
func TestSoak(t *testing.T) {
	c, ok := browser.(*chromium)
	if *soak == 0 || !ok {
		t.Skip("give -soak a duration, in Chromium")
	}
	b := openPlay(t)
	eval[any](b, `fetch("command", {method: "POST", body: JSON.stringify({do: "restart", setup: {
		workload: "orders", keys: ["{createdAt: 1}"], shards: %s, version: "8.0"}})})`, *soakShards)
	eval[any](b, `fetch("command", {method: "POST", body: JSON.stringify({do: "pace", pace: %s})})`, *soakPace)

	const samples = 60
	series := map[string][]float64{}
	began, before := time.Now(), c.metrics(t)
	for i := 1; i <= samples; i++ {
		gaps := eval[[]float64](b, `new Promise((done) => {
			const times = [];
			const note = (now) => {
				if (times.push(now) < 21) requestAnimationFrame(note);
				else done(times.slice(1).map((time, i) => time - times[i]));
			};
			requestAnimationFrame(note);
		})`)
		slices.Sort(gaps)
		time.Sleep(time.Until(began.Add(*soak * time.Duration(i) / samples)))
		now := c.metrics(t)
		var memory runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&memory)
		sample := map[string]float64{
			"tab":    now["JSHeapUsedSize"] / (1 << 20),
			"nodes":  now["Nodes"],
			"server": float64(memory.HeapAlloc) / (1 << 20),
		}
		for name, value := range sample {
			series[name] = append(series[name], value)
		}
		t.Logf(
			"%6s  tab %.1f MB, %.0f nodes; server %.1f MB; between paints %.0f ms, at the 95th percentile %.0f; main "+
				"thread %.0f%% busy; %s",
			time.Since(began).Round(time.Second),
			sample["tab"],
			sample["nodes"],
			sample["server"],
			gaps[10],
			gaps[18],
			100*(now["TaskDuration"]-before["TaskDuration"])/(now["Timestamp"]-before["Timestamp"]),
			b.text(".pace output"),
		)
		before = now
	}
	for name, values := range series {
		const noise = 1 // MB: a frame in flight weighs that much against a heap as small as the tab's
		assert.Less(t, slices.Max(values[samples/2:]), 1.25*slices.Max(values[:samples/2])+noise, name)
	}
}
