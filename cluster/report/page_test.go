package report_test

import (
	"encoding/json"
	"fmt"
	"html"
	"io"
	"math/rand/v2"
	"regexp"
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
	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/shardkey"
)

func pageOf[T any](t *testing.T, write func(io.Writer, T) error, result T) string {
	t.Helper()
	var page strings.Builder
	require.NoError(t, write(&page, result))
	require.True(t, utf8.ValidString(page.String()))
	require.NotContains(t, page.String(), "ZgotmplZ") // what html/template leaves of a value that it distrusts
	return page.String()
}

type frame struct {
	Blocks []int
	Events []struct{ What, Why string }
}

func framesOf(t *testing.T, page string) []frame {
	t.Helper()
	_, rest, _ := strings.Cut(page, `<script type="application/json">`)
	var film struct{ Frames []frame }
	require.NoError(t, json.NewDecoder(strings.NewReader(rest)).Decode(&film))
	return film.Frames
}

func TestSimulationPageTellsTheWholeRun(t *testing.T) {
	o := simulateOrders(t, "{createdAt: 1}", 3)
	page := pageOf(t, report.WriteSimulation, o)
	opening := regexp.MustCompile(`<h1.*?>(.*)</h1>\s*<p class="lead">(.*)</p>`).FindStringSubmatch(page)
	require.NotNil(t, opening)
	assert.Equal(t, o.Conclusion, html.UnescapeString(opening[1]+" "+opening[2]))
	assert.Equal(t, o.Chunks, strings.Count(page, ") on shard"), "each final chunk is drawn without the script")

	frames, moves := framesOf(t, page), 0
	require.Len(t, frames, len(o.History.Intervals))
	for step, f := range frames {
		var want, drawn []cluster.ShardID
		for ch := range o.History.Intervals[step].Table.All() {
			want = append(want, ch.Shard)
		}
		for block := range slices.Chunk(f.Blocks, 3) {
			drawn = append(drawn, o.History.Shards[block[2]])
		}
		assert.Equal(t, want, drawn)
		for _, e := range f.Events {
			if assert.NotEmpty(t, e.Why); strings.HasPrefix(e.What, "Moved") {
				moves++
			}
		}
	}
	assert.Positive(t, moves)
	assert.Equal(t, o.Migrations, moves)
	assert.True(t, page == pageOf(t, report.WriteSimulation, simulateOrders(t, "{createdAt: 1}", 3)), "two runs give different pages")
}

func TestAdvicePageHasEveryCandidate(t *testing.T) {
	docs, err := workload.Orders().Documents(2000)
	require.NoError(t, err)
	queries, err := workload.Orders().Queries(50, len(docs))
	require.NoError(t, err)
	keys := []shardkey.Pattern{shardkey.MustParse("{nowhere: 1}"), shardkey.MustParse("{createdAt: 1}"), shardkey.MustParse(`{customerId: "hashed"}`)}
	for figuresOnly, players := range map[bool]int{false: 2, true: 0} {
		a, err := advisor.Advise(t.Context(), advisor.Request{Data: &workload.Dataset{Docs: docs}, Queries: queries, Keys: keys, Size: 8 << 30, FiguresOnly: figuresOnly})
		require.NoError(t, err)
		page, picture := html.UnescapeString(pageOf(t, report.WriteAdvice, a)), parseSVG(t, report.Ranking(a).SVG())
		for i, c := range a.Candidates {
			assert.Contains(t, page, fmt.Sprintf("<h3>%d. <code>%s</code>", i+1, c.Key))
			assert.Contains(t, picture, c.Key.String())
			for _, f := range c.Findings {
				assert.Contains(t, page, f.Evidence)
			}
		}
		assert.Equal(t, players, strings.Count(page, `<div class="player">`))
	}
}

func TestPagesRefuseWhatHasNothingToShow(t *testing.T) {
	assert.ErrorContains(t, report.WriteSimulation(io.Discard, nil), "no history")
	assert.ErrorContains(t, report.WriteSimulation(io.Discard, &workload.Outcome{}), "no history")
	assert.ErrorContains(t, report.WriteAdvice(io.Discard, &advisor.Advice{}), "no candidates")
}

// hugeOutcome is harder to draw than any that a simulation gives: 100 shards and 100,000 chunks dealt at random, as many
// steps and events as a history keeps, every measure noise, and values that grow sixfold when escaped.
func hugeOutcome(t *testing.T) *workload.Outcome {
	const shards = 100
	random, key := rand.New(rand.NewPCG(1, 2)), shardkey.MustParse("{v: 1}")
	markup := strings.Repeat("<", 80)
	h := &workload.History{Key: key}
	o := &workload.Outcome{Key: key, History: h, Windows: []workload.Window{{}}, Conclusion: strings.Repeat(markup, 10_000)}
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
			chunks[i], from = chunk.Chunk{Range: chunk.Range{Min: from, Max: to}, Shard: h.Shards[random.IntN(shards)], Jumbo: i%50 == 0}, to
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
			in.Events = append(in.Events, cluster.Event{Kind: cluster.MigrationCommitted, Range: h.Bands[1], Shard: "shard1", To: "shard2", Reason: "why not"})
		}
		h.Intervals = append(h.Intervals, in)
	}
	o.Chunks = 100_000
	h.Intervals[len(h.Intervals)-1].Table = deal(o.Chunks, 1)
	for range workload.MaxShapes {
		o.Queries = append(o.Queries, workload.QueryShape{Shape: o.Conclusion[:2000], Routes: workload.Routes{Reach: slices.Repeat([]float64{0.5}, shards)}})
	}
	return o
}

func TestHugePagesStayUnderThreeMegabytes(t *testing.T) {
	o := hugeOutcome(t)
	page := pageOf(t, report.WriteSimulation, o)
	assert.Less(t, len(page), 3_000_000)
	assert.False(t, strings.Contains(page, "<<<"), "a value is not escaped")
	for _, f := range framesOf(t, page) {
		assert.InDelta(t, 800, len(f.Blocks)/3, 50, "the chunks fill the strip, one to a column")
		assert.NotEmpty(t, f.Events)
	}

	candidate := &advisor.Candidate{Key: o.Key, Grade: advisor.Good, Score: &advisor.Score{}, Outcome: o}
	page = pageOf(t, report.WriteAdvice, &advisor.Advice{Shards: len(o.Shards), Candidates: slices.Repeat([]*advisor.Candidate{candidate}, advisor.MaxKeys)})
	assert.Less(t, len(page), 3_000_000)
	assert.Equal(t, advisor.MaxKeys, strings.Count(page, "<article"))
	assert.True(t, strings.Contains(page, "have no pictures"), "the page says what it leaves out")
}
