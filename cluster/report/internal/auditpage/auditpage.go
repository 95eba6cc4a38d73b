// Package auditpage lays out an audit, for a saved page and for the live one alike.
package auditpage

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/shardarium/shardarium/cluster/audit"
	"github.com/shardarium/shardarium/cluster/report/internal/page"
	"github.com/shardarium/shardarium/cluster/report/internal/scene"
	"github.com/shardarium/shardarium/internal/prose"
)

// An audit is its findings, so it shows more of them at first than other pages do.
const firstFindings = 10

// Of returns an audit's page.
func Of(r *audit.Report) *page.Report {
	p := &page.Report{
		Subject: "An audit of your application",
		Setting: []string{fmt.Sprintf("%s, on %s of MongoDB %s.",
			prose.Count(r.Operations.Total, "operation"), prose.Count(r.Shards, "shard"), r.Version)},
		Assumptions: slices.Clone(r.Notes), Tiles: tilesOf(r), FirstFindings: firstFindings,
	}
	if r.Stir != nil {
		p.Setting = append(p.Setting,
			fmt.Sprintf("The cluster was stirred in %s, with seed %d.", prose.Count(r.Stir.Steps, "step"), r.Stir.Seed))
	}
	if len(r.UnusedRules) > 0 {
		p.Assumptions = append(p.Assumptions,
			scene.Brief("These names in the cluster file matched no collection: "+strings.Join(r.UnusedRules, ", ")+".", 1000))
	}
	open := slices.DeleteFunc(slices.Clone(r.Findings), func(f audit.Finding) bool { return f.Accepted })
	for _, f := range open[:min(len(open), page.MaxRows)] {
		p.Findings = append(p.Findings, explain(f))
	}
	var last page.Finding
	p.Headline, last = conclude(r, open)
	if last.What != "" {
		p.Findings = append(p.Findings, last)
	}
	p.Tone = p.Findings[0].Tone
	if len(r.Shapes) > 0 {
		p.Sections = append(p.Sections, shapesSection(r))
	}
	if len(r.Refused) > 0 {
		p.Sections = append(p.Sections, refusalsSection(r))
	}
	return p
}

var effects = map[audit.Severity]struct {
	one, many string
	tone      scene.Tone
}{
	audit.Fails:  {"fails", "fail", scene.Bad},
	audit.Risky:  {"may get another answer", "may get other answers", scene.Bad},
	audit.Slower: {"gets slower", "get slower", scene.Care},
}

func explain(f audit.Finding) page.Finding {
	effect := effects[f.Severity]
	what := fmt.Sprintf("%s on %s %s (%s).", operation(f.Command, f.Shape), scene.Brief(f.Namespace, 120), effect.one,
		prose.Count(f.Count, "time"))
	return page.Finding{
		Tone: effect.tone, What: what, Why: scene.Brief(f.Problem, 1500), Do: f.Cure,
		Example: f.Example, Origin: origin(f.Origin),
	}
}

func operation(command, shape string) string {
	if command == "insert" {
		return command // every insert has the one shape {}
	}
	return strings.TrimSpace(command + " " + scene.Brief(shape, 300))
}

// origin says where to look in the application.
func origin(o audit.Origin) string {
	var parts []string
	add := func(label string, clues []string) {
		if len(clues) > 0 {
			parts = append(parts, label+" "+scene.Brief(strings.Join(clues, ", "), 300)+".")
		}
	}
	add("Sent by", o.Applications)
	add("Comment:", o.Comments)
	add("At", o.CallSites)
	return strings.Join(parts, " ")
}

// conclude returns the headline and, if the findings do not say all, one more.
func conclude(r *audit.Report, open []audit.Finding) (headline string, last page.Finding) {
	switch {
	case len(r.Refused) > 0:
		headline = "Cannot tell: the application uses features that are not simulated"
		last = page.Finding{
			Tone: scene.Care, What: prose.Count(len(r.Refused), "feature") + " could not be judged.",
			Why: "Shardarium does not support them, so those operations failed here, and may work on MongoDB.",
			Do:  "Try the operations listed below on a real sharded cluster.",
		}
	case len(open) > 0:
	case r.Operations.Total == r.Operations.Unsharded:
		headline = "Cannot tell: no operation has reached a sharded collection"
		last = page.Finding{
			Tone: scene.Care, What: "There is nothing to judge yet.",
			Why: "Only operations on a sharded collection can show what sharding does.",
			Do:  "Check that the application uses this cluster's URI, and the names of the collections to shard.",
		}
	default:
		headline = "Sharding does no harm to the operations that were seen"
		last = page.Finding{
			Tone: scene.Good, What: "Nothing failed, and nothing that is not accepted asks every shard.",
			Why: "The operations on sharded collections name their shard keys.",
			Do:  "Nothing. An audit sees only what ran, so keep one in your tests.",
		}
	}
	if len(open) > 0 {
		headline = "Once sharded, " + countEffects(open)
	}
	return headline, last
}

// countEffects says how many shapes fail, may get another answer, and get slower. Each counts under its worst finding.
func countEffects(worstFirst []audit.Finding) string {
	counted := map[shapeID]bool{}
	counts := map[audit.Severity]int{}
	for _, f := range worstFirst {
		if id := (shapeID{f.Namespace, f.Command, f.Shape}); !counted[id] {
			counted[id] = true
			counts[f.Severity]++
		}
	}
	var parts []string
	for _, severity := range []audit.Severity{audit.Fails, audit.Risky, audit.Slower} {
		n := counts[severity]
		if n == 0 {
			continue
		}
		subject := fmt.Sprint(n)
		if parts == nil {
			subject = prose.Count(n, "kind") + " of operation"
		}
		parts = append(parts, subject+" "+english.PluralWord(n, effects[severity].one, effects[severity].many))
	}
	return english.WordSeries(parts, "and")
}

func tilesOf(r *audit.Report) []page.Tile {
	o := r.Operations
	sharded := o.Total - o.Unsharded
	if sharded == 0 {
		return nil
	}
	var failed int64
	for _, s := range r.Shapes {
		failed += s.Failed
	}
	failures := page.Tile{Value: humanize.Comma(failed), Name: "operations fail because of sharding", Tone: scene.Good}
	if failed > 0 {
		failures.Tone = scene.Bad
	}
	scatter := page.Tile{
		Value: prose.Percent(prose.Ratio(o.ScatterGather, sharded)), Name: "ask every shard",
		Remark: "of the operations on sharded collections", Tone: scene.Scatter(prose.Ratio(o.ScatterGather-o.Accepted, sharded)),
	}
	if o.ScatterGather > o.Accepted && scatter.Tone == scene.Good {
		scatter.Tone = "" // it is few, but has a finding
	}
	tiles := []page.Tile{failures, scatter, {
		Value: prose.Percent(prose.Ratio(o.SingleShard, sharded)), Name: "go to one shard",
		Remark: prose.Percent(prose.Ratio(o.MultiShard, sharded)) + " to several, by the key",
	}}
	if t := r.Transactions; t.SingleShard+t.MultiShard > 0 {
		across := page.Tile{
			Value: humanize.Comma(t.MultiShard), Name: "transactions across shards",
			Remark: humanize.Comma(t.SingleShard) + " on one shard",
		}
		if t.MultiShard > 0 {
			across.Tone = scene.Care
		}
		tiles = append(tiles, across)
	}
	return tiles
}

func refusalsSection(r *audit.Report) page.Section {
	row := func(f audit.Refusal) []page.Cell {
		return []page.Cell{page.Text(f.Feature).Noted(origin(f.Origin)), page.Count(f.Count)}
	}
	return page.Section{
		Title: "What could not be judged", Table: page.TableOf(r.Refused, "`--json`", []string{"Feature", "Count"}, row),
	}
}
