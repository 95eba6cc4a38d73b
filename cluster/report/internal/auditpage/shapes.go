package auditpage

import (
	"cmp"
	"strings"

	"github.com/shardarium/shardarium/cluster/audit"
	"github.com/shardarium/shardarium/cluster/report/internal/page"
	"github.com/shardarium/shardarium/cluster/report/internal/scene"
)

type shapeID struct{ namespace, command, shape string }

var routeTones = map[audit.Route]scene.Tone{audit.SingleShard: scene.Good, audit.ScatterGather: scene.Bad}

func shapesSection(r *audit.Report) page.Section {
	findings := map[shapeID][]audit.Finding{}
	for _, f := range r.Findings {
		id := shapeID{f.Namespace, f.Command, f.Shape}
		findings[id] = append(findings[id], f)
	}
	row := func(s audit.Shape) []page.Cell {
		route := page.Text(s.Route).Toned(routeTones[s.Route])
		switch {
		case s.Failed == s.Count:
			route = page.Text("–") // it is refused, and goes nowhere
		case s.Accepted:
			route.Tone = ""
		}
		return []page.Cell{
			page.Text(operation(s.Command, s.Shape)), page.Text(s.Namespace).Noted(s.Key), route, page.Count(s.Count),
			findingsCell(findings[shapeID{s.Namespace, s.Command, s.Shape}]),
		}
	}
	columns := []string{"Operation", "Collection and key", "Route", "Count", "Findings"}
	return page.Section{
		Title: "Each kind of operation", Table: page.TableOf(mergeDatabases(r.Shapes), "`--json`", columns, row),
		Lead: "The route is the one that it takes once the collection is large, and lies on every shard.",
	}
}

func findingsCell(worstFirst []audit.Finding) page.Cell {
	if len(worstFirst) == 0 {
		return page.Text("–")
	}
	var kinds []string
	for _, f := range worstFirst {
		kinds = append(kinds, string(f.Kind))
	}
	cell := page.Text(strings.Join(kinds, ", "))
	if worstFirst[0].Accepted {
		return cell.Noted("accepted")
	}
	return cell.Toned(effects[worstFirst[0].Severity].tone)
}

// mergeDatabases gives a shape one row, though the tests made a database each. The first has the worst route.
func mergeDatabases(worstFirst []audit.Shape) []audit.Shape {
	merged := make([]audit.Shape, 0, len(worstFirst))
	rows := map[shapeID]int{}
	for _, s := range worstFirst {
		s.Namespace = cmp.Or(s.Wildcard, s.Namespace)
		id := shapeID{s.Namespace, s.Command, s.Shape}
		if row, has := rows[id]; has {
			merged[row].Count += s.Count
			merged[row].Failed += s.Failed
			continue
		}
		rows[id] = len(merged)
		merged = append(merged, s)
	}
	return merged
}
