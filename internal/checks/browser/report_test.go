package browser

import (
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/advisor"
	"github.com/shardarium/shardarium/cluster/audit"
	"github.com/shardarium/shardarium/cluster/report"
	"github.com/shardarium/shardarium/cluster/snapshot"
	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/shardkey"
)

// markup would add an element, fetch a file and write to the console, if a page took it for more than text.
const markup = `</script></title><img src=x onerror='throw 1'><!--`

func pageOf[T any](t *testing.T, write func(io.Writer, T) error, result T) string {
	var html strings.Builder
	require.NoError(t, write(&html, result))
	return html.String()
}

func orders(t *testing.T) ([]bson.Raw, []workload.Operation) {
	docs, err := workload.Orders().Documents(3000)
	require.NoError(t, err)
	queries, err := workload.Orders().Queries(100, len(docs))
	require.NoError(t, err)
	return docs, queries
}

func hotspotPage(t *testing.T) string {
	docs, queries := orders(t)
	o, err := workload.Simulate(t.Context(), workload.Simulation{
		Docs:    docs,
		Queries: queries,
		Key:     shardkey.MustParse("{orderNumber: 1}"),
		GrowTo:  1 << 40,
		Cluster: cluster.Options{ChunkSize: 1 << 30},
	})
	require.NoError(t, err)
	return pageOf(t, report.WriteSimulation, o)
}

func TestThePlayer(t *testing.T) {
	address := save(t, hotspotPage(t))
	b := open(t, address+"#step=7")
	assert.Contains(t, b.text(".when"), "Step 7 of")
	assert.Regexp(t, `(?is)what happened.*100% of the inserts.*why.*only rises.*what to do.*hash`, b.text(".finding"))
	assert.Contains(t, b.text(".cause"), "top chunk")
	assert.Greater(t, b.count(".event-marks i"), 30)

	b.tabTo(".slider input")
	b.press(home, right, right, right, left)
	assert.Contains(t, b.text(".when"), "Step 2 of")
	b.click("button|›")
	assert.Equal(t, "#step=3", eval[string](b, `location.hash`))
	b.click("button|‹")
	assert.Contains(t, b.text(".when"), "Step 2 of")
	b.click(".slider input")
	assert.InDelta(t, 30, eval[int](b, `find(".slider input").valueAsNumber`), 2)
	b.click(".chart .plot")
	assert.Contains(t, b.text(".tip"), "after ")

	b.tabTo(".transport select")
	b.press(home)
	assert.Equal(t, "0.25", eval[string](b, `find(".transport select").value`))
	b.press(end)
	when := b.text(".when")
	b.tabTo("button|Play")
	b.press(enter)
	b.waitUntil("the next step", func() bool { return b.text(".when") != when })
	b.click("button|Pause")
	b.waitForText(".play", "Play")

	// An event lights up its chunk, on hover or on focus.
	for _, point := range []func(string){b.hover, b.tabTo} {
		point(".log li")
		assert.True(
			t,
			eval[bool](
				b,
				`Math.abs(box(find(".highlight")).left - box(find(".move")).left) < 2 && box(find(".highlight")).height > 0`,
			),
		)
		b.hover("h1")
	}
	b.requireFitsAPhone()
}

func TestAnythingDrawnGivesItsValue(t *testing.T) {
	b := open(t, save(t, hotspotPage(t)))
	for _, c := range []struct{ hover, focus, want string }{
		{".chunk:last-child", ".field", `A chunk on shard\d\s+From .* up to .*\s+Its range ends up with [\d.]+ [GM]B`},
		{".gauge", ".gauges", `shard\d\s+\d+% of the inserts\s+[\d.]+ GB in \d+ chunks?`},
		{".chart .plot", ".chart .plot", `%\s+of the writes have keys from`},
		{".chart:nth-child(3) .plot", ".chart:nth-child(3) .plot", `[\d.]+ [GM]?B\s+shard\d\s+after`},
		{".reach", ".reach", `shard\d\s+100% of these queries`},
	} {
		b.hover(c.hover)
		assert.Regexp(t, c.want, b.text(".tip"))
		b.hover("h1")
		b.tabTo(c.focus)
		b.press(right, down)
		assert.Regexp(t, c.want, b.text(".tip"))
	}
}

func TestALongListGoesOn(t *testing.T) {
	b := open(t, save(t, hotspotPage(t)))
	const list = "details.card:last-child "
	b.click(list + "summary")
	assert.Equal(t, 10, b.count(list+"tbody tr"))
	b.click(list + ".more button")
	assert.Equal(t, 500, b.count(list+"tbody tr"))
}

func TestTheAdvicePageCompares(t *testing.T) {
	docs, queries := orders(t)
	var keys []shardkey.Pattern
	for _, key := range []string{"{createdAt: 1}", "{country: 1}", `{_id: "hashed"}`, "{customerId: 1, createdAt: 1}"} {
		keys = append(keys, shardkey.MustParse(key))
	}
	a, err := advisor.Advise(
		t.Context(),
		advisor.Request{Data: &workload.Dataset{Docs: docs}, Queries: queries, Keys: keys, GrowTo: 16 << 30},
	)
	require.NoError(t, err)
	b := open(t, save(t, pageOf(t, report.WriteAdvice, a)))
	assert.Contains(t, b.text(".finding"), "It beats")
	assert.Contains(t, b.text(".code"), `sh.shardCollection("shop.orders", { "customerId": 1, "createdAt": 1 })`)

	const firstKey = ".comparison .tabular tbody tr:first-child td:nth-child(3)"
	b.click("th button|Inserts on the busiest shard")
	b.press(enter) // again, for the highest first
	assert.Equal(t, "{createdAt: 1}", b.text(firstKey))
	b.tabTo("th button|Rank")
	b.press(enter)
	assert.Equal(t, "{customerId: 1, createdAt: 1}", b.text(firstKey))

	const differences = `[aria-label="Differences"] `
	assert.Equal(t, 3, b.count(differences+"thead th"))
	assert.Contains(t, b.text(differences+"tbody th"), "Inserts on the busiest shard")
	b.click(".comparison tbody tr:nth-child(3) input")
	require.Contains(t, b.text(differences+"thead"), `{_id: "hashed"}`)
	assert.NotContains(t, b.text(differences+"tbody th"), "Inserts on the busiest shard", "both spread them evenly")
	b.tabTo(".comparison tbody tr:nth-child(4) input")
	b.press(" ")
	assert.Equal(t, 3, b.count(".portrait"))

	eval[any](b, `void (navigator.clipboard.writeText = async (text) => (window.copied = text))`)
	b.click(".code button")
	b.waitForText(".code button", "Copied")
	assert.Equal(t, eval[string](b, `find("pre").textContent`), eval[string](b, `copied`))
	b.requireFitsAPhone()
}

func TestUsersTextStaysText(t *testing.T) {
	const suffix = "\x1b[2J\u2028\u202e"
	document := func(value any) bson.Raw {
		doc, err := bson.Marshal(bson.D{{Key: markup + "k", Value: value}})
		require.NoError(t, err)
		return doc
	}
	var docs []bson.Raw
	for i := range 1000 {
		docs = append(
			docs,
			document(fmt.Sprintf("%s%04d%s", markup, min(i, 700), suffix+strings.Repeat("w", 2000))),
		) // the last grows too big
	}
	key, err := shardkey.FromDocument(document(1))
	require.NoError(t, err)
	options := cluster.Options{Shards: 3, ChunkSize: int64(len(docs[0])) * 50}
	queries := []workload.Operation{{Kind: workload.Find, Filter: docs[0]}}
	zones := []workload.Zone{
		{Name: markup, Shards: []cluster.ShardID{"shard0"}, Min: docs[600], Max: document(bson.MaxKey{})},
	}
	outcome, err := workload.Simulate(
		t.Context(),
		workload.Simulation{Docs: docs, Key: key, Cluster: options, Queries: queries, Zones: zones},
	)
	require.NoError(t, err)
	outcome.Notes = []string{markup + "\x00\xff" + suffix}
	advice, err := advisor.Advise(t.Context(), advisor.Request{
		Data: &workload.Dataset{
			Docs: docs,
		},
		Keys:    []shardkey.Pattern{key},
		Cluster: options,
		Queries: queries,
		GrowTo:  40 * options.ChunkSize,
	})
	require.NoError(t, err)
	for name, html := range map[string]string{
		"simulate": pageOf(t, report.WriteSimulation, outcome),
		"advise":   pageOf(t, report.WriteAdvice, advice),
	} {
		t.Run(name, func(t *testing.T) {
			b := open(t, save(t, html))
			assert.Contains(t, b.text(".finding"), markup)
			assert.NotContains(t, b.text("body"), "\u202e")
			assert.Zero(t, b.count("img"))
			b.requireFitsAPhone()
		})
	}
}

func TestThePagesOfARealClusterAndOfAnAudit(t *testing.T) {
	const folder = "../../../cluster/snapshot/testdata/clusters/8.0-jumbo-drain/"
	s, err := snapshot.ReadFile(t.Context(), folder+"config.archive.gz")
	require.NoError(t, err)
	unsized := s.Inspect()
	sizes, err := os.Open(folder + "distribution.json")
	require.NoError(t, err)
	defer sizes.Close()
	require.NoError(t, s.ReadSizes(t.Context(), sizes))
	forecast, err := s.Plan(t.Context(), snapshot.Change{AddShards: 1})
	require.NoError(t, err)
	audited := &audit.Report{
		Operations: audit.Operations{Total: 1, ScatterGather: 1},
		Findings:   []audit.Finding{{Severity: audit.Slower, Shape: markup, Problem: markup, Cure: markup}},
		Shapes:     []audit.Shape{{Shape: markup, Route: audit.ScatterGather}},
	}
	for name, c := range map[string]struct{ html, where, want string }{
		"inspect":       {pageOf(t, report.WriteInspection, s.Inspect()), ".cause", "Jumbo chunks cannot move"},
		"without sizes": {pageOf(t, report.WriteInspection, unsized), ".gauges", "1 chunk"},
		"plan":          {pageOf(t, report.WriteForecast, forecast), ".chart", "shard3"},
		"audit":         {pageOf(t, report.WriteAudit, audited), "tbody", markup},
	} {
		t.Run(name, func(t *testing.T) {
			b := open(t, save(t, c.html))
			assert.Contains(t, b.text(c.where), c.want)
			assert.Zero(t, b.count("img"))
			b.requireFitsAPhone()
		})
	}
}

func TestFaultsAreNoticed(t *testing.T) {
	b := open(t, save(t, `<script>console.error(1); missing()</script>`))
	var noted string
	b.waitUntil("both faults", func() bool {
		noted += faults.take() + "\n"
		return strings.Contains(noted, "missing") && len(strings.Split(strings.TrimSpace(noted), "\n")) >= 2
	})
}

func TestThePolicyStopsAScriptThatGotIn(t *testing.T) {
	b := open(t, save(t, strings.Replace(hotspotPage(t), "<main>", `<main><script>document.title = "ran"</script>`, 1)))
	assert.NotEqual(t, "ran", eval[string](b, `document.title`))
	assert.Positive(t, b.count(".chunk"))
	faults.take() // the browser's complaint
}

func TestWithoutScriptsOrMotion(t *testing.T) {
	c, ok := browser.(*chromium)
	if !ok {
		t.Skip("only Chromium's protocol emulates these")
	}
	address := save(t, hotspotPage(t))
	for _, preference := range []string{"reduce", "no-preference"} {
		_, err := chromedp.Call(c.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-reduced-motion", Value: preference}},
		})
		require.NoError(t, err)
		b := open(t, address)
		assert.Equal(
			t,
			preference != "reduce",
			eval[bool](b, `(find("button|‹").click(), document.getAnimations().length > 0)`),
			preference,
		)
		require.NoError(t, browser.navigate("about:blank"))
	}
	disable := func(disabled bool) {
		_, err := chromedp.Call(
			c.ctx,
			emulation.SetScriptExecutionDisabled,
			emulation.SetScriptExecutionDisabledParams{Value: disabled},
		)
		require.NoError(t, err)
	}
	disable(true)
	b := open(t, address)
	disable(false)
	assert.Regexp(t, `(?s)hotspot.*only rises.*hash`, b.text("main"))
	assert.Positive(t, b.count("noscript svg"))
}
