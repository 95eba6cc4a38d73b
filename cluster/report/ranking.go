package report

import (
	"fmt"

	"github.com/shardarium/shardarium/cluster/advisor"
	"github.com/shardarium/shardarium/cluster/report/internal/scene"
	"github.com/shardarium/shardarium/internal/prose"
)

// gradeMarks tell the grades apart without colour.
var gradeMarks = map[advisor.Grade]string{
	advisor.Good:      "✓",
	advisor.NeedsCare: "!",
	advisor.Poor:      "✕",
	advisor.RuledOut:  "⊘",
}

// A load is one of the shares that a candidate is scored by.
type load struct {
	Name  string
	Share float64
}

func loadsOf(a *advisor.Advice, c *advisor.Candidate) []load {
	if c.Score == nil {
		return nil
	}
	loads := []load{{"of inserts on one shard", c.Score.Inserts}, {"of data on one shard", c.Score.Data}}
	if a.Queries > 0 {
		loads = append(loads, load{"of shards for a query", c.Score.Queries})
	}
	return loads
}

// Ranking draws the advisor's candidates, best first, each with its verdict and the shares that it was scored by.
// Shorter bars are better, and a tick marks an even share.
func Ranking(a *advisor.Advice) Picture {
	if a == nil {
		return notice("Shard keys", "There is no advice to draw.")
	}
	var c canvas
	var rows [][]string
	y := 0
	for i, candidate := range a.Candidates {
		key, verdict := candidate.Key.String(), fmt.Sprintf("%s: %s", candidate.Grade, candidate.Verdict)
		c.label(y+9, bold, fmt.Sprintf("%s  %d.", gradeMarks[candidate.Grade], i+1))
		key = fit(key, plotWidth/2)
		c.text(across(0), y+13, bold, key)
		c.text(across(1), y+13, toEnd, fit(verdict, plotWidth-len(key)*letterWidth))
		loads, bar := loadsOf(a, candidate), ""
		for j, l := range loads {
			from, width := float64(j)/float64(len(loads)), 1/float64(len(loads))-0.02
			drawLoad(&c, from, width, y+20, l.Share, a.Shards)
			c.text(across(from), y+43, muted, prose.Percent(l.Share)+" "+l.Name)
		}
		y += 26
		if len(loads) > 0 {
			y += 34
			bar = prose.Bar(candidate.Score.Mean, barWidth/2)
		}
		rows = append(rows, []string{fmt.Sprintf("%d. %s", i+1, candidate.Key), bar, verdict})
	}
	return Picture{"Shard keys, best first (shorter bars are better)", c.finish(max(y-10, 0)), columns(rows)}
}

// drawLoad draws a share as a bar, with a tick at an even one.
func drawLoad(c *canvas, from, width float64, y int, share float64, shards int) {
	c.rect(from, width, y, 9, ` opacity=".08"`)
	c.rect(from, width*share, y, 9, fill(loadColour(share, shards)))
	c.tick(from+width/float64(shards), y-2, 13)
}

// loadColour is hot for a share that is nearer to everything than to an even one.
func loadColour(share float64, shards int) string {
	if scene.Load(share, shards) == scene.Bad {
		return hot
	}
	return cool
}
