package report_test

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/advisor"
	"github.com/shardarium/shardarium/cluster/report"
	"github.com/shardarium/shardarium/cluster/report/internal/page"
	"github.com/shardarium/shardarium/cluster/report/internal/scene"
	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/shardkey"
)

// pageOf returns a page, and the content that its script draws.
func pageOf[T any](t *testing.T, write func(io.Writer, T) error, result T) (string, page.Report) {
	t.Helper()
	var html strings.Builder
	require.NoError(t, write(&html, result))
	require.True(t, utf8.ValidString(html.String()))
	require.NotContains(t, html.String(), "ZgotmplZ") // what html/template leaves of a value that it distrusts
	_, rest, _ := strings.Cut(html.String(), `<script type="application/json" id="content">`)
	var content page.Report
	require.NoError(t, json.NewDecoder(strings.NewReader(rest)).Decode(&content))
	for _, f := range content.Findings {
		assert.NotContains(t, []string{f.What, f.Why, f.Do}, "", "each finding says what, why and what to do")
	}
	return html.String(), content
}

func sectionOf(t *testing.T, r page.Report, title string) page.Section {
	t.Helper()
	i := slices.IndexFunc(r.Sections, func(s page.Section) bool { return strings.HasPrefix(s.Title, title) })
	require.GreaterOrEqual(t, i, 0, "no section %q", title)
	return r.Sections[i]
}

func simulateSample(t *testing.T, key string, options cluster.Options, size int64) *workload.Outcome {
	t.Helper()
	docs, err := workload.Orders().Documents(3000)
	require.NoError(t, err)
	queries, err := workload.Orders().Queries(200, len(docs))
	require.NoError(t, err)
	o, err := workload.Simulate(t.Context(), workload.Simulation{
		Docs: docs, Queries: queries, Key: shardkey.MustParse(key), Cluster: options, GrowTo: size,
	})
	require.NoError(t, err)
	return o
}

func TestSimulationPageOpensOnWhatWhyAndWhatToDo(t *testing.T) {
	for key, want := range map[string]struct {
		tone             scene.Tone
		headline, why    string
		cause, whatToTry string
	}{
		"{createdAt: 1}":                {scene.Bad, "hotspot", "`createdAt` only rises", "top chunk", "hash `createdAt`"},
		"{status: 1, _id: 1}":           {scene.Bad, "hotspot", "same `status`, and `_id` only rises", "this chunk", "before `_id`"},
		"{country: 1}":                  {scene.Bad, "too big to move", `{country: "US"}`, `{country: "US"}`, "Add a field"},
		`{_id: "hashed"}`:               {scene.Bad, "ask every shard", "do not narrow", "", "find {customerId: ?}"},
		"{customerId: 1, createdAt: 1}": {scene.Good, "evenly", "different", "", "Nothing here"},
	} {
		html, r := pageOf(t, report.WriteSimulation, simulateOrders(t, key, 3))
		assert.Equal(t, want.tone, r.Tone, key)
		assert.Contains(t, r.Headline, want.headline)
		assert.Contains(t, r.Findings[0].Why, want.why)
		assert.Contains(t, r.Findings[0].Do, want.whatToTry)
		film := r.Sections[0].Film
		causes := film.Scene.Frames[film.Opening].Causes
		if want.cause == "" {
			assert.Empty(t, causes, key)
		} else {
			assert.Contains(t, fmt.Sprint(causes), want.cause)
		}
		again, _ := pageOf(t, report.WriteSimulation, simulateOrders(t, key, 3))
		assert.True(t, html == again, "two runs give different pages")
	}
}

func TestAHotspotThatHopsIsDrawnOnOneShardAtATime(t *testing.T) {
	o := simulateSample(t, "{createdAt: 1}", cluster.Options{Version: cluster.MongoDB50}, 16<<30)
	_, r := pageOf(t, report.WriteSimulation, o)
	visited, times := map[int]bool{}, map[string]bool{}
	frames := r.Sections[0].Film.Scene.Frames
	for _, f := range frames {
		times[f.When] = true
	}
	assert.Len(t, times, len(frames), "each step has a time of its own")
	for _, f := range frames[10:55] {
		require.Len(t, f.Hot, 1)
		assert.Equal(t, f.Hot[0], f.Causes[0].Lane)
		visited[f.Hot[0]] = true
	}
	assert.Len(t, visited, 4)
	assert.Contains(t, sectionOf(t, r, "Each shard").Lead, "took turns")
}

func TestOnlyAnUntargetedQueryIsCalledScatterGather(t *testing.T) {
	o := simulateOrders(t, "{createdAt: 1}", 3)
	_, r := pageOf(t, report.WriteSimulation, o)
	routes := map[string]string{}
	for _, row := range sectionOf(t, r, "Where the queries go").Table.Rows {
		routes[row[0].Text] = row[2].Text + " to " + row[3].Text
	}
	assert.Equal(t, "scatter-gather to 3 of 3 shards", routes["find {customerId: ?}"])
	assert.Regexp(t, `^multi-shard to [23]`, routes["find {customerId: ?, createdAt: {$gte: ?, $lte: ?}}"])
	assert.Equal(t, scene.Bad, r.Tiles[1].Tone)
}

func TestARefusedWriteIsAFinding(t *testing.T) {
	docs, err := workload.Orders().Documents(3000)
	require.NoError(t, err)
	filter, err := bson.Marshal(bson.M{"orderNumber": 1})
	require.NoError(t, err)
	o, err := workload.Simulate(t.Context(), workload.Simulation{
		Docs: docs, Key: shardkey.MustParse(`{customerId: "hashed"}`), Cluster: cluster.Options{Version: cluster.MongoDB50},
		Queries: []workload.Operation{{Kind: workload.Delete, Command: "delete", Filter: filter}},
	})
	require.NoError(t, err)
	_, r := pageOf(t, report.WriteSimulation, o)
	assert.Contains(t, r.Headline, "5.0 refuses")
	assert.Contains(t, r.Findings[0].Why, o.Queries[0].Refusal)
	assert.Equal(t, "refused", sectionOf(t, r, "Where the queries go").Table.Rows[0][2].Text)
}

func TestAnOpenQuestionIsNamedByItsTopic(t *testing.T) {
	o := simulateOrders(t, `{customerId: 1, createdAt: 1}`, 4)
	for topic, words := range map[workload.Topic]string{
		workload.OnOrder: "spreads inserts", workload.OnValues: "too big to move", workload.OnQueries: "queries go",
	} {
		o.CannotTell = []workload.Uncertainty{{Topic: topic, Reason: "A reason.", Remedy: "A remedy."}}
		_, r := pageOf(t, report.WriteSimulation, o)
		i := slices.IndexFunc(r.Findings, func(f page.Finding) bool { return f.Why == "A reason." })
		require.NotEqual(t, -1, i)
		assert.Contains(t, r.Findings[i].What, words)
	}
}

func TestAChunkIsAsWideAsItsData(t *testing.T) {
	o := simulateSample(t, "{createdAt: 1}", cluster.Options{Shards: 100}, 200<<30)
	_, r := pageOf(t, report.WriteSimulation, o)
	s := r.Sections[0].Film.Scene
	sizes := map[string]int64{}
	chunks := o.Collection.Chunks()
	for i, size := range o.Collection.ChunkSizes() {
		sizes[chunks[i].Min.String()] = size.Bytes
	}
	compared := 0
	for block := range slices.Chunk(s.Frames[len(s.Frames)-1].Blocks, 4) {
		from, to := s.Bounds[block[0]], s.Bounds[block[1]]
		if size, known := sizes[from.Key]; known && block[0] != block[1] {
			assert.InDelta(t, float64(size)/float64(o.Bytes), to.At-from.At, 2e-5)
			compared++
		}
	}
	assert.Positive(t, compared)
}

func TestAdvicePageComparesAndGivesTheCommand(t *testing.T) {
	docs, err := workload.Orders().Documents(2000)
	require.NoError(t, err)
	var keys []shardkey.Pattern
	for _, key := range []string{"{nowhere: 1}", "{createdAt: 1}", `{customerId: "hashed"}`, `{_id: "hashed"}`} {
		keys = append(keys, shardkey.MustParse(key))
	}
	for figuresOnly, charted := range map[bool]int{false: 3, true: 0} {
		a, err := advisor.Advise(t.Context(), advisor.Request{
			Data: &workload.Dataset{Docs: docs, Namespace: `shop.or"ders`}, Keys: keys, Size: 8 << 30, FiguresOnly: figuresOnly,
		})
		require.NoError(t, err)
		require.Len(t, a.Ties, 1)
		_, r := pageOf(t, report.WriteAdvice, a)
		assert.Contains(t, r.Findings[0].Why, a.Why)
		assert.Contains(t, sectionOf(t, r, "Shard on").Code, `sh.shardCollection("shop.or\"ders", `)

		c, picture := sectionOf(t, r, "The ranking").Comparison, parseSVG(t, report.Ranking(a).SVG())
		var ranks []string
		for i, candidate := range a.Candidates {
			ranks = append(ranks, c.Ranking.Rows[i][0].Text)
			assert.Len(t, c.Ranking.Rows[i], len(c.Ranking.Columns))
			assert.Contains(t, picture, candidate.Key.String())
			for _, f := range candidate.Findings {
				assert.Contains(t, fmt.Sprint(c.Choices[i].Facts), f.Evidence)
			}
			if c.Choices[i].Charts != nil {
				charted--
			}
		}
		assert.Equal(t, []string{"1, tied", "1, tied", "3", "4"}, ranks)
		assert.Zero(t, charted)
	}
}

func TestPagesRefuseWhatHasNothingToShow(t *testing.T) {
	assert.ErrorContains(t, report.WriteSimulation(io.Discard, nil), "no history")
	assert.ErrorContains(t, report.WriteSimulation(io.Discard, &workload.Outcome{}), "no history")
	assert.ErrorContains(t, report.WriteAdvice(io.Discard, &advisor.Advice{}), "no candidates")
}

// hugeOutcome is harder to draw than any that a simulation gives: 100 shards and 100,000 chunks dealt at random, as
// many steps and events as a history keeps, every measure noise, and values that grow sixfold when escaped.
func hugeOutcome(t *testing.T) *workload.Outcome {
	const shards = 100
	random, key := rand.New(rand.NewPCG(1, 2)), shardkey.MustParse("{v: 1}")
	markup := strings.Repeat("<", 80)
	h := &workload.History{Key: key}
	o := &workload.Outcome{
		Key:        key,
		History:    h,
		Windows:    []workload.Window{{}},
		Conclusion: strings.Repeat(markup, 10_000),
	}
	for i := range shards {
		h.Shards = append(h.Shards, cluster.ShardID(fmt.Sprint("shard", i)))
		o.Shards = append(o.Shards, cluster.ShardShare{Name: h.Shards[i], Bytes: 1000})
	}
	deal := func(n int, stride int) *chunk.Table {
		chunks, from := make([]chunk.Chunk, n), key.Min()
		for i := range chunks {
			to, err := key.Bound(bson.M{"v": fmt.Sprintf("%s%06d", markup, (i+1)*stride)})
			if require.NoError(t, err); i == n-1 {
				to = key.Max()
			}
			chunks[i], from = chunk.Chunk{
				Range: chunk.Range{Min: from, Max: to},
				Shard: h.Shards[random.IntN(shards)],
				Jumbo: i%50 == 0,
			}, to
		}
		table, err := chunk.NewTable(key, chunks)
		require.NoError(t, err)
		return table
	}
	thinned := deal(2000, 50)
	for ch := range deal(workload.MaxBands, 2000).All() {
		h.Bands = append(h.Bands, ch.Range)
	}
	noise := func() int64 { return 1000 >> random.IntN(7) }
	for step := range workload.MaxIntervals {
		in := workload.Interval{End: time.Time{}.Add(time.Duration(step) * time.Hour), Table: thinned, Thinned: true}
		for range shards {
			activity := cluster.Activity{Inserts: noise(), Donated: noise(), Received: noise()}
			in.Shards = append(in.Shards, workload.ShardInterval{Bytes: random.Int64N(1000), Activity: activity})
		}
		for range h.Bands {
			in.Writes = append(in.Writes, noise())
		}
		for range workload.MaxIntervalEvents {
			in.Events = append(
				in.Events,
				cluster.Event{
					Kind:   cluster.MigrationCommitted,
					Range:  h.Bands[1],
					Shard:  "shard1",
					To:     "shard2",
					Reason: "why not",
				},
			)
		}
		h.Intervals = append(h.Intervals, in)
	}
	o.Chunks = 100_000
	h.Intervals[len(h.Intervals)-1].Table = deal(o.Chunks, 1)
	for range workload.MaxShapes {
		o.Queries = append(
			o.Queries,
			workload.QueryShape{
				Shape:  o.Conclusion[:2000],
				Routes: workload.Routes{Reach: slices.Repeat([]float64{0.5}, shards)},
			},
		)
	}
	return o
}

func TestHugePagesStayUnderThreeMegabytes(t *testing.T) {
	o := hugeOutcome(t)
	html, r := pageOf(t, report.WriteSimulation, o)
	assert.Less(t, len(html), 3_000_000)
	assert.False(t, strings.Contains(html, "<<<"), "a value is not escaped")
	for _, f := range r.Sections[0].Film.Scene.Frames {
		assert.GreaterOrEqual(t, len(f.Blocks)/4, scene.MaxBlocks/2)
		assert.NotEmpty(t, f.Events)
	}

	candidate := &advisor.Candidate{Key: o.Key, Grade: advisor.Good, Score: &advisor.Score{}, Outcome: o}
	candidates := slices.Repeat([]*advisor.Candidate{candidate}, advisor.MaxKeys)
	html, r = pageOf(
		t,
		report.WriteAdvice,
		&advisor.Advice{Shards: len(o.Shards), Size: 1, Rule: "By lot.", Candidates: candidates},
	)
	assert.Less(t, len(html), 3_000_000)
	assert.Len(t, sectionOf(t, r, "The ranking").Comparison.Choices, advisor.MaxKeys)
}
