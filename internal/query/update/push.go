package update

import (
	"slices"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/query/collation"
	"github.com/shardarium/shardarium/internal/query/expr"
	"github.com/shardarium/shardarium/internal/query/expr/number"
	"github.com/shardarium/shardarium/internal/query/fieldpath"
	"github.com/shardarium/shardarium/internal/query/sorting"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// A push adds to an array, then sorts it, then trims it, in whatever order its modifiers were written.
type push struct {
	collator  *collation.Collator
	added     []bson.RawValue
	at, slice *int64 // negative counts from the end
	compare   func(a, b bson.RawValue) int
}

func compilePush(env *expr.Env, operand bson.RawValue) (change, error) {
	p := push{collator: env.Collator, added: []bson.RawValue{operand}}
	if value.IsDocument(operand) && !value.IsMissing(rawbson.Lookup(operand.Value, "$each")) {
		for name, v := range rawbson.Elements(operand.Value) {
			if err := p.modify(value.View(name), v); err != nil {
				return change{}, err
			}
		}
	}
	c := growing("$push", p.grow)
	c.alwaysModifies = len(p.added) > 0
	if p.compare != nil {
		c.sorts = true
		c.rewrites = func(array bson.RawValue) bool { return value.IsArray(array) && !value.IsEmpty(array.Value) }
	}
	return c, nil
}

func (p *push) modify(name string, v bson.RawValue) (err error) {
	switch n, whole := number.WholeOf(v); {
	case name == "$each" && value.IsArray(v):
		p.added = value.ElementsOf(v)
	case name == "$position" && whole:
		p.at = &n
	case name == "$slice" && whole:
		p.slice = &n
	case name == "$sort":
		p.compare, err = elementOrder(v, p.collator)
	default:
		err = value.Bad(
			"$push takes {$each: [values]} with $sort and whole numbers for $position and $slice, not this %s", name)
	}
	return err
}

// elementOrder differs from a find's sort: a field that holds an array is compared whole.
func elementOrder(spec bson.RawValue, collator *collation.Collator) (func(a, b bson.RawValue) int, error) {
	if direction, _ := number.WholeOf(spec); direction == 1 || direction == -1 {
		return func(a, b bson.RawValue) int { return int(direction) * collator.Compare(a, b) }, nil
	}
	var by *sorting.Sort
	if value.IsDocument(spec) {
		by, _ = sorting.Compile(spec.Value, nil) // every fault has the one code below
	}
	if by == nil {
		return nil, value.Bad("the $sort of a $push is 1, -1, or a document of fields that are each 1 or -1")
	}
	return func(a, b bson.RawValue) int {
		for _, f := range by.Fields() {
			c := collator.Compare(fieldOfElement(a, f.Path), fieldOfElement(b, f.Path))
			if f.Descending {
				c = -c
			}
			if c != 0 {
				return c
			}
		}
		return 0
	}, nil
}

func fieldOfElement(element bson.RawValue, path string) bson.RawValue {
	if !value.IsDocument(element) {
		return value.Null
	}
	return value.OrNull(fieldpath.At(element, path))
}

func (p push) grow(elements []bson.RawValue) []bson.RawValue {
	at := len(elements)
	if p.at != nil {
		at = placeIn(elements, *p.at)
	}
	elements = slices.Insert(elements, at, p.added...)
	if p.compare != nil {
		slices.SortStableFunc(elements, p.compare)
	}
	switch {
	case p.slice == nil:
		return elements
	case *p.slice < 0:
		return elements[placeIn(elements, *p.slice):]
	}
	return elements[:placeIn(elements, *p.slice)]
}

// placeIn counts n from the start, or from the end if it is negative, and stops at either.
func placeIn(elements []bson.RawValue, n int64) int {
	length := int64(len(elements))
	if n < 0 {
		n += length
	}
	return int(min(max(n, 0), length))
}
