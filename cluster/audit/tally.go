package audit

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/prose"
)

// Limits on what an audit keeps.
const (
	// MaxShapes is far above what an application has, unless its field names hold data.
	// Further shapes are counted together, under the text OtherShapes.
	MaxShapes   = 10_000
	OtherShapes = "(other shapes)"

	longestExample = 400
	mostSenders    = 5
)

// A shapeID is a shape under one of its collection's names.
type shapeID struct{ namespace, command, shape string }

type findingID struct {
	shapeID
	kind Kind
}

// A tally is what an audit has counted since it began or was reset.
type tally struct {
	shapes       map[shapeID]*Shape
	findings     map[findingID]*Finding
	refused      map[string]*Refusal
	operations   Operations
	transactions Transactions
	unreadable   int64
	overflowed   bool
}

func newTally() *tally {
	return &tally{shapes: map[shapeID]*Shape{}, findings: map[findingID]*Finding{}, refused: map[string]*Refusal{}}
}

var (
	routesWorstLast = []Route{Unsharded, SingleShard, MultiShard, ScatterGather}
	kindsWorstFirst = []Kind{
		CannotShard, UniqueIndex, WriteWithoutKey, KeyChange, BadKeyValue, NeedsUnsharded,
		DuplicateID, UnsortedPage, Scatter, JoinAcrossShards, TransactionAcrossShards,
	}
)

func (r Route) rank() int { return slices.Index(routesWorstLast, r) }

// record counts an operation, and its findings.
func (a *Audit) record(s *subject) {
	shape := a.recordFindings(s)
	counts := &a.seen.operations
	counts.Total += s.count
	switch s.route {
	case Unsharded:
		counts.Unsharded += s.count
	case SingleShard:
		counts.SingleShard += s.count
	case MultiShard:
		counts.MultiShard += s.count
	case ScatterGather:
		counts.ScatterGather += s.count
		if shape.Accepted {
			counts.Accepted += s.count
		}
	}
}

// recordFindings counts a subject under its shape, which it returns.
func (a *Audit) recordFindings(s *subject) *Shape {
	name, general := a.keys.names(s.Namespace)
	id := shapeID{name, string(s.Command), s.shape}
	if a.seen.shapes[id] == nil && len(a.seen.shapes) >= MaxShapes {
		a.seen.overflowed = true
		s.shape = OtherShapes
		id.shape = OtherShapes
	}
	shape := a.seen.shapes[id]
	if shape == nil {
		shape = &Shape{Namespace: name, Wildcard: general, Command: id.command, Shape: id.shape, Route: s.route}
		shape.Accepted = a.options.Accepted.has(lineOf(shapeID{general, id.command, id.shape}))
		a.seen.shapes[id] = shape
	}
	if shape.Key == "" && !s.key.IsZero() {
		shape.Key = s.key.String()
	}
	shape.Count += s.count
	if s.route.rank() > shape.Route.rank() {
		shape.Route = s.route
	}
	if slices.ContainsFunc(s.found, func(f found) bool { return f.kind.Severity() == Fails }) {
		shape.Failed += s.count
	}
	for _, f := range s.found {
		a.addFinding(s, general, f)
	}
	return shape
}

func (a *Audit) addFinding(s *subject, generalName string, f found) {
	id := findingID{shapeID{generalName, string(s.Command), s.shape}, f.kind}
	if a.seen.findings[id] == nil && len(a.seen.findings) >= MaxShapes {
		a.seen.overflowed = true
		id.shape = OtherShapes
	}
	finding := a.seen.findings[id]
	if finding == nil {
		e := f.explain()
		finding = &Finding{
			Kind: f.kind, Severity: f.kind.Severity(), Namespace: string(s.Namespace), Command: id.command, Shape: id.shape,
			Problem: e.problem, Cure: e.cure, Lacks: e.lacks, Code: int(e.code),
		}
		if finding.Severity != Fails {
			finding.Line = lineOf(id.shapeID)
			finding.Accepted = a.options.Accepted.has(finding.Line)
		}
		a.seen.findings[id] = finding
	}
	finding.Count += s.count
	finding.note(s)
}

func (t *tally) refuse(feature string, s *subject) {
	if t.refused[feature] == nil && len(t.refused) >= MaxShapes {
		feature = "(other features)"
	}
	refusal := t.refused[feature]
	if refusal == nil {
		refusal = &Refusal{Feature: feature}
		t.refused[feature] = refusal
	}
	refusal.Count += s.count
	refusal.note(s)
}

func (o *Origin) note(s *subject) {
	if o.Example == "" {
		o.Example = text.Snip(s.example(), longestExample, "…")
	}
	remember := func(list *[]string, item string) {
		if item == "" || len(*list) == mostSenders {
			return
		}
		item = text.Snip(item, longestExample, "…")
		if !slices.Contains(*list, item) {
			*list = append(slices.Clip(*list), item) // an earlier report may share the list
		}
	}
	remember(&o.Applications, s.Application)
	remember(&o.Comments, s.Comment)
	remember(&o.CallSites, s.CallSite)
}

func (a *Audit) report() *Report {
	for id, finding := range a.seen.findings {
		if a.keys.standsForSeveral(id.namespace) {
			finding.Namespace = id.namespace
		}
	}
	r := &Report{
		Version: cluster.Version(a.d.Release.Name), Shards: len(a.d.Config.Shards()),
		Findings: sortedValues(a.seen.findings, compareFindings),
		Shapes:   sortedValues(a.seen.shapes, compareShapes),
		Refused: sortedValues(a.seen.refused, func(a, b Refusal) int {
			return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Feature, b.Feature))
		}),
		Operations: a.seen.operations, Transactions: a.seen.transactions,
		UnusedRules: a.keys.unusedRules(), Notes: []string{},
	}
	for i, shape := range r.Shapes {
		if !a.keys.standsForSeveral(shape.Wildcard) {
			r.Shapes[i].Wildcard = ""
		}
	}
	if a.stirrer != nil {
		r.Stir = a.stirrer.report()
	}
	if a.seen.overflowed {
		r.Notes = append(r.Notes, fmt.Sprintf("Beyond the first %s, the rest are counted as %s. Do field names hold data?",
			prose.Count(MaxShapes, "shape"), OtherShapes))
	}
	if a.seen.unreadable > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("Left out: %s that could not be routed.",
			prose.Count(a.seen.unreadable, "operation")))
	}
	return r
}

func sortedValues[K comparable, V any](m map[K]*V, compare func(a, b V) int) []V {
	values := make([]V, 0, len(m))
	for _, v := range m {
		values = append(values, *v)
	}
	slices.SortFunc(values, compare)
	return values
}

func compareFindings(a, b Finding) int {
	return cmp.Or(
		cmp.Compare(slices.Index(kindsWorstFirst, a.Kind), slices.Index(kindsWorstFirst, b.Kind)),
		cmp.Compare(b.Count, a.Count),
		cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Command, b.Command), cmp.Compare(a.Shape, b.Shape),
	)
}

func compareShapes(a, b Shape) int {
	return cmp.Or(
		cmp.Compare(b.Failed, a.Failed), cmp.Compare(b.Route.rank(), a.Route.rank()), cmp.Compare(b.Count, a.Count),
		cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Command, b.Command), cmp.Compare(a.Shape, b.Shape),
	)
}
