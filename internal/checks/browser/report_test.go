package browser

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/advisor"
	"github.com/shardarium/shardarium/cluster/report"
	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/shardkey"
)

// markup would add an element, fetch a file and write to the console, if a page took it for more than text.
const markup = `</script></title><img src=x onerror='throw 1'><!--`

// reports returns both kinds of page for a rising key, whose field, values and zone all begin with a prefix.
func reports(t *testing.T, prefix, suffix string) map[string]string {
	field := prefix + "k"
	document := func(value any) bson.Raw {
		doc, err := bson.Marshal(bson.D{{Key: field, Value: value}})
		require.NoError(t, err)
		return doc
	}
	var docs []bson.Raw
	for i := range 2000 {
		docs = append(docs, document(fmt.Sprintf("%s%04d%s", prefix, min(i, 1700), suffix))) // the last value grows too big
	}
	key, err := shardkey.FromDocument(document(1))
	require.NoError(t, err)
	options := cluster.Options{Shards: 3, ChunkSize: int64(len(docs[0])) * 100}
	queries := []workload.Operation{{Kind: workload.Find, Filter: docs[0]}}
	zones := []workload.Zone{{Name: prefix + "zone", Shards: []cluster.ShardID{"shard0"}, Min: docs[1500], Max: document(bson.MaxKey{})}}

	outcome, err := workload.Simulate(t.Context(), workload.Simulation{Docs: docs, Key: key, Cluster: options, Queries: queries, Zones: zones})
	require.NoError(t, err)
	outcome.Notes = []string{prefix + "\x00\xff"}
	advice, err := advisor.Advise(t.Context(), advisor.Request{
		Data: &workload.Dataset{Docs: docs}, Keys: []shardkey.Pattern{key}, Cluster: options, Queries: queries, Size: 40 * options.ChunkSize,
	})
	require.NoError(t, err)
	var simulation, advised strings.Builder
	require.NoError(t, report.WriteSimulation(&simulation, outcome))
	require.NoError(t, report.WriteAdvice(&advised, advice))
	return map[string]string{"simulate": simulation.String(), "advise": advised.String()}
}

func TestReports(t *testing.T) {
	browser := startBrowser(t)
	for name, values := range map[string][2]string{"plain": {}, "markup": {markup, "\x1b[2J\u2028\u202e" + strings.Repeat("w", 2000)}} {
		for kind, html := range reports(t, values[0], values[1]) {
			t.Run(kind+"/"+name, func(t *testing.T) {
				b := newTab(t, browser, html)
				b.open()
				checkKeyboard(b)
				checkMouseAndPlay(b)
				assert.Contains(t, eval[string](b, `document.body.innerText`), values[0])
				assert.Zero(t, eval[int](b, `document.images.length`))
				b.do(chromedp.EmulateViewport(320, 640))
				assert.Equal(t, 0, eval[int](b, `document.documentElement.scrollWidth - document.documentElement.clientWidth`), "a phone must not scroll sideways")
				assert.Empty(t, b.noted())
			})
		}
	}

	pages := reports(t, "", "")
	t.Run("without scripts", func(t *testing.T) {
		for _, html := range pages {
			b := newTab(t, browser, html)
			_, err := chromedp.Call(b.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
			require.NoError(t, err)
			b.open()
			assert.False(t, eval[bool](b, `document.querySelector("input").checkVisibility()`))
			assert.Greater(t, eval[float64](b, `document.querySelector(".chunks").getBoundingClientRect().width`), 500.0)
		}
	})
	t.Run("motion", func(t *testing.T) {
		for preference, moves := range map[string]bool{"no-preference": true, "reduce": false} {
			b := newTab(t, browser, pages["simulate"])
			_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
				Features: []*emulation.MediaFeature{{Name: "prefers-reduced-motion", Value: preference}},
			})
			require.NoError(t, err)
			b.open()
			assert.Equal(t, moves, eval[bool](b, `Array.from({length: `+slider+`.max}).some((_, step) => {
				`+slider+`.value = step;
				`+slider+`.dispatchEvent(new Event("input"));
				return document.getAnimations().length > 0;
			})`), preference)
		}
	})
	t.Run("faults are noticed", func(t *testing.T) {
		b := newTab(t, browser, `<img src=x><script>console.error(1); missing()</script>`)
		b.open()
		assert.Regexp(t, `(?m)^request: file:.*/x$`, b.noted())
		assert.Contains(t, b.noted(), "console: error")
		assert.Contains(t, b.noted(), "exception: ")
	})
	t.Run("the policy stops a script that got in", func(t *testing.T) {
		b := newTab(t, browser, strings.Replace(pages["simulate"], "<main>", `<main><script>document.title = "ran"</script>`, 1))
		b.open()
		assert.NotEqual(t, "ran", eval[string](b, `document.title`))
		assert.Contains(t, b.noted(), "Content Security Policy")
	})
}

const (
	slider = `document.querySelector("input")`
	// lowestChunk is the shard whose label is level with the leftmost chunk, as a reader would see it.
	lowestChunk = `(() => {
		document.getAnimations().forEach((a) => a.finish());
		const chunk = document.querySelector("[data-lane]").getBoundingClientRect();
		return [...document.querySelector(".keys").querySelectorAll("text")].find((label) => {
			const {top, bottom} = label.getBoundingClientRect();
			return chunk.top <= top && bottom <= chunk.bottom;
		}).textContent;
	})()`
)

// checkKeyboard steps from the start until the lowest chunk leaves the first shard.
func checkKeyboard(b *tab) {
	t := b.t
	for tabs := 0; !eval[bool](b, `document.activeElement === `+slider); tabs++ {
		require.Less(t, tabs, 20, "Tab does not reach the slider")
		b.do(chromedp.KeyEvent(kb.Tab))
	}
	b.do(chromedp.KeyEvent(kb.Home))
	assert.Contains(t, eval[string](b, slider+`.ariaValueText`), "At the start")
	for step := 0; eval[string](b, lowestChunk) == "shard0"; step++ {
		require.Equal(t, step, eval[int](b, slider+`.valueAsNumber`), "the lowest chunk never moved")
		b.do(chromedp.KeyEvent(kb.ArrowRight))
	}
	assert.Regexp(t, `Moved .* from shard0 to `+eval[string](b, lowestChunk)+`: \w+ \w+`, eval[string](b, `document.querySelector(".log").innerText`))
	assert.Positive(t, eval[int](b, `document.querySelectorAll(".moved").length`))
}

func checkMouseAndPlay(b *tab) {
	t := b.t
	b.do(chromedp.Click(chromedp.CSS("input"))) // in its middle
	middle := eval[int](b, slider+`.valueAsNumber`)
	assert.InDelta(t, eval[float64](b, slider+`.max / 2`), middle, 1)

	b.do(chromedp.Focus(chromedp.CSS("button")), chromedp.KeyEvent(kb.Enter))
	for deadline := time.Now().Add(time.Minute); eval[int](b, slider+`.valueAsNumber`) == middle; time.Sleep(50 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "Play does not move the slider")
	}
	assert.Equal(t, "Pause", eval[string](b, `document.querySelector("button").textContent`))
	b.do(chromedp.Focus(chromedp.CSS("input")), chromedp.KeyEvent(kb.End))
	assert.Equal(t, "Play", eval[string](b, `document.querySelector("button").textContent`))
}
