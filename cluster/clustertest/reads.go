package clustertest

import (
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"
	"pgregory.net/rapid"

	"github.com/shardarium/shardarium/cluster"
	"github.com/shardarium/shardarium/internal/order"
	"github.com/shardarium/shardarium/internal/query/distinct"
	"github.com/shardarium/shardarium/internal/query/match"
	"github.com/shardarium/shardarium/internal/rawbson"
	"github.com/shardarium/shardarium/router"
)

// A target is one of the machine's collections, as reached through one router.
type target struct {
	*model
	handle *cluster.Collection
	name   string // for the history
	fresh  bool   // the router cannot be stale
}

func (s *State) chooseModel(t *rapid.T) *model {
	if rarely.Draw(t, "second collection") {
		return s.models[1]
	}
	return s.models[0]
}

func (s *State) chooseTarget(t *rapid.T) target {
	m := s.chooseModel(t)
	switch picks.Draw(t, "router") % 4 {
	case 0:
		return target{m, s.cluster.Collection(m.ns), m.ns, false}
	case 1:
		return target{m, s.routers[0].Collection(m.ns), "router 2: " + m.ns, false}
	case 2:
		return target{m, s.routers[1].Collection(m.ns), "router 3: " + m.ns, false}
	}
	return target{m, s.cluster.NewRouter().Collection(m.ns), "a new router: " + m.ns, true}
}

// outage explains code 133: the config server cannot help, or the route leads to a shard without a primary.
func (s *State) outage(on target, route router.Route, creates bool) allowedError {
	v := &s.view
	for _, w := range route.Work {
		if !v.configDown() && w.Unreachable != v.isDown(w.Shard) {
			s.failf("the route is wrong about whether %s can be reached: %v", w.Shard, route)
		}
	}
	cannotCreate := creates && v.placement(on.ns).ns == "" && (v.isDown(cluster.ConfigServer) || slices.ContainsFunc(v.owners(on.ns), v.isDown))
	return may(cluster.ErrNoPrimary, v.configDown() || cannotCreate || slices.ContainsFunc(route.Shards, v.isDown))
}

// checkTargeting fails if a route misses a shard that holds a match. A stale router that
// cannot reach its shards has nobody to correct it, but then it does not claim success.
func (s *State) checkTargeting(on target, route router.Route, matches []bson.Raw) {
	if s.view.configDown() || !on.fresh && slices.ContainsFunc(route.Shards, s.view.isDown) {
		return
	}
	for _, doc := range matches {
		if owner := s.view.owner(on.model, doc); !slices.Contains(route.Shards, owner) {
			s.failf("targeting misses %s, which holds %v; the route is %v", owner, doc, route)
		}
	}
}

// expectRead checks a read's error and route, and reports whether it succeeded.
func (s *State) expectRead(on target, route router.Route, err error, matches []bson.Raw, partial bool) bool {
	outage := s.outage(on, route, false)
	outage.required = outage.allowed && !partial
	s.checkTargeting(on, route, matches)
	return s.expect(err, outage)
}

var (
	filters   = Filters("a", "b", "_id", "n.c", "tags", "v")
	sortPaths = rapid.SampledFrom([]string{"", "a", "_id", "b", "", "n.c", "tags", "v"})
	windows   = rapid.SampledFrom([]int64{0, 0, 1, 2, 5})
)

// drawFilter draws any filter, or one that ends on a chunk's bound, where an error of one key shows.
func (s *State) drawFilter(t *rapid.T, m *model) bson.D {
	if !coin.Draw(t, "on a bound") {
		return filters.Draw(t, "filter")
	}
	ch, operator := choose(t, s.view.placement(m.ns).chunks), choose(t, []string{"$lte", "$gte", "$lt", "$gt"})
	if ch.Min.IsZero() {
		return bson.D{}
	}
	// Equalities on all fields but the last. A hashed field holds a hash, which is just another value to ask for.
	filter := bson.D{}
	for name, value := range rawbson.Elements(ch.Min.Document()) {
		filter = append(filter, bson.E{Key: string(name), Value: value})
	}
	last := &filter[len(filter)-1]
	last.Value = field(operator, last.Value)
	return filter
}

// drawSort returns nil, or an order that _id makes total.
func drawSort(t *rapid.T) bson.D {
	path, direction := sortPaths.Draw(t, "sort"), 1
	if coin.Draw(t, "descending") {
		direction = -1
	}
	if path == "" {
		return nil
	}
	return with(field(path, direction), "_id", direction)
}

func window(docs []bson.Raw, skip, limit int64) []bson.Raw {
	docs = docs[min(int(skip), len(docs)):]
	if limit > 0 {
		return docs[:min(int(limit), len(docs))]
	}
	return docs
}

func (s *State) find(t *rapid.T) {
	on := s.chooseTarget(t)
	filter, by := s.drawFilter(t, on.model), drawSort(t)
	o := cluster.FindOptions{Skip: windows.Draw(t, "skip"), Limit: windows.Draw(t, "limit"), AllowPartialResults: rarely.Draw(t, "partial")}
	doc, byKey := choose(t, on.docs), rarely.Draw(t, "by key")
	byKey = byKey && doc != nil && !on.key.IsZero()
	if byKey {
		filter = on.keyFilter(doc)
	}
	var calls chain
	if rarely.Draw(t, "hinted") {
		indexes, _ := on.handle.Indexes() // a collection that does not exist has none
		if index := choose(t, indexes); index.Name != "" && !index.Sparse && index.PartialFilter == nil {
			o.Hint = index.Name
		}
	}
	if by != nil {
		o.Sort = by
	}
	calls.add(by != nil, ".sort(%v)", by).add(o.Skip > 0, ".skip(%d)", o.Skip).add(o.Limit > 0, ".limit(%d)", o.Limit)
	calls.add(o.Hint != nil, ".hint(%q)", o.Hint).add(o.AllowPartialResults, ".allowPartialResults()")
	s.Logf("%s.find(%v)%v", on.name, filter, calls)

	found, err := on.handle.Find(filter, o)
	matches := sorted(on.matching(filter), by)
	if !s.expectRead(on, found.Route, err, matches, o.AllowPartialResults) {
		return
	}
	if byKey && len(found.Route.Shards) > 1 {
		s.failf("a filter with the whole key reached several shards: %v", found.Route)
	}
	if found.Partial != slices.ContainsFunc(found.Route.Shards, s.view.isDown) {
		s.failf("Partial is %t, and the route is %v", found.Partial, found.Route)
	}
	if found.Partial {
		matches = slices.DeleteFunc(matches, func(doc bson.Raw) bool { return !s.reached(on, found.Route, doc) })
	}
	want := window(matches, o.Skip, o.Limit)
	if by != nil {
		s.checkOrder(want, found.Docs)
	} else if _, extra := difference(matches, found.Docs); len(extra) > 0 || len(found.Docs) != len(want) {
		s.failf("the find gives %v, and should give %d of %v", found.Docs, len(want), matches)
	}
}

// reached reports whether a route got through to a document's shard.
func (s *State) reached(on target, route router.Route, doc bson.Raw) bool {
	owner := s.view.owner(on.model, doc)
	return !s.view.configDown() && !s.view.isDown(owner) && slices.Contains(route.Shards, owner)
}

func (s *State) checkOrder(want, got []bson.Raw) {
	s.checkSame("the sorted read", want, got)
	if !slices.EqualFunc(want, got, slices.Equal) {
		s.failf("the order is %v, and should be %v", got, want)
	}
}

// simplified is a filter as the cluster's version reads it.
func (s *State) simplified(filter bson.D) *match.Filter {
	f := must(match.FilterOf(filter, nil))
	if !s.release.SimplifiesFilters {
		return f.AsWritten()
	}
	return f
}

// summarize counts, lists distinct values or aggregates.
func (s *State) summarize(t *rapid.T) {
	on := s.chooseTarget(t)
	filter := s.drawFilter(t, on.model)
	matches := on.matching(filter)
	switch picks.Draw(t, "command") % 3 {
	case 0:
		s.Logf("%s.count(%v)", on.name, filter)
		counted, err := on.handle.Count(filter)
		least, most := int64(len(matches)), int64(len(matches))
		if s.simplified(filter).IsEmpty() {
			most += s.orphans(on.ns)
		}
		if s.expectRead(on, counted.Route, err, matches, false) && (counted.N < least || counted.N > most) {
			s.failf("the count is %d, and should be from %d to %d", counted.N, least, most)
		}
	case 1:
		path := choose(t, []string{"a", "tags", "n.c"})
		s.Logf("%s.distinct(%q, %v)", on.name, path, filter)
		got, err := on.handle.Distinct(path, filter)
		want, equal := must(distinct.Of(matches, path)), func(a, b bson.RawValue) bool { return order.Compare(a, b) == 0 }
		if s.expectRead(on, got.Route, err, matches, false) && !slices.EqualFunc(want, got.Values, equal) {
			s.failf("the distinct values are %v, and should be %v", got.Values, want)
		}
	default:
		by, limit := with(drawSort(t), "_id", 1), 1+windows.Draw(t, "limit")
		pipeline := []bson.D{field("$match", filter), field("$sort", by), field("$limit", limit)}
		s.Logf("%s.aggregate(%v)", on.name, pipeline)
		if found, err := on.handle.Aggregate(pipeline); s.expectRead(on, found.Route, err, matches, false) {
			s.checkOrder(window(sorted(matches, by), 0, limit), found.Docs)
		}
	}
}
