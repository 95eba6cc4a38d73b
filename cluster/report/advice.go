package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/shardarium/shardarium/cluster/advisor"
	"github.com/shardarium/shardarium/cluster/report/internal/page"
	"github.com/shardarium/shardarium/cluster/report/internal/scene"
	"github.com/shardarium/shardarium/internal/bytesize"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/prose"
)

// chartBytes is the room for the candidates' charts. The better candidates get it first.
const chartBytes = 1200 << 10

var gradeTones = map[advisor.Grade]scene.Tone{
	advisor.Good: scene.Good, advisor.NeedsCare: scene.Care, advisor.Poor: scene.Bad, advisor.RuledOut: scene.Bad,
}

// WriteAdvice writes one self-contained HTML page on what [advisor.Advise] returned.
func WriteAdvice(w io.Writer, a *advisor.Advice) error {
	if a == nil || len(a.Candidates) == 0 {
		return mongoerr.New(mongoerr.BadValue, "the advice has no candidates; pass what advisor.Advise returned")
	}
	best := a.Candidates[0]
	headline, rest := firstSentence(a.Conclusion)
	r := &page.Report{
		Subject:  "Shard keys for " + cmp.Or(a.Namespace, "your collection"),
		Headline: scene.Brief(headline, 300), Tone: gradeTones[best.Grade], Setting: []string{a.Setting()},
		Findings: verdictOf(a, rest), Assumptions: assumed(a.Assumptions, a.Notes), Still: Ranking(a).SVG(),
	}
	if best.Outcome != nil {
		r.Assumptions = append(r.Assumptions, sentences(best.Outcome.Doubts)...)
	}
	ranking := page.Section{
		Title: "The ranking", Comparison: compare(a),
		Lead: "Shorter bars are better, and the line across each marks an even share. " +
			"Tick up to three keys to set them side by side below.",
	}
	rule := page.Section{Title: "How the keys are ranked", Folded: true, Sentences: []string{a.Rule}}
	command, script := commandSections(a)
	r.Sections = slices.Concat(command, []page.Section{ranking, rule}, script)
	return page.Write(w, r)
}

func compare(a *advisor.Advice) *page.Comparison {
	c := &page.Comparison{Ranking: page.Table{Columns: []string{"Rank", "Key", "Verdict"}}}
	// The first key is set beside the next, and beside the best that it beats.
	for _, i := range []int{0, 1, max(len(a.Ties)+1, 2)} {
		if i < len(a.Candidates) {
			c.Opening = append(c.Opening, i)
		}
	}
	for _, figure := range figuresOf(a, a.Candidates[0]) {
		c.Ranking.Columns = append(c.Ranking.Columns, figure.Name)
	}
	room := chartBytes
	for i, candidate := range a.Candidates {
		verdict := page.Text(candidate.Grade).Toned(gradeTones[candidate.Grade]).Noted(candidate.Verdict)
		rank := page.Count(i + 1)
		if len(a.Ties) > 0 && i <= len(a.Ties) {
			rank.Text = "1, tied"
		}
		row := []page.Cell{rank, page.Text(candidate.Key), verdict}
		choice := page.Choice{Name: rank.Text + ": " + brief(candidate.Key.String()), Facts: figuresOf(a, candidate)}
		for _, figure := range choice.Facts {
			row = append(row, figure.Cell)
		}
		choice.Facts = slices.Concat(choice.Facts, queryFacts(a, candidate), findingFacts(candidate), keyFacts(candidate))
		if o := candidate.Outcome; o != nil && o.History != nil {
			times := timesOf(o.History)
			charts := []page.Chart{heatChart(o.History, times), insertsChart(o, times)}
			charts[0].Lead = "An even wash is good."
			room -= scene.EncodedSize(charts)
			if room >= 0 {
				choice.Charts = charts
			}
		}
		c.Ranking.Rows, c.Choices = append(c.Ranking.Rows, row), append(c.Choices, choice)
	}
	return c
}

// figuresOf gives every candidate the same figures, which are the ranking's columns.
func figuresOf(a *advisor.Advice, c *advisor.Candidate) []page.Fact {
	if a.Size == 0 {
		return nil
	}
	inserts, data, reach, moved := page.Text("–"), page.Text("–"), page.Text("–"), page.Text("–")
	if o := c.Outcome; o != nil {
		inserts = page.Load(c.Score.Inserts, a.Shards).Toned(insertsTone(o))
		data = page.Load(c.Score.Data, a.Shards).Toned(dataTone(o))
		reach = shardsReached(o.Routes.MeanShards, a.Shards)
		moved = page.Size(o.Migrated.Bytes)
	}
	figures := []page.Fact{
		{Name: "Inserts on the busiest shard", Cell: inserts},
		{Name: "Data on the fullest shard", Cell: data},
	}
	for i := range figures {
		if figures[i].Tone == scene.Good {
			figures[i].Class = "even" // a point more or less is chance
		}
	}
	if a.Queries > 0 {
		figures = append(figures, page.Fact{Name: "Shards that a query reaches", Cell: reach})
	}
	return append(figures, page.Fact{Name: "Moved by the balancer", Cell: moved})
}

func shardsReached(mean float64, shards int) page.Cell {
	c := page.Load(mean/float64(shards), shards)
	c.Text = fmt.Sprintf("%.3g of %d", mean, shards)
	return c
}

// findingFacts has one fact for each kind of finding, so that keys with the same faults agree.
func findingFacts(c *advisor.Candidate) (facts []page.Fact) {
	for _, f := range c.Findings {
		name, note := scene.Capital(string(f.Kind)), strings.TrimSpace(f.Evidence+" "+f.Cure)
		if i := slices.IndexFunc(facts, func(other page.Fact) bool { return other.Name == name }); i >= 0 {
			facts[i].Cell = facts[i].Noted(facts[i].Note + " " + note)
			continue
		}
		facts = append(facts, page.Fact{Name: name, Cell: page.Text("yes").Toned(gradeTones[f.Grade]).Noted(note)})
	}
	return facts
}

func queryFacts(a *advisor.Advice, c *advisor.Candidate) (facts []page.Fact) {
	if c.Outcome == nil {
		return nil
	}
	for _, q := range c.Outcome.Queries[:min(len(c.Outcome.Queries), drawnShapes)] {
		name := fmt.Sprintf("Shards reached by %s of the queries: %s", prose.Percent(q.Share), brief(shapeText(q)))
		route := routeCell(q.Routes, a.Shards)
		reached := shardsReached(q.MeanShards, a.Shards).Toned(route.Tone).Noted(route.Text)
		facts = append(facts, page.Fact{Name: name, Cell: reached})
	}
	return facts
}

func keyFacts(c *advisor.Candidate) (facts []page.Fact) {
	if k := c.KeyCharacteristics; k != nil {
		distinct := page.Count(k.NumDistinctValues).Noted("in " + humanize.Comma(k.NumDocsSampled) + " documents")
		facts = append(facts,
			page.Fact{Name: "Distinct values", Cell: distinct},
			page.Fact{Name: "Order of arrival", Cell: page.Text(k.Monotonicity.Type)})
	}
	if o := c.Outcome; o != nil && len(o.Oversized) > 0 {
		largest := o.Oversized[0]
		note := fmt.Sprintf("the largest is %s, with %s", brief(largest.Value), bytesize.Format(largest.Bytes))
		count := page.Count(len(o.Oversized)).Toned(scene.Bad).Noted(note)
		facts = append(facts, page.Fact{Name: "Key values too big to move", Cell: count})
	}
	return append(facts, page.Fact{Name: "Tried because", Cell: page.Text(c.Reason)})
}
