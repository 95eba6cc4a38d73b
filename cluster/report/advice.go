package report

import (
	"cmp"
	"io"
	"strings"

	"github.com/shardarium/shardarium/cluster/advisor"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/prose"
)

type advicePage struct {
	Opening opening
	Advice  *advisor.Advice
	Cards   []*card
	// Undrawn and Unplayed count the simulated candidates whose pictures or player there was no room for.
	Undrawn, Unplayed int
	Shapes            []shapeRow
	Compared          []*card // the columns of Shapes
	Doubts            []string
}

// A card is all that the page tells of one candidate.
type card struct {
	*advisor.Candidate
	Rank    int
	Class   string
	Loads   []meter
	Figures []figure
	Player  *player
}

// A meter is a share as a bar and in words.
type meter struct {
	Name, Value string
	Drawing     drawing
}

// A shapeRow tells how many shards a query shape reaches under each key.
type shapeRow struct {
	Shape string
	Share float64
	Reach []meter
}

const (
	// pictureBytes is the room for pictures and players. The better candidates get it first.
	pictureBytes = 2200 << 10
	comparedKeys = 6
)

// WriteAdvice writes one self-contained HTML page on what [advisor.Advise] returned.
func WriteAdvice(w io.Writer, a *advisor.Advice) error {
	if a == nil || len(a.Candidates) == 0 {
		return mongoerr.New(mongoerr.BadValue, "the advice has no candidates; pass what advisor.Advise returned")
	}
	page := advicePage{Opening: newOpening("Shard keys for "+cmp.Or(a.Namespace, "your collection"), a.Conclusion, a.Setting()), Advice: a}
	var simulated []*card
	for i, candidate := range a.Candidates {
		c := &card{Candidate: candidate, Rank: i + 1, Class: strings.ReplaceAll(string(candidate.Grade), " ", "-")}
		for _, l := range loadsOf(a, candidate) {
			c.Loads = append(c.Loads, newMeter(l.Name, prose.Percent(l.Share), l.Share, a.Shards))
		}
		if page.Cards = append(page.Cards, c); c.Outcome != nil && c.Outcome.History != nil {
			simulated = append(simulated, c)
		}
	}
	if len(simulated) > 0 {
		page.Doubts = simulated[0].Outcome.Doubts
		page.illustrate(simulated)
		page.compareQueries(simulated[:min(len(simulated), comparedKeys)])
	}
	return writePage(w, "advice.html", page)
}

func newMeter(name, value string, share float64, shards int) meter {
	var c canvas
	drawLoad(&c, 0, 1, 2, share, shards)
	return meter{name, value, c.finish(13)}
}

// illustrate gives the best candidate a player, then each its pictures, and then the others players, while there is room.
func (p *advicePage) illustrate(cards []*card) {
	cards[0].Player = newPlayer(cards[0].Outcome)
	room := pictureBytes - cards[0].Player.bytes()
	var inserts, bytes int64 // one scale for all, so that they compare
	for _, c := range cards {
		inserts, bytes = max(inserts, gauges[Inserts].peak(c.Outcome.History)), max(bytes, fullest(c.Outcome.Shards))
	}
	for i, c := range cards {
		h := c.Outcome.History
		l := compactLanes(h.Shards)
		figures := []figure{figureOf(heatMap(h, 96)), figureOf(series(h, Inserts, l, inserts)), {"Data at the end", drawHoldings(l, c.Outcome.Shards, bytes, 0, narrowWidth)}}
		for _, f := range figures {
			room -= f.Drawing.bytes()
		}
		if room < 0 {
			p.Undrawn = len(cards) - i
			break
		}
		c.Figures = figures
	}
	for i, c := range cards[1:] {
		player := newPlayer(c.Outcome)
		if room -= player.bytes(); room < 0 {
			p.Unplayed = len(cards) - 1 - i
			break
		}
		c.Player = player
	}
}

// compareQueries relies on each candidate having routed the same queries, and so listing the same shapes in the same order.
func (p *advicePage) compareQueries(cards []*card) {
	p.Compared = cards
	for i, q := range listOf(cards[0].Outcome.Queries, listedShapes).Rows {
		row := shapeRow{Shape: shapeText(q), Share: q.Share}
		for _, c := range cards {
			reached := c.Outcome.Queries[i].MeanShards
			row.Reach = append(row.Reach, newMeter("shards reached", prose.Rounded(reached), reached/float64(p.Advice.Shards), p.Advice.Shards))
		}
		p.Shapes = append(p.Shapes, row)
	}
}
