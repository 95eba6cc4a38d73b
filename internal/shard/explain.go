package shard

import (
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/query/match"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/internal/store"
)

// A Plan is what a shard ran for an operation, in the form of MongoDB's explain.
type Plan struct {
	// Stages nests the stages, and Statistics does so with what each examined and returned.
	Stages, Statistics bson.Raw
	// Scans lists the indexes that were read. It is empty for a collection scan.
	Scans []store.IndexScan
}

// A stage is one step of a plan.
type stage struct {
	name               string
	returned           int
	fields, statistics rawbson.Object
	inputs             []stage
}

// under returns a stage that takes s as its input.
func (s stage) under(name string, returned int) stage {
	return stage{name: name, returned: returned, inputs: []stage{s}}
}

func (s stage) object(withStatistics bool) rawbson.Object {
	o := append(rawbson.Object{}.Text("stage", s.name), s.fields...)
	if withStatistics {
		o = append(o.Count("nReturned", s.returned), s.statistics...)
	}
	var inputs []rawbson.Object
	for _, input := range s.inputs {
		inputs = append(inputs, input.object(withStatistics))
	}
	switch len(inputs) {
	case 0:
		return o
	case 1:
		return o.Object("inputStage", inputs[0])
	}
	return o.Objects("inputStages", inputs)
}

func (s stage) plan(scans []store.IndexScan) *Plan {
	return &Plan{Stages: s.object(false).Raw(), Statistics: s.object(true).Raw(), Scans: scans}
}

// scanStage describes how the matches were found, and orphans hidden. Without an index scan, the
// name byID stands for a look-up by _id alone, where MongoDB skips its planner.
func (c *Collection) scanStage(scan *store.Scan, filter *match.Filter, byID bool) stage {
	work, scans := scan.Work(), scan.IndexScans()
	top := stage{name: "COLLSCAN", statistics: rawbson.Object{}.Count("docsExamined", work.Documents)}
	if !filter.IsEmpty() {
		top.fields = rawbson.Object{}.Document("filter", filter.Raw())
	}
	switch {
	case byID && len(scans) == 1:
		top.name = c.set.config.Release().ByIDStage
		top.fields = nil
		top.statistics = top.statistics.Count("keysExamined", work.Keys)
	case len(scans) == 1:
		top.name = "FETCH"
		top.inputs = []stage{indexStage(scans[0])}
	case len(scans) > 1:
		union := stage{name: "OR", returned: work.Documents}
		for _, branch := range scans {
			union.inputs = append(union.inputs, indexStage(branch))
		}
		top.name = "FETCH"
		top.inputs = []stage{union}
	}
	top.returned = work.Returned + work.Orphans
	if c.placement.Table != nil {
		top = top.under("SHARDING_FILTER", work.Returned)
		top.statistics = rawbson.Object{}.Count("chunkSkips", work.Orphans)
	}
	return top
}

func indexStage(scan store.IndexScan) stage {
	var bounds rawbson.Object
	for i, path := range rawbson.Names(scan.Index.Key) {
		bounds = bounds.Texts(path, scan.Bounds[i])
	}
	name, direction := "IXSCAN", "forward"
	if scan.Distinct {
		name = "DISTINCT_SCAN"
	}
	if scan.Backward {
		direction = "backward"
	}
	return stage{
		name: name, returned: scan.Documents, statistics: rawbson.Object{}.Count("keysExamined", scan.Keys),
		fields: rawbson.Object{}.Document("keyPattern", scan.Index.Key).Text("indexName", scan.Index.Name).
			Text("direction", direction).Object("indexBounds", bounds),
	}
}

// isLookUpByID reports whether a filter is {_id: value}.
func isLookUpByID(filter bson.Raw) bool {
	if !slices.Equal(rawbson.Names(filter), []string{"_id"}) {
		return false
	}
	switch id := rawbson.Lookup(filter, "_id"); id.Type {
	case bson.TypeArray, bson.TypeRegex, bson.TypeNull:
		return false
	case bson.TypeEmbeddedDocument:
		names := rawbson.Names(id.Value)
		return len(names) == 0 || !strings.HasPrefix(names[0], "$")
	}
	return true
}

func (c *Collection) planOfWrite(scan *store.Scan, w *Write, matches int) *Plan {
	top := c.scanStage(scan, w.Query.Filter, false)
	if w.Query.Sort != nil && !scan.Work().Sorted {
		top = top.under("SORT", matches)
	}
	name, count := "UPDATE", "nMatched"
	if w.Update == nil {
		name, count = "DELETE", "nWouldDelete"
	}
	top = top.under(name, 0)
	top.statistics = rawbson.Object{}.Count(count, matches)
	return top.plan(scan.IndexScans())
}

// FastCountPlan is that of a count which reads no document.
func FastCountPlan() *Plan { return stage{name: "RECORD_STORE_FAST_COUNT"}.plan(nil) }

// Plan describes what the cursor has run so far.
func (cur *Cursor) Plan() *Plan {
	q, work := &cur.query, cur.scan.Work()
	byID := q.IsFind && cur.collection.set != nil && q.Hint.Type == 0 && isLookUpByID(q.Filter.Raw())
	top := cur.collection.scanStage(&cur.scan, q.Filter, byID)
	returned := work.Returned
	if q.Limit > 0 {
		returned = min(returned, q.Limit)
	}
	if q.Sort != nil && !work.Sorted {
		top = top.under("SORT", returned)
		if q.Limit > 0 {
			top.fields = rawbson.Object{}.Count("limitAmount", q.Limit)
		}
	} else if q.Limit > 0 && !byID {
		top = top.under("LIMIT", returned)
		top.fields = rawbson.Object{}.Count("limitAmount", q.Limit)
	}
	if q.Skip > 0 {
		top = top.under("SKIP", max(returned-q.Skip, 0))
		top.fields = rawbson.Object{}.Count("skipAmount", q.Skip)
	}
	if q.Projection != nil {
		top = top.under("PROJECTION_DEFAULT", top.returned)
	}
	if cur.counted {
		counted := top.returned
		top = top.under("COUNT", 0)
		top.statistics = rawbson.Object{}.Count("nCounted", counted)
	}
	return top.plan(cur.scan.IndexScans())
}
