package report_test

import (
	"encoding/gob"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/cluster/advisor"
	"github.com/shardarium/shardarium/cluster/report"
	"github.com/shardarium/shardarium/cluster/workload"
)

// row returns the cells after a label in a picture's text.
func row(t *testing.T, p report.Picture, label string) string {
	t.Helper()
	found := regexp.MustCompile(`(?m)^  ` + label + ` +(.*)$`).FindStringSubmatch(p.String())
	require.NotNil(t, found, "no row %q in\n%s", label, p)
	return found[1]
}

func TestKeySpacePutsEachChunkInItsShardsLane(t *testing.T) {
	c, collection := byValue(t, cluster.Options{Shards: 3})
	require.NoError(t, c.SplitAt("db.c", v(10)))
	require.NoError(t, c.SplitAt("db.c", v(20)))
	require.NoError(t, c.MoveChunk("db.c", v(10), "shard2"))
	require.NoError(t, c.AddShardToZone("shard2", "EU"))
	require.NoError(t, c.UpdateZoneKeyRange("db.c", v(10), v(20), "EU"))

	// Without data, the three chunks are equally wide.
	p, full, none := report.KeySpace(collection), strings.Repeat("█", 19), strings.Repeat("·", 19)
	assert.Regexp(t, "^"+full+"█?"+none+"·?"+full+"█{1,2}$", row(t, p, "shard0"))
	assert.Equal(t, strings.Repeat("·", 60), row(t, p, "shard1"))
	assert.Regexp(t, "^"+none+"·?"+full+"█?"+none+"·{1,2}$", row(t, p, "shard2"))
	assert.Regexp(t, "^"+none+"·?├EU─+·+$", row(t, p, "zones"))
	assert.Contains(t, parseSVG(t, p.SVG()), "[{v: 10}, {v: 20}) on shard2")
}

func TestKeySpaceMarksWhatCannotMove(t *testing.T) {
	o := simulateOrders(t, "{country: 1}", 4)
	require.NotEmpty(t, o.Jumbo)
	p := report.KeySpace(o.Collection)
	// "US" sorts last and has about 60% of the orders.
	assert.Regexp(t, "▲{28}·{0,2}$", row(t, p, "jumbo"))
	assert.Regexp(t, "▲.*·{28}$", row(t, p, "too big"))
	tooBig := map[string]bool{}
	for _, value := range o.Oversized {
		if !value.Flagged {
			tooBig[o.Collection.Table().Find(value.Key).String()] = true
		}
	}
	assert.Equal(t, len(o.Jumbo)+len(tooBig), strings.Count(p.SVG(), `class="mark"`))
}

func TestAShardKeepsItsColourWhenAnotherIsRemoved(t *testing.T) {
	colours := func(c *cluster.Collection) []string {
		return regexp.MustCompile(`class="bar" fill="#\w+"`).FindAllString(report.Shards(c).SVG(), -1)
	}
	c, collection := byValue(t, cluster.Options{Shards: 3})
	before := colours(collection)
	for range 2 { // the first call begins the drain
		_, err := c.RemoveShard("shard1")
		require.NoError(t, err)
	}
	assert.Equal(t, []string{before[0], before[2]}, colours(collection))
}

func TestHotspotShows(t *testing.T) {
	rising, hashed := simulateOrders(t, "{orderNumber: 1}", 4), simulateOrders(t, `{customerId: "hashed"}`, 4)
	assert.Regexp(t, "^█+[░▒▓]?·{50}", row(t, report.HeatMap(rising.History), "low keys"))
	assert.Regexp(t, "^·{50,}[░▒▓]?█+·*$", row(t, report.HeatMap(rising.History), "high keys"))
	assert.NotRegexp(t, "[▓█]", report.HeatMap(hashed.History).String())
	assert.Equal(t, strings.Repeat("·", 60), row(t, report.Series(rising.History, report.Inserts), "shard1"))
	assert.NotContains(t, string([]rune(row(t, report.Series(hashed.History, report.Inserts), "shard1"))[:55]), "·")

	assert.Regexp(t, `find \{customerId: \?\} .* 4 of 4 shards`, report.Queries(rising).String())
	assert.Regexp(t, `find \{customerId: \?\} .* 1 of 4 shards`, report.Queries(hashed).String())
}

func picturesOf(o *workload.Outcome) []report.Picture {
	pictures := []report.Picture{
		report.KeySpace(o.Collection),
		report.Shards(o.Collection),
		report.HeatMap(o.History),
		report.Queries(o),
	}
	for _, metric := range []report.Metric{report.Data, report.Chunks, report.Inserts, report.Operations, report.Donated, report.Received} {
		pictures = append(pictures, report.Series(o.History, metric))
	}
	return pictures
}

func TestPicturesAreSmallWellFormedAndRepeatable(t *testing.T) {
	for _, shards := range []int{1, 3, 21, 300} {
		again := picturesOf(simulateOrders(t, "{customerId: 1}", shards))
		for i, p := range picturesOf(simulateOrders(t, "{customerId: 1}", shards)) {
			assert.Contains(t, parseSVG(t, p.SVG()), p.Title)
			assert.Less(t, len(p.SVG()), 64<<10, p.Title)
			assert.Equal(t, again[i], p)
		}
	}
}

func TestNothingToDrawSaysWhy(t *testing.T) {
	c, empty := byValue(t, cluster.Options{})
	for want, p := range map[string]report.Picture{
		"not sharded":    report.KeySpace(c.Collection("db.other")),
		"1 chunk":        report.KeySpace(empty),
		"0 B":            report.Shards(c.Collection("db.other")),
		"No write":       report.HeatMap(workload.Record(empty).History()),
		"None":           report.Series(&workload.History{}, report.Data),
		"no such metric": report.Series(&workload.History{}, "Luck"),
		"no queries":     report.Queries(&workload.Outcome{}),
		"best first":     report.Ranking(&advisor.Advice{}),
	} {
		assert.Contains(t, p.String(), want)
		assert.Contains(t, parseSVG(t, p.SVG()), want)
	}
}

func TestValuesAndNamesStayText(t *testing.T) {
	pieces := rapid.SampledFrom(
		[]string{
			"<script>",
			"</title>",
			`"`,
			"'",
			"&",
			"]]>",
			"\x1b[2J",
			"\t",
			"\n",
			"\u202e",
			"\uffff",
			"\xff",
			"%d",
			strings.Repeat("長", 300),
		},
	)
	texts := rapid.Map(rapid.SliceOfN(pieces, 1, 4), func(p []string) string { return strings.Join(p, "") })
	rapid.Check(t, func(t *rapid.T) {
		text := texts.Draw(t, "text")
		valid := strings.ToValidUTF8(text, "?")
		c, collection := byValue(t, cluster.Options{Shards: 2})
		require.NoError(t, c.SplitAt("db.c", v(valid)))
		require.NoError(t, c.AddShardToZone("shard0", valid))
		require.NoError(t, c.UpdateZoneKeyRange("db.c", v(valid), v(true), valid))
		p := report.KeySpace(collection).Titled(text)
		parseSVG(t, p.SVG())
		assert.NotRegexp(t, "[\x1b\t\u202e]", p.String())
		assert.Len(t, strings.Split(p.String(), "\n"), 5)
	})
}

// A file stands in for the pipe. The pipe lasts as long as a program does, so Show runs in one of its own.
func TestShowSendsOneStreamToANotebook(t *testing.T) {
	_, collection := byValue(t, cluster.Options{})
	pictures := []report.Picture{report.KeySpace(collection), report.Shards(collection)}
	if os.Getenv("GONB_PIPE") != "" {
		require.NoError(t, report.Show(pictures[0]))
		require.NoError(t, report.Show(pictures[1]))
		return
	}
	pipe := filepath.Join(t.TempDir(), "pipe")
	require.NoError(t, os.WriteFile(pipe, nil, 0o600))
	cell := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	cell.Env = append(os.Environ(), "GONB_PIPE="+pipe)
	out, err := cell.CombinedOutput()
	require.NoError(t, err, string(out))
	assert.NotContains(t, string(out), "shard0")

	sent, err := os.Open(pipe)
	require.NoError(t, err)
	defer sent.Close()
	decoder := gob.NewDecoder(sent)
	var display struct{ Data map[string]any }
	for _, p := range pictures {
		require.NoError(t, decoder.Decode(&display))
		assert.Equal(t, map[string]any{"text/html": "<div>" + p.SVG() + "</div>"}, display.Data)
	}
	assert.ErrorIs(t, decoder.Decode(&display), io.EOF)
}

// A candidate that is ruled out has no outcome, and a refused run no history.
func TestAPictureOfNothingSaysSo(t *testing.T) {
	for _, p := range []report.Picture{
		report.KeySpace(nil), report.Shards(nil), report.HeatMap(nil), report.Series(nil, report.Data), report.Queries(nil), report.Ranking(nil),
	} {
		assert.Regexp(t, `\n  (No|There is no)`, p.String())
		parseSVG(t, p.SVG())
	}
}
