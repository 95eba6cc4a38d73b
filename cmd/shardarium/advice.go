package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/shardarium/shardarium/cluster/advisor"
	"github.com/shardarium/shardarium/cluster/workload"
	"github.com/shardarium/shardarium/internal/prose"
)

// Of the keys that the advisor proposed, the first screen ranks so many, and --verbose tells so many in full.
const (
	keysRanked = 5
	keysInFull = 3
)

// advicePage opens on the choice, why it wins and what was assumed.
// If the keys were the user's own, it leaves none out.
func advicePage(a *advisor.Advice, chosenKeys, verbose bool) string {
	var p page
	p.say(a.Conclusion)
	p.say(a.Why)
	p.assumptions(a.Assumptions, a.Notes)
	p.heading("%s", a.Setting())
	if verbose {
		p.inFull(a, chosenKeys)
	} else {
		p.inBrief(a, chosenKeys)
	}
	return p.String()
}

func (p *page) inBrief(a *advisor.Advice, chosenKeys bool) {
	ranked, explained := a.Candidates, a.Candidates
	if !chosenKeys {
		ranked, explained = ranked[:min(len(ranked), keysRanked)], ranked[:1]
	}
	for i, c := range ranked {
		p.wrap("  ", verdict(i, c))
	}
	for _, c := range explained {
		// The conclusion has what speaks for a key. Of the others, only what decides their grade is told.
		findings := slices.DeleteFunc(slices.Clone(c.Findings), func(f advisor.Finding) bool {
			told := slices.ContainsFunc(a.Assumptions,
				func(assumed workload.Assumption) bool { return assumed.Text == f.Evidence })
			return told || f.Grade == advisor.Good || c != a.Candidates[0] && f.Grade != c.Grade
		})
		if len(findings) > 0 {
			p.heading("%s", c.Key)
			p.findings(findings)
		}
	}
	p.heading("--verbose gives the scores and the evidence for %s.", prose.Count(len(a.Candidates), "key"))
}

func (p *page) inFull(a *advisor.Advice, chosenKeys bool) {
	p.ranking(a)
	for i, c := range a.Candidates {
		if chosenKeys || i < keysInFull {
			p.heading("%s", verdict(i, c))
			p.candidate(c, i == 0 || chosenKeys)
			continue
		}
		if i == keysInFull {
			p.heading("The other keys (--key KEY gives the evidence and the cures for one, --html and --json for all)")
		}
		p.wrap("  ", verdict(i, c))
	}
	if best := a.Candidates[0]; best.Outcome != nil && len(best.Outcome.Doubts) > 0 {
		p.heading("What the sample cannot prove of %s", best.Key)
		p.bullets(best.Outcome.Doubts)
	}
}

func verdict(rank int, c *advisor.Candidate) string {
	return fmt.Sprintf("%d. %s is %s: %s", rank+1, c.Key, gradeWords(c.Grade), c.Verdict)
}

func gradeWords(g advisor.Grade) string {
	if g == advisor.NeedsCare {
		return "usable with care"
	}
	return string(g)
}

func (p *page) ranking(a *advisor.Advice) {
	const keyWidth = 36
	rows := [][]string{{"", "key", "grade", "score", "inserts", "data", "reach", "too big", "moved"}}
	if a.Size == 0 {
		rows = [][]string{{"", "key", "grade", "values", "commonest", "monotonicity"}}
	}
	for i, c := range a.Candidates {
		row := []string{strconv.Itoa(i + 1), text.Snip(prose.Printable(c.Key.String()), keyWidth, "…"), string(c.Grade)}
		if o, figures := c.Outcome, c.KeyCharacteristics; o != nil {
			reach := "-"
			if a.Queries > 0 {
				reach = points(c.Score.Queries) + "%"
			}
			row = append(row, fmt.Sprintf("%.1f", 100*c.Score.Mean), points(c.Score.Inserts)+"%",
				points(c.Score.Data)+"%", reach, humanize.Comma(int64(len(o.Oversized))),
				points(prose.Ratio(o.Migrated.Bytes, o.Bytes))+"%")
		} else if a.Size == 0 && figures != nil {
			row = append(row, humanize.Comma(figures.NumDistinctValues),
				humanize.Comma(figures.MostCommonValues[0].Frequency), string(figures.Monotonicity.Type))
		}
		rows = append(rows, row)
	}
	p.WriteString("\n")
	if a.Size == 0 {
		p.table("rllrrl", rows)
	} else {
		p.table("rllrrrrrr", rows)
		p.heading(
			"Inserts and data are the busiest shard's shares; reach is the share of shards that a query goes to; " +
				"too big counts the values that cannot move; moved is what the balancer migrated, against the size.",
		)
	}
	p.heading("%s", a.Rule)
}

func points(share float64) string { return fmt.Sprintf("%.0f", 100*share) }

func (p *page) candidate(c *advisor.Candidate, withTables bool) {
	p.findings(c.Findings)
	figures := c.KeyCharacteristics
	if figures == nil {
		return
	}
	var commonest []string
	for _, v := range figures.MostCommonValues {
		if v.Frequency > 1 {
			commonest = append(commonest, prose.Abridged(v.String())+" × "+humanize.Comma(v.Frequency))
		}
	}
	lines := []string{
		fmt.Sprintf("analyzeShardKey: %s in %s; monotonicity: %s", prose.Count(figures.NumDistinctValues, "value"),
			prose.Count(figures.NumDocsSampled, "document"), figures.Monotonicity.Type),
	}
	if correlation := figures.Monotonicity.Correlation; correlation != nil {
		lines[0] += fmt.Sprintf(" (%.2f)", *correlation)
	}
	if len(commonest) > 0 {
		lines = append(lines, "commonest: "+strings.Join(commonest, ", "))
	}
	const shares = "%s: %.0f%% on one value, %.0f%% on a range or several, %.0f%% scatter-gather"
	if d := c.ReadDistribution; d != nil {
		lines = append(lines, fmt.Sprintf(shares, "reads", d.SingleShard, d.MultiShard, d.ScatterGather))
	}
	if d := c.WriteDistribution; d != nil {
		lines = append(lines, fmt.Sprintf(shares, "updates and deletes", d.SingleShard, d.MultiShard, d.ScatterGather))
	}
	if c.Outcome != nil {
		var windows []string
		for _, w := range c.Outcome.Windows {
			windows = append(windows, points(w.Momentary)+"%")
		}
		lines = append(lines, "busiest shard's inserts, window by window: "+strings.Join(windows, " "))
	}
	p.bullets(lines)
	if c.Outcome != nil && withTables {
		p.queries(c.Outcome)
	}
}

func (p *page) findings(findings []advisor.Finding) {
	for _, f := range findings {
		p.bullets([]string{strings.TrimSpace(fmt.Sprintf("%s: %s %s", f.Kind, f.Evidence, f.Cure))})
	}
}
