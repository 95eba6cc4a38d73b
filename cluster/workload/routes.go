package workload

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/keystats"
	"github.com/shardarium/shardarium/internal/prose"
	"github.com/shardarium/shardarium/internal/query/match"
	"github.com/shardarium/shardarium/router"
	"github.com/shardarium/shardarium/shardkey"
)

// MaxShapes is how many query shapes an outcome lists. Its Routes count the others too.
const MaxShapes = 100

// A query is one of a simulation's, compiled and given its shape.
type query struct {
	keystats.Statement
	shape        *shapeTally
	placeholders bool
	plain        bool // it has no collation and no pipeline, so its filter decides its route
}

// A shapeTally is a shape, with the count and the weight of its queries.
type shapeTally struct {
	QueryShape
	filters    int
	weight     float64
	everywhere *router.Route // that its reads share, if their values cannot matter
}

// routeQueries asks the cluster, as it ended, where each query would go.
func (l *load) routeQueries(ctx context.Context, o *Outcome) error {
	queries, shapes := l.compileQueries(o)
	if len(queries) == 0 {
		return nil
	}
	shapes = shapes[:min(len(shapes), MaxShapes)]
	for _, shape := range shapes {
		shape.Reach = make([]float64, len(o.Shards))
	}
	o.Routes.Reach = make([]float64, len(o.Shards))
	reads, updates := newTrafficMeter(len(o.Shards)), newTrafficMeter(len(o.Shards))
	var reached []int32
	widened := false
	for _, q := range queries {
		if err := ctx.Err(); err != nil {
			return err
		}
		route, refusal := l.route(q)
		reached = l.appendPositions(reached[:0], route.Shards)
		o.Routes.add(route.Kind, reached, refusal, q.Weight)
		if q.shape.Reach != nil {
			q.shape.add(route.Kind, reached, refusal, q.Weight)
		}
		switch {
		case refusal != nil:
			q.shape.Refusal = cmp.Or(q.shape.Refusal, refusal.Error())
		case q.shape.Kind == Find:
			reads.add(reached, q.Weight, l.isExample(q, route))
		default:
			updates.add(reached, q.Weight, l.isExample(q, route))
		}
		widened = widened || l.GrowTo > l.Size && route.Kind == router.MultiShard && rangesOverKey(q.Compiled, l.Key)
	}
	o.Routes.toShares()
	for _, shape := range shapes {
		shape.toShares()
		shape.Share = shape.Weight / o.Routes.Weight
		o.Queries = append(o.Queries, shape.QueryShape)
	}
	o.Reads, o.Updates = reads.traffic(o), updates.traffic(o)
	if examples := (reads.examples + updates.examples) / o.Routes.Weight; examples > 0.5 {
		o.Assumptions = append(o.Assumptions, Assumption{OnQueries, fmt.Sprintf(
			"The values in %s of the queries are only examples, so those are taken to spread as the documents do. "+
				"A log would show whether some value is hot.", prose.Percent(examples))})
	}
	if widened {
		o.Doubts = append(o.Doubts,
			"A query for a range of the key is taken to cover the same share of the data as it does in the sample. "+
				"If the collection grows by adding later dates or higher numbers, such a query will reach fewer shards.")
	}
	return nil
}

// route asks only once for the reads of a shape that does not mention the key, as each answer visits every shard.
func (l *load) route(q query) (router.Route, error) {
	if q.shape.everywhere != nil && q.plain {
		return *q.shape.everywhere, nil
	}
	route, refusal := l.collection.Route(q.Operation)
	if refusal == nil && q.shape.Kind == Find && route.Kind == router.ScatterGather && q.plain {
		field, _, _ := strings.Cut(l.Key.Fields()[0].Path, ".")
		if !strings.Contains(q.shape.Shape, field) && !strings.Contains(q.shape.Shape, "$expr") {
			q.shape.everywhere = &route
		}
	}
	return route, refusal
}

// appendPositions appends where some shards are among the outcome's. A query that reaches them all needs no look-up.
func (l *load) appendPositions(positions []int32, shards []cluster.ShardID) []int32 {
	all := len(shards) == len(l.prober.shardIndex)
	for i, shard := range shards {
		position := int32(i)
		if !all {
			position = l.prober.shardIndex[shard]
		}
		positions = append(positions, position)
	}
	return positions
}

// isExample reports whether a query's values say nothing of which shard such queries go to. A shape with
// one filter, as in a list typed by hand, shows which fields are asked for but not which values.
func (l *load) isExample(q query, route router.Route) bool {
	_, fixed := q.Compiled.Equality(l.Key.Fields()[0].Path)
	return route.Kind != router.ScatterGather && (q.placeholders || fixed && q.shape.filters == 1)
}

// compileQueries returns the shapes heaviest first, and tells the outcome of the queries that cannot be routed.
func (l *load) compileQueries(o *Outcome) (queries []query, shapes []*shapeTally) {
	var collation bson.Raw
	if l.prepared != nil {
		collation = l.prepared.data.Collation
	}
	byName := map[string]*shapeTally{}
	var unroutable []error
	for _, op := range l.Queries {
		if op.Kind == Insert {
			continue
		}
		statement, err := keystats.NewStatement(op.ForCluster(collation), cmp.Or(op.Weight, 1))
		if err != nil {
			unroutable = append(unroutable, keystats.AtLine(op.Line, err))
			continue
		}
		kind, text := cmp.Or(op.Kind, Find), statement.Compiled.Shape()
		shape := byName[string(kind)+text]
		if shape == nil {
			shape = &shapeTally{QueryShape: QueryShape{Kind: kind, Shape: text}}
			byName[string(kind)+text] = shape
			shapes = append(shapes, shape)
		}
		shape.filters++
		shape.weight += statement.Weight
		queries = append(queries, query{statement, shape, op.Placeholders, op.Collation == nil && op.Pipeline == nil})
	}
	slices.SortStableFunc(shapes, func(a, b *shapeTally) int { return cmp.Compare(b.weight, a.weight) })
	if len(unroutable) > 0 {
		o.Assumptions = append(o.Assumptions, Assumption{OnQueries, keystats.LeftOut(unroutable, len(queries))})
	}
	return queries, shapes
}

func rangesOverKey(filter *match.Filter, key shardkey.Pattern) bool {
	return slices.ContainsFunc(filter.Conditions(), func(c match.Condition) bool {
		return !c.Equality && slices.Contains(key.Fields(), shardkey.Field{Path: c.Path})
	})
}

// add sums weights, which toShares then divides.
func (r *Routes) add(kind router.Kind, reached []int32, refusal error, weight float64) {
	r.Weight += weight
	switch {
	case refusal != nil:
		r.Refused += weight
		return
	case kind == router.SingleShard:
		r.SingleShard += weight
	case kind == router.MultiShard:
		r.MultiShard += weight
	default:
		r.ScatterGather += weight
	}
	for _, shard := range reached {
		r.Reach[shard] += weight
		r.MeanShards += weight
	}
}

func (r *Routes) toShares() {
	if r.MeanShards > 0 {
		r.MeanShards /= r.SingleShard + r.MultiShard + r.ScatterGather
	}
	for _, sum := range []*float64{&r.SingleShard, &r.MultiShard, &r.ScatterGather, &r.Refused} {
		*sum /= r.Weight
	}
	for i := range r.Reach {
		r.Reach[i] /= r.Weight
	}
}
