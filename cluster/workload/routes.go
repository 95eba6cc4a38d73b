package workload

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/shardarium/shardarium/chunk"
	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/prose"
	"github.com/shardarium/shardarium/internal/query/match"
	"github.com/shardarium/shardarium/router"
	"github.com/shardarium/shardarium/shardkey"
)

// MaxShapes is how many query shapes an outcome lists. Its Routes count the others too.
const MaxShapes = 100

// A routed query has been compiled and given its shape.
type routed struct {
	filter       *match.Filter
	weight       float64
	shape        *QueryShape
	placeholders bool
}

// routeQueries sends each query's filter through the final routing table.
func (l *load) routeQueries(ctx context.Context, o *Outcome) error {
	queries, shapes, doubt := sortIntoShapes(l.Queries)
	if doubt != "" {
		o.Assumptions = append(o.Assumptions, Assumption{OnQueries, doubt})
	}
	if len(queries) == 0 {
		return nil
	}
	shapes = shapes[:min(len(shapes), MaxShapes)]
	for _, shape := range shapes {
		shape.Reach = make([]float64, len(o.Shards))
	}
	o.Routes.Reach = make([]float64, len(o.Shards))
	place := make(map[cluster.ShardID]int, len(o.Shards))
	for i, s := range o.Shards {
		place[s.Name] = i
	}
	table, widened := l.collection.Table(), false
	perShape := map[*QueryShape]int{}
	for _, q := range queries {
		perShape[q.shape]++
	}
	var reads, updates trafficMeter
	for _, q := range queries {
		route, err := router.Target(table, q.filter)
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return err
		}
		o.Routes.add(route, q.weight, place)
		if q.shape.Reach != nil {
			q.shape.add(route, q.weight, place)
		}
		meter := &updates
		if q.shape.Kind == Find {
			meter = &reads
		}
		// A shape with one filter, as in a list typed by hand, shows which fields are asked for but not which values.
		_, fixed := q.filter.Equality(l.Key.Fields()[0].Path)
		example := route.Kind != router.ScatterGather && (q.placeholders || fixed && perShape[q.shape] == 1)
		meter.add(route.Shards, q.weight, example)
		widened = widened || l.GrowTo > l.Size && route.Kind == router.MultiShard && rangesOverKey(q.filter, l.Key)
	}
	o.Routes.toShares()
	o.Reads, o.Updates = reads.traffic(o), updates.traffic(o)
	if examples := (reads.examples + updates.examples) / o.Routes.Weight; examples > 0.5 {
		o.Assumptions = append(o.Assumptions, Assumption{OnQueries, fmt.Sprintf("The values in %s of the queries are only examples, "+
			"so those are taken to spread as the documents do. A log would show whether some value is hot.", prose.Percent(examples))})
	}
	for _, shape := range shapes {
		shape.toShares()
		shape.Share = shape.Weight / o.Routes.Weight
		o.Queries = append(o.Queries, *shape)
	}
	if widened {
		o.Doubts = append(o.Doubts, "A query for a range of the key is taken to cover the same share of the data as it does in the sample. "+
			"If the collection grows by adding later dates or higher numbers, such a query will reach fewer shards.")
	}
	return nil
}

// sortIntoShapes returns the shapes heaviest first, and a sentence on the queries that cannot be routed, if any.
func sortIntoShapes(operations []Operation) (queries []routed, shapes []*QueryShape, doubt string) {
	byName, weights := map[string]*QueryShape{}, map[*QueryShape]float64{}
	var refusals []error
	for _, op := range operations {
		if op.Kind == Insert {
			continue
		}
		filter, err := op.Compile()
		if err != nil {
			refusals = append(refusals, err)
			continue
		}
		shape := &QueryShape{Kind: op.Kind, Shape: filter.Shape()}
		if name := string(shape.Kind) + shape.Shape; byName[name] != nil {
			shape = byName[name]
		} else {
			byName[name], shapes = shape, append(shapes, shape)
		}
		weight := cmp.Or(op.Weight, 1)
		queries, weights[shape] = append(queries, routed{filter, weight, shape, op.Placeholders}), weights[shape]+weight
	}
	slices.SortStableFunc(shapes, func(a, b *QueryShape) int { return cmp.Compare(weights[b], weights[a]) })
	if len(refusals) > 0 {
		doubt = fmt.Sprintf("%d of the %d queries could not be routed, and are left out. The first: %v.", len(refusals), len(refusals)+len(queries), refusals[0])
	}
	return queries, shapes, doubt
}

// Compile returns the operation's filter in a form that routes quickly, or why it cannot be routed.
func (o Operation) Compile() (filter *match.Filter, err error) {
	switch {
	case o.Collation != nil: // it decides whether a string in the filter narrows the key
		err = mongoerr.Unsupported("a collation")
	case !isAmount(o.Weight):
		err = mongoerr.New(mongoerr.BadValue, "a weight must be finite and not negative, and %g is not", o.Weight)
	default:
		filter, err = match.FilterOf(o.Filter, nil)
	}
	if err != nil && o.Line > 0 {
		err = fmt.Errorf("line %d: %w", o.Line, err)
	}
	return filter, err
}

func rangesOverKey(filter *match.Filter, key shardkey.Pattern) bool {
	return slices.ContainsFunc(filter.Conditions(), func(c match.Condition) bool {
		return !c.Equality && slices.Contains(key.Fields(), shardkey.Field{Path: c.Path})
	})
}

// add sums weights, which toShares then divides.
func (r *Routes) add(route router.Route, weight float64, place map[chunk.ShardID]int) {
	switch r.Weight += weight; route.Kind {
	case router.SingleShard:
		r.SingleShard += weight
	case router.MultiShard:
		r.MultiShard += weight
	case router.ScatterGather:
		r.ScatterGather += weight
	}
	for _, shard := range route.Shards {
		r.Reach[place[shard]] += weight
		r.MeanShards += weight
	}
}

func (r *Routes) toShares() {
	r.SingleShard, r.MultiShard, r.ScatterGather = r.SingleShard/r.Weight, r.MultiShard/r.Weight, r.ScatterGather/r.Weight
	r.MeanShards /= r.Weight
	for i := range r.Reach {
		r.Reach[i] /= r.Weight
	}
}
