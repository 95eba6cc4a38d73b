package store

import (
	"math"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/order"
	"github.com/shardarium/shardarium/internal/query/bounds"
	"github.com/shardarium/shardarium/internal/query/match"
	"github.com/shardarium/shardarium/internal/query/sorting"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// A plan is a way to reach every match of a query. With no index it is a collection scan.
type plan struct {
	index    *index
	point    *match.Filter       // its equalities fix the whole key, and bounds is not worked out
	bounds   [][]bounds.Interval // for each field
	narrows  bool                // the first field is bounded
	sorted   bool
	backward bool
	branches []plan // of an $or, none with branches of its own; index repeats the first's
	// distinctFields, if above zero, says how many leading fields of the index need only one match for each value.
	distinctFields int

	from, to []byte // if to is set, these keys stand in for the bounds

	box  box  // the bounds as keys, once the plan has run
	gaps bool // the box is not one unbroken range
}

func (c *Collection) plan(q *Query) (p plan, err error) {
	hint, isDocument := q.Hint.DocumentOK()
	switch {
	case q.through != nil:
		p = q.through.plan(*q)
	case q.Hint.Type != 0 && (!isDocument || len(hint) > len(emptyDocument)):
		p, err = c.hinted(*q)
	case q.Distinct != "" && q.Filter.IsEmpty():
		p = c.byLeadingField(*q)
	default:
		p = c.choose(*q)
	}
	if err == nil && (q.Min != nil || q.Max != nil) {
		err = p.between(q)
	}
	if q.Distinct != "" {
		p.distinctFields = p.fieldsThrough(q.Distinct)
	}
	return p, err
}

// isExact reports whether each document that the plan reaches is sure to match the filter.
func (p *plan) isExact(filter *match.Filter) bool {
	if p.index == nil || p.branches != nil || p.to != nil || !p.narrows {
		return filter.IsEmpty()
	}
	return filter.BoundsAreExact(func(path string) bool {
		return slices.ContainsFunc(p.index.fields, func(f field) bool {
			return f.path == path && !f.hashed && f.collator == nil
		})
	})
}

// byLeadingField reads every document, through an index that begins with the distinct path if there is one.
func (c *Collection) byLeadingField(q Query) plan {
	for _, ix := range c.indexes {
		if p := ix.plan(q); ix.usable() && ix.holds == nil && p.fieldsThrough(q.Distinct) == 1 {
			return p
		}
	}
	return plan{}
}

// fieldsThrough counts the index's fields up to and including a path, or gives 0 if its keys do not tell that path's value.
func (p *plan) fieldsThrough(path string) int {
	if p.index == nil || p.point != nil || p.branches != nil || p.backward {
		return 0
	}
	for i, f := range p.index.fields {
		if p.index.multikey.has(i) || f.collator != nil {
			return 0
		}
		if f.path == path && !f.hashed {
			return i + 1
		}
	}
	return 0
}

func (c *Collection) choose(q Query) plan {
	if ix := c.obviousIndex(q); ix != nil {
		return plan{index: ix, point: q.Filter}
	}
	var candidates []plan
	for _, ix := range c.indexes {
		if !ix.usable() {
			continue
		}
		if p := ix.plan(q); (p.narrows || p.sorted) && ix.holdsAllMatches(q.Filter) {
			candidates = append(candidates, p)
		}
	}
	for _, branches := range q.Filter.Alternatives() {
		if p, ok := c.union(branches); ok {
			candidates = append(candidates, p)
		}
	}
	switch len(candidates) {
	case 0:
		return plan{}
	case 1:
		return candidates[0]
	}
	return c.race(q, candidates)
}

// obviousIndex returns an index whose whole key the filter fixes, if no other could do better.
func (c *Collection) obviousIndex(q Query) *index {
	visible := len(c.indexes)
	if c.byKey != nil && c.byKey.internal {
		visible--
	}
	for i, ix := range c.indexes {
		unrivalled := i == 0 || ix.spec.Unique || visible == 2 && q.Sort == nil
		if unrivalled && ix.usable() && ix.holds == nil && ix.fixedBy(q.Filter) {
			return ix
		}
	}
	return nil
}

func (ix *index) fixedBy(filter *match.Filter) bool {
	for _, f := range ix.fields {
		if v, ok := filter.Equality(f.path); !ok || !plain(v) || f.collator.Affects(v) {
			return false
		}
	}
	return true
}

func (c *Collection) hinted(q Query) (plan, error) {
	name, byName := q.Hint.StringValueOK()
	key, byKey := q.Hint.DocumentOK()
	if !byName && !byKey {
		return plan{}, mongoerr.New(mongoerr.FailedToParse, "a hint must be an index's name or key, not %s", rawbson.Format(q.Hint))
	}
	if byKey {
		if direction := rawbson.Lookup(key, "$natural"); direction.IsNumber() {
			return plan{backward: order.Compare(direction, zero) < 0}, nil
		}
	}
	var named []*index
	for _, ix := range c.indexes {
		if !ix.internal && !ix.spec.Hidden && (byName && ix.spec.Name == name || byKey && ix.spec.SameKey(key)) {
			named = append(named, ix)
		}
	}
	hint := rawbson.Format(q.Hint)
	switch {
	case len(named) == 0:
		return plan{}, mongoerr.New(mongoerr.BadValue,
			"the hint %s names no index, or a hidden one: create it or leave the hint out", hint)
	case len(named) > 1:
		return plan{}, mongoerr.New(mongoerr.IndexNotFound, "the hint %s fits several indexes: give one's name", hint)
	case named[0].keyless:
		return plan{}, mongoerr.Unsupported("a hint of the %s index %s", named[0].spec.Kind(), hint)
	}
	return named[0].plan(q), nil
}

// union plans an $or whose branches each have an index.
func (c *Collection) union(alternatives []*match.Filter) (plan, bool) {
	var branches []plan
	for _, alternative := range alternatives {
		switch p := c.choose(Query{Filter: alternative}); {
		case p.index == nil:
			return plan{}, false
		case p.branches != nil:
			branches = append(branches, p.branches...)
		default:
			branches = append(branches, p)
		}
	}
	if branches == nil {
		return plan{}, false
	}
	return plan{index: branches[0].index, branches: branches}, true
}

// firstBatch is the number of matches that ends MongoDB's trial of a plan.
const firstBatch = 101

// race picks a plan as MongoDB does, by trying them all: the one that reads the fewest keys to finish
// or to fill a first batch wins. A tie goes to one that needs no sort, then to the older index.
func (c *Collection) race(q Query, candidates []plan) plan {
	if q.Limit == 0 || q.Limit > firstBatch {
		q.Limit = firstBatch
	}
	var found []Match
	for allowed := 2 * firstBatch; ; allowed *= 4 {
		best, fewest := -1, allowed
		for i, p := range candidates {
			var trial Scan
			trial.begin(c, &q, p)
			trial.maxKeys = min(allowed, fewest+1)
			found, _ = trial.Next(found[:0], math.MaxInt) // the plan that wins meets the same error
			keys := trial.work.Keys
			if keys < fewest || best >= 0 && keys == fewest && p.sorted && !candidates[best].sorted {
				best, fewest = i, keys
			}
		}
		if best >= 0 {
			return candidates[best]
		}
	}
}

var everything = []bounds.Interval{{Low: bson.RawValue{Type: bson.TypeMinKey}, High: bson.RawValue{Type: bson.TypeMaxKey}}}

// plan works out how the index would serve the query.
func (ix *index) plan(q Query) plan {
	fields := make([]bounds.Field, len(ix.fields))
	for i, f := range ix.fields {
		fields[i] = bounds.Field{Path: f.path, Hashed: f.hashed, Multikey: ix.multikey.has(i), Collator: f.collator}
	}
	p := plan{index: ix}
	p.bounds, p.narrows = q.Filter.Bounds(fields)
	// Fields in one array may match in different elements, while a key pairs those of the same element.
	var arrays []string
	for i, f := range fields {
		if !f.Multikey || unbounded(p.bounds[i]) {
			continue
		}
		top, _, _ := strings.Cut(f.Path, ".")
		if slices.Contains(arrays, top) {
			p.bounds[i] = everything
		}
		arrays = append(arrays, top)
	}
	if q.Sort != nil && q.Sort.Collator().Equal(ix.collator()) {
		p.sorted, p.backward = p.gives(q.Sort.Fields())
	}
	return p
}

// gives says whether a scan yields the sort's order, and in which direction.
// A field that the bounds fix to one value does not count, on either side.
func (p plan) gives(sort []sorting.Field) (sorted, backward bool) {
	var free []sorting.Field
	sort = slices.Clone(sort)
	for i, f := range p.index.fields {
		sortable := !f.hashed && !p.index.multikey.has(i)
		switch {
		case len(p.bounds[i]) == 1 && spanOf(f, p.bounds[i][0]).isPoint():
			sort = slices.DeleteFunc(sort, func(s sorting.Field) bool { return sortable && s.Path == f.path })
		case sortable:
			free = append(free, sorting.Field{Path: f.path, Descending: f.descending})
		default:
			free = append(free, sorting.Field{}) // in an order that no sort asks for
		}
	}
	if len(sort) > len(free) {
		return false, false
	}
	backward = len(sort) > 0 && sort[0].Descending != free[0].Descending
	for i, s := range sort {
		if s.Path != free[i].Path || (s.Descending != free[i].Descending) != backward {
			return false, false
		}
	}
	return true, backward
}
