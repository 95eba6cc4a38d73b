// Package auditpage lays out an audit, for a saved page and for the live one alike.
package auditpage

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/shardarium/shardarium/cluster/audit"
	"github.com/shardarium/shardarium/cluster/report/internal/page"
	"github.com/shardarium/shardarium/cluster/report/internal/scene"
	"github.com/shardarium/shardarium/internal/prose"
)

// Of returns an audit's page.
func Of(r *audit.Report) *page.Report {
	p := &page.Report{
		Subject: "An audit of your application",
		Setting: []string{fmt.Sprintf("%s in %s, on %s of MongoDB %s.", prose.Count(r.Operations.Total, "operation"),
			prose.Count(len(r.Shapes), "shape"), prose.Count(r.Shards, "shard"), r.Version)},
		Assumptions: slices.Clone(r.Notes), Tiles: tilesOf(r),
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
	if p.Headline, last = conclude(r, open); last.What != "" {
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
	audit.Risky:  {"may get another answer", "may get another answer", scene.Bad},
	audit.Slower: {"gets slower", "get slower", scene.Care},
}

func explain(f audit.Finding) page.Finding {
	effect := effects[f.Severity]
	what := fmt.Sprintf("%s on %s %s (%s).", operation(f.Command, f.Shape), scene.Brief(f.Namespace, 120), effect.one,
		prose.Count(f.Count, "time"))
	return page.Finding{Tone: effect.tone, What: what, Why: scene.Brief(f.Problem+origin(f.Origin), 1500), Do: f.Cure}
}

func operation(command, shape string) string {
	return strings.TrimSpace(command + " " + scene.Brief(shape, 300))
}

// origin says where to look in the application.
func origin(o audit.Origin) string {
	for _, clues := range [][]string{o.CallSites, o.Comments, o.Applications} {
		if len(clues) > 0 {
			return " It comes from " + strings.Join(clues, ", ") + "."
		}
	}
	return ""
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
		worst := open[0].Severity
		shapes := map[[3]string]bool{}
		for _, f := range open {
			if f.Severity == worst {
				shapes[[3]string{f.Namespace, f.Command, f.Shape}] = true
			}
		}
		headline = fmt.Sprintf("Once sharded, %d kinds of operation %s", len(shapes), effects[worst].many)
		if len(shapes) == 1 {
			headline = "Once sharded, one kind of operation " + effects[worst].one
		}
	}
	return headline, last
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
	failures := page.Tile{Value: humanize.Comma(failed), Name: "failed because of sharding", Tone: scene.Good}
	if failed > 0 {
		failures.Tone = scene.Bad
	}
	scatter := page.Tile{
		Value: prose.Percent(prose.Ratio(o.ScatterGather, sharded)), Name: "ask every shard",
		Remark: "of those on sharded collections", Tone: scene.Scatter(prose.Ratio(o.ScatterGather-o.Accepted, sharded)),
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

var routeTones = map[audit.Route]scene.Tone{audit.SingleShard: scene.Good, audit.ScatterGather: scene.Bad}

func shapesSection(r *audit.Report) page.Section {
	row := func(s audit.Shape) []page.Cell {
		route, failed := page.Text(s.Route).Toned(routeTones[s.Route]), page.Count(s.Failed)
		if s.Accepted {
			route = route.Toned("").Noted("accepted")
		}
		if s.Failed > 0 {
			failed.Tone = scene.Bad
		}
		return []page.Cell{
			page.Text(operation(s.Command, s.Shape)), page.Text(s.Namespace).Noted(s.Key), route, page.Count(s.Count), failed,
		}
	}
	columns := []string{"Operation", "Collection and key", "Route", "Count", "Failed"}
	return page.Section{
		Title: "Each kind of operation", Table: page.TableOf(r.Shapes, "`--json`", columns, row),
		Lead: "The route is the one that it takes once the collection is large, and lies on every shard.",
	}
}

func refusalsSection(r *audit.Report) page.Section {
	row := func(f audit.Refusal) []page.Cell {
		return []page.Cell{page.Text(f.Feature).Noted(origin(f.Origin)), page.Count(f.Count)}
	}
	return page.Section{
		Title: "What could not be judged", Table: page.TableOf(r.Refused, "`--json`", []string{"Feature", "Count"}, row),
	}
}
