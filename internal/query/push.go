package query

import (
	"slices"

	"github.com/shardarium/shardarium/internal/order"
	"github.com/shardarium/shardarium/internal/rawbson"
)

// A push adds to an array, then sorts it, then trims it, in whatever order its modifiers were written.
type push struct {
	added           []value
	position, slice *int64 // negative counts from the end
	compare         func(a, b value) int
}

func compilePush(_ *parser, operand value) (change, error) {
	p := push{added: []value{operand}}
	if isDocument(operand) && !isMissing(rawbson.Lookup(operand.Value, "$each")) {
		for name, v := range rawbson.Elements(operand.Value) {
			if err := p.modify(view(name), v); err != nil {
				return change{}, err
			}
		}
	}
	return growing("$push", p.grow), nil
}

func (p *push) modify(name string, v value) (err error) {
	switch n, whole := wholeNumber(v); {
	case name == "$each" && isArray(v):
		p.added = elementsOf(v)
	case name == "$position" && whole:
		p.position = &n
	case name == "$slice" && whole:
		p.slice = &n
	case name == "$sort":
		p.compare, err = elementOrder(v)
	default:
		err = badValue("$push takes a value, or {$each: [values]} with $sort and whole numbers for $position and $slice; its %s is none of these", name)
	}
	return err
}

// elementOrder differs from a find's sort: a field that holds an array is compared whole.
func elementOrder(spec value) (func(a, b value) int, error) {
	if direction, _ := wholeNumber(spec); direction == 1 || direction == -1 {
		return func(a, b value) int { return int(direction) * order.Compare(a, b) }, nil
	}
	var by *Sort
	if isDocument(spec) {
		by, _ = CompileSort(spec.Value) // every fault has the one code below
	}
	if by == nil {
		return nil, badValue("the $sort of a $push is 1, -1, or a document of fields that are each 1 or -1")
	}
	return func(a, b value) int {
		for _, f := range by.fields {
			c := order.Compare(fieldOfElement(a, f.Path), fieldOfElement(b, f.Path))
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

func fieldOfElement(element value, path string) value {
	if !isDocument(element) {
		return null
	}
	return orNull(valueAt(element, path))
}

func (p push) grow(elements []value) []value {
	at := len(elements)
	if p.position != nil {
		at = placeIn(elements, *p.position)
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
func placeIn(elements []value, n int64) int {
	length := int64(len(elements))
	if n < 0 {
		n += length
	}
	return int(min(max(n, 0), length))
}
