package expr

import (
	"math"
	"slices"
	"strings"

	"go.mongodb.org/mongo-driver/v2/bson"

	"github.com/shardarium/shardarium/internal/mongoerr"
	"github.com/shardarium/shardarium/internal/query/expr/number"
	"github.com/shardarium/shardarium/internal/query/value"
	"github.com/shardarium/shardarium/internal/rawbson"
)

var sortArrayForm = form{2942500, 2942501, []param{{"input", 2942502}, {"sortBy", 2942503}}}

// A sortField is one part of $sortArray's sortBy. One without steps stands for the whole element.
type sortField struct {
	steps     []string
	direction int
}

func sortArraySyntax(c *compiler, s *site, operand bson.RawValue) {
	specs := sortArrayForm.read(s, operand)
	bare(c, s, specs[0])
	fields := readSortBy(specs[1])
	s.apply = func(c call) bson.RawValue {
		input := c.arg(0)
		if value.IsNullish(input) {
			return null
		}
		items := value.ElementsOf(c.array(input, 2942504, "input"))
		slices.SortStableFunc(items, func(a, b bson.RawValue) int {
			for _, field := range fields {
				if order := c.compare(field.of(a), field.of(b)); order != 0 {
					return order * field.direction
				}
			}
			return 0
		})
		return arrayOf(items)
	}
}

func readSortBy(spec bson.RawValue) []sortField {
	if spec.IsNumber() {
		return []sortField{{direction: readDirection(spec, 2942506)}}
	}
	if !value.IsDocument(spec) {
		raise(2942507, "the sortBy of $sortArray must be 1, -1 or a document of fields")
	}
	if value.IsEmpty(spec.Value) {
		raise(2942505, "the sortBy of $sortArray cannot be empty")
	}
	var fields []sortField
	for path, direction := range rawbson.Elements(spec.Value) {
		field := sortField{strings.Split(string(path), "."), readDirection(direction, 2942505)}
		if slices.Contains(field.steps, "") {
			raise(2942505, "the sortBy of $sortArray has an empty name in %q", path)
		}
		fields = append(fields, field)
	}
	return fields
}

func readDirection(spec bson.RawValue, code mongoerr.Code) int {
	n, _ := number.Of(spec)
	if math.Abs(n.Float64()) != 1 {
		raise(code, "a direction in $sortArray must be 1 or -1, not %s", rawbson.Format(spec))
	}
	return n.Sign()
}

// of returns what an element is sorted by. Unlike a query's sort, it enters an array only by position.
func (f sortField) of(element bson.RawValue) bson.RawValue {
	if len(f.steps) > 0 && !value.IsDocument(element) {
		return null
	}
	for _, step := range f.steps {
		if !value.IsDocument(element) && !value.IsArray(element) {
			return null
		}
		element = rawbson.Lookup(element.Value, step)
	}
	return value.OrNull(element)
}
