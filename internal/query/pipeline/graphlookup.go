package pipeline

import (
	"math"
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/order"
	"github.com/shardarium/shardarium/internal/query/expr/number"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

const (
	codeGraphTooLarge  mongoerr.Code = 40099
	codeGraphWithoutID mongoerr.Code = 40271
)

// A graphSearch is the finder of $graphLookup. It goes breadth first, with one query for each level.
type graphSearch struct {
	startWith              expression
	connectFrom, connectTo string
	depthField             string
	maxDepth               int64
	restriction            *Pipeline
}

func (c compiler) graphLookup(operand bson.RawValue) ([]stage, error) {
	options, err := c.options(operand, 40104, "from", "startWith", "connectFromField", "connectToField", "as",
		"maxDepth", "depthField", "restrictSearchWithMatch")
	if err != nil {
		return nil, err
	}
	if value.IsMissing(options["from"]) {
		return nil, mongoerr.New(mongoerr.FailedToParse, "$graphLookup needs from")
	}
	g := &graphSearch{}
	s := &joinStage{written: c.written(operand), finder: g, inputs: fieldsReadBy(options["startWith"])}
	if s.from, err = c.collection(options["from"]); err != nil {
		return nil, err
	}
	if g.maxDepth, err = searchDepth(options["maxDepth"]); err != nil {
		return nil, err
	}
	var restriction []bson.Raw
	if filter := options["restrictSearchWithMatch"]; value.IsDocument(filter) {
		restriction = append(restriction, single("$match", filter).Value)
	} else if !value.IsMissing(filter) {
		return nil, mongoerr.New(40185, "the restrictSearchWithMatch of $graphLookup must be a document")
	}
	if g.restriction, err = c.inner(restriction); err != nil {
		return nil, err
	}
	err = c.paths(options, 40103, pathOption{"as", &s.as}, pathOption{"depthField", &g.depthField},
		pathOption{"connectFromField", &g.connectFrom}, pathOption{"connectToField", &g.connectTo})
	if err != nil {
		return nil, err
	}
	if s.as == "" || g.connectFrom == "" || g.connectTo == "" || value.IsMissing(options["startWith"]) {
		return nil, mongoerr.New(40105, "$graphLookup needs from, startWith, connectFromField, connectToField and as")
	}
	g.startWith, err = c.expression(options["startWith"])
	return []stage{s}, err
}

func searchDepth(maxDepth bson.RawValue) (int64, error) {
	n, isNumber := number.Of(maxDepth)
	depth, whole := n.Whole()
	switch {
	case value.IsMissing(maxDepth):
		return math.MaxInt64, nil
	case !isNumber:
		return 0, mongoerr.New(40100, "the maxDepth of $graphLookup must be a number, not %s", maxDepth.Type)
	case n.Float64() <= -1:
		return 0, mongoerr.New(40101, "the maxDepth of $graphLookup cannot be negative")
	case !whole:
		return 0, mongoerr.New(40102, "the maxDepth of $graphLookup must be a whole number")
	}
	return depth, nil
}

func (g *graphSearch) start(from Namespace, run *execution) func(outer bson.Raw) (Source, error) {
	return func(outer bson.Raw) (Source, error) {
		origin, err := g.startWith(outer)
		if err != nil {
			return nil, err
		}
		walk := graphWalk{graphSearch: g, asked: map[string]bool{}, visited: map[string]bool{}}
		for _, v := range oneOrMany(origin) {
			walk.reach(v)
		}
		for depth := int64(0); depth <= g.maxDepth && len(walk.frontier) > 0; depth++ {
			query, err := g.restriction.restricted(walk.filter())
			if err != nil {
				return nil, err
			}
			walk.frontier = nil
			level, err := run.aggregate(from, query)
			if err != nil {
				return nil, err
			}
			if err := each(level, func(doc bson.Raw) error { return walk.visit(doc, depth) }); err != nil {
				return nil, err
			}
		}
		return Documents(walk.found), nil
	}
}

// A graphWalk is the search from one outer document.
type graphWalk struct {
	*graphSearch
	frontier []bson.RawValue // the values to look for next
	asked    map[string]bool // the values that have been in the frontier
	visited  map[string]bool // the _id of each document found
	found    []bson.Raw
	size     int
}

// filter finds the documents that the frontier connects to. Unlike in $lookup, null does not find a missing field.
func (w *graphWalk) filter() bson.Raw {
	connected := equalsAny(w.connectTo, w.frontier)
	if !slices.ContainsFunc(w.frontier, value.IsNullish) {
		return connected.Value
	}
	return allOf([]bson.RawValue{connected, single(w.connectTo, single("$exists", value.True))})
}

func (w *graphWalk) reach(v bson.RawValue) {
	key := w.restriction.env.Collator.Append(nil, v)
	if !value.IsMissing(v) && !w.asked[string(key)] {
		w.asked[string(key)] = true
		w.frontier = append(w.frontier, v)
	}
}

func (w *graphWalk) visit(doc bson.Raw, depth int64) error {
	id := rawbson.Lookup(doc, "_id")
	if value.IsMissing(id) {
		return mongoerr.New(codeGraphWithoutID, "$graphLookup needs an _id in each document that it searches")
	}
	key := order.Append(nil, id)
	if w.visited[string(key)] {
		return nil
	}
	w.visited[string(key)] = true
	eachValueAt(doc, w.connectFrom, w.reach)
	if w.depthField != "" {
		doc = withField(doc, w.depthField, value.Int64(depth))
	}
	w.found = append(w.found, doc)
	if w.size += len(doc) + itemOverhead; w.size > valueLimit {
		return mongoerr.New(codeGraphTooLarge,
			"$graphLookup reached over %d MB of documents; set maxDepth", valueLimit>>20)
	}
	return nil
}
